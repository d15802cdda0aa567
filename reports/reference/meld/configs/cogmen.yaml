model: cogmen
dataset: meld
fold: 0
trial: 4
val_score: 0.565904916314429
seed: 0
epochs: 55
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.00011216227862245604
  weight_decay: 1.1770659939492104e-05
  batch_size: 32
  class_weighting: 0.2883692184321049
  patience: 5
  layers: 2
  feed_forward: 2048
  hidden: 100
  graph_heads: 1
  window: 9
  speakers: 9
  dropout: 0.10795313048653662
