model: cogmen
dataset: emorynlp
fold: 0
trial: 16
val_score: 0.3785807992018486
seed: 0
epochs: 55
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0001199177393484776
  weight_decay: 6.515270462021229e-05
  batch_size: 32
  class_weighting: 0.2488423679454714
  patience: 5
  layers: 2
  feed_forward: 2048
  hidden: 100
  graph_heads: 1
  window: 1
  speakers: 9
  dropout: 0.42350149772242557
