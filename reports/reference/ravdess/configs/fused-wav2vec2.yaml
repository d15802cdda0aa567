model: mulmgat
dataset: ../../../../data/ravdess
fold: 0
trial: 1
val_score: 0.7246104124723393
seed: 0
epochs: 20
threads: 1
modalities:
- audio
- visual
encoders:
  audio: facebook/wav2vec2-base-960h
  visual: stored
config:
  lr: 0.0011547668905027859
  weight_decay: 5.360422839781864e-06
  batch_size: 16
  class_weighting: 0.0
  patience: 5
  cells: 128
  emotion_width: 64
  heads: 8
  tokens: 64
  token_width: 128
  text_cells: 256
  dropout: 0.21662684496494186
  augmentation_rate: 0.24051728253067206
  alpha: 2.0
  gender_weight: 1.0
  sampling_power: 0.6809190071609191
  branch_share: 0.5
  signals: false
  augmentation: true
  eed: true
  gender: true
  sememnn: true
  gat: true
