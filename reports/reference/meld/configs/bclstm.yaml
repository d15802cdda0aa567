model: bclstm
dataset: meld
fold: 0
trial: 5
val_score: 0.6053190596945187
seed: 0
epochs: 60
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
  lr: 0.001599359415878105
  weight_decay: 0.0001629811927334617
  batch_size: 32
  class_weighting: 0.3631047250674972
  patience: 8
  input_dropout: 0.174460865454457
  weight_averaging: 2.0
  hidden: 100
  dropout: 0.48457705424320807
  attention: false
