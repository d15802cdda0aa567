model: lmf
dataset: emorynlp
fold: 0
trial: 4
val_score: 0.4149394482174947
seed: 0
epochs: 100
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.00035934950573024714
  weight_decay: 8.364913535634614e-05
  batch_size: 64
  class_weighting: 0.009543756583843942
  patience: 5
  text: 128
  audio: 32
  visual: 16
  rank: 1
  dropout: 0.5143785700587992
  factor_lr: 0.00024855680631629713
