model: dialoguegcn
dataset: meld
fold: 0
trial: 19
val_score: 0.575453554673779
seed: 0
epochs: 60
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0013192216088170105
  weight_decay: 2.679208001650768e-05
  batch_size: 32
  class_weighting: 0.5871300983610472
  patience: 5
  hidden: 100
  window: 7
  bases: 30
  speakers: 9
  dropout: 0.3254066810120876
  attention: false
