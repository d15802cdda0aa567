model: linear
dataset: meld
fold: 0
trial: 2
val_score: 0.6060789653176859
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
  text_layers: mean
  text_context: none
  precision: float32
reading: {}
metric: weighted_f1
ignore_class: []
config:
  lr: 0.0019120699639663657
  weight_decay: 0.00014691420449180285
  batch_size: 32
  class_weighting: 0.39470488496121897
  patience: 8
  input_dropout: 0.09582109135069991
  weight_averaging: 2.0
