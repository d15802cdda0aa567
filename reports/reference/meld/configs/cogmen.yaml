model: cogmen
dataset: meld
fold: 0
trial: 0
val_score: null
seed: 0
epochs: 55
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.00081
  weight_decay: 1.1e-06
  batch_size: 32
  class_weighting: 0.42
  patience: 5
  layers: 1
  feed_forward: 2048
  hidden: 100
  graph_heads: 1
  window: 7
  speakers: 9
  dropout: 0.5
