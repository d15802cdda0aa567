model: admn
dataset: emorynlp
fold: 0
trial: 9
val_score: 0.4311620543462246
seed: 0
epochs: 60
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.00017365532329652013
  weight_decay: 5.698002634402885e-06
  batch_size: 16
  class_weighting: 0.563424023162884
  patience: 5
  hidden: 100
  history: 30
  passes: 3
  dropout: 0.12054074835938572
