model: linear
dataset: ../../ref/data/emotion6
fold: 0
trial: 1
val_score: 0.553505230223008
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  visual: stored
reading: {}
metric: kl
ignore_class: []
config:
  lr: 0.001807957002331222
  weight_decay: 5.360422839781864e-06
  batch_size: 32
  class_weighting: 0.0
  patience: 8
  input_dropout: 0.13995221395793023
  weight_averaging: 2.0
