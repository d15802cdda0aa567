model: linear
dataset: ../../ref/data/paintings
fold: 0
trial: 16
val_score: 0.40370642768523607
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  visual: microsoft/resnet-50
  precision: float32
reading: {}
metric: kl
ignore_class: []
config:
  lr: 0.00010868694070850333
  weight_decay: 0.0003992126034396605
  batch_size: 13
  class_weighting: 0.0
  patience: 8
  input_dropout: 0.5496070676003161
  weight_averaging: 2.0
