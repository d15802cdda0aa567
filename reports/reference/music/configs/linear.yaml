model: linear
dataset: ../../ref/data/music
fold: 0
trial: 12
val_score: 0.6732673267326733
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  audio: stored
reading: {}
metric: micro_f1
ignore_class: []
config:
  lr: 0.002363635374626349
  weight_decay: 0.0002537551879917613
  batch_size: 20
  class_weighting: 0.40532960996994416
  patience: 8
  input_dropout: 0.5397296391260822
  weight_averaging: 2.0
