model: lrgcn
dataset: meld
fold: 0
trial: 15
val_score: 0.5749723966716865
seed: 0
epochs: 60
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.00013318726364378196
  weight_decay: 0.00127683182619627
  batch_size: 32
  class_weighting: 0.42514265898516734
  patience: 5
  width: 200
  heads: 4
  sublayers: 2
  window: 3
  bases: 30
  speakers: 9
  dropout: 0.4651592507713266
