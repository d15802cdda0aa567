model: linear
dataset: ../../ref/data/meld-prosody
fold: 0
trial: 1
val_score: 0.6135652050045206
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
  audio: stored
  text_layers: mean
  text_context: none
  precision: float32
reading: {}
metric: weighted_f1
ignore_class: []
config:
  lr: 0.001807957002331222
  weight_decay: 5.360422839781864e-06
  batch_size: 32
  class_weighting: 0.13995221395793023
  patience: 8
  input_dropout: 0.25402304337422943
  weight_averaging: 2.0
