model: mulmgat
dataset: ../../../../data/ravdess
fold: 0
trial: 2
val_score: 0.6928840394444225
seed: 0
epochs: 20
threads: 1
modalities:
- audio
- visual
encoders:
  visual: stored
  spectrogram: bands=64,frames=64,dft=1024,hop=640
config:
  lr: 0.0012270625121842094
  weight_decay: 0.00014691420449180285
  batch_size: 16
  class_weighting: 0.0
  patience: 5
  cells: 128
  emotion_width: 64
  heads: 8
  tokens: 64
  token_width: 128
  text_cells: 256
  dropout: 0.42892073746768244
  augmentation_rate: 0.12186581851302494
  alpha: 2.0
  gender_weight: 1.0
  sampling_power: 0.5381835797135641
  branch_share: 0.5
  signals: true
  augmentation: true
  eed: true
  gender: true
  sememnn: true
  gat: true
