model: rgat
dataset: emorynlp
fold: 0
trial: 11
val_score: 0.41583051562608825
seed: 0
epochs: 40
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.00018117445177754347
  weight_decay: 0.008150656476946783
  batch_size: 32
  class_weighting: 0.46072582752522395
  patience: 5
  layers: 2
  heads: 8
  head_width: 24
  window: 3
  dropout: 0.10730559334147036
  fine_tune: false
  encoder: sentence-transformers/all-MiniLM-L6-v2
  encoder_lr: 4.0e-05
  positions: true
