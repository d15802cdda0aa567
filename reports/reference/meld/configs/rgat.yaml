model: rgat
dataset: meld
fold: 0
trial: 16
val_score: 0.5825935655594067
seed: 0
epochs: 40
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.002026696911215628
  weight_decay: 2.2580232972449296e-05
  batch_size: 32
  class_weighting: 0.1727579872931374
  patience: 5
  layers: 1
  heads: 8
  head_width: 24
  window: 6
  dropout: 0.31532553541919744
  fine_tune: false
  encoder: sentence-transformers/all-MiniLM-L6-v2
  encoder_lr: 4.0e-05
  positions: true
