model: bclstm
dataset: meld
fold: 0
trial: 19
val_score: 0.5876824708030395
seed: 0
epochs: 60
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0002050790238601539
  weight_decay: 0.0002015539448045579
  batch_size: 32
  class_weighting: 0.4285900169689836
  patience: 5
  hidden: 200
  dropout: 0.3965426970150302
  attention: false
