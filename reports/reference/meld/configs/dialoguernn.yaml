model: dialoguernn
dataset: meld
fold: 0
trial: 0
val_score: 0.5886718978815154
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0005
  weight_decay: 1.0e-05
  batch_size: 30
  class_weighting: 0.0
  patience: 5
  state: 150
  emotion: 100
  dropout: 0.1
  recurrent_dropout: 0.1
  listener: false
