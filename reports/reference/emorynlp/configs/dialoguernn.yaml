model: dialoguernn
dataset: emorynlp
fold: 0
trial: 15
val_score: 0.4158785608107337
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0014808730405383597
  weight_decay: 1.2051181464848709e-05
  batch_size: 30
  class_weighting: 0.09217024306332551
  patience: 5
  state: 150
  emotion: 100
  dropout: 0.12165754763593044
  recurrent_dropout: 0.2366875674095756
  listener: false
