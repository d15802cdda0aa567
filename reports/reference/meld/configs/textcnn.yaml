model: textcnn
dataset: meld
fold: 0
trial: 15
val_score: 0.5607218258124377
seed: 0
epochs: 30
threads: 1
modalities: null
encoders:
  words: sentence-transformers/all-MiniLM-L6-v2
config:
  lr: 0.0002322070157597362
  weight_decay: 0.0006145102561346744
  batch_size: 64
  class_weighting: 0.5068817848370504
  patience: 5
  filters: 100
  hidden: 100
  dropout: 0.35768405303555606
