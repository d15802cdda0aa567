model: cmn
dataset: meld
fold: 0
trial: 3
val_score: 0.593198802878348
seed: 0
epochs: 30
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0024314357630886192
  weight_decay: 1.0686800775873128e-06
  batch_size: 53
  class_weighting: 0.4174335621902283
  patience: 5
  hidden: 100
  history: 14
  hops: 1
  dropout: 0.5749418703357623
  penalty: 0.001
