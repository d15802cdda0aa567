model: textcnn
dataset: emorynlp
fold: 0
trial: 17
val_score: 0.3880953880652602
seed: 0
epochs: 30
threads: 1
modalities: null
encoders:
  words: sentence-transformers/all-MiniLM-L6-v2
config:
  lr: 0.00013551665255397117
  weight_decay: 1.9033246871701063e-05
  batch_size: 64
  class_weighting: 0.5313571884653574
  patience: 5
  filters: 100
  hidden: 100
  dropout: 0.3776802803718358
