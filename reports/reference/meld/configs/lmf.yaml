model: lmf
dataset: meld
fold: 0
trial: 1
val_score: 0.5828584559012916
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.001807957002331222
  weight_decay: 8.57066972593734e-06
  batch_size: 64
  class_weighting: 0.25402304337422943
  patience: 5
  text: 128
  audio: 32
  visual: 16
  rank: 1
  dropout: 0.4404595035804596
  factor_lr: 0.00018589977046567577
