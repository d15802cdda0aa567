model: textcnn
dataset: meld
fold: 0
trial: 0
val_score: 0.5565626213197932
seed: 0
epochs: 30
threads: 1
modalities: null
encoders:
  words: sentence-transformers/all-MiniLM-L6-v2
reading: {}
metric: weighted_f1
ignore_class: []
config:
  lr: 0.001
  weight_decay: 0.0
  batch_size: 64
  class_weighting: 0.0
  patience: 4
  input_dropout: 0.0
  weight_averaging: 2.0
  filters: 50
  hidden: 100
  dropout: 0.5
