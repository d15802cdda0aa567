model: cmn
dataset: emorynlp
fold: 0
trial: 19
val_score: 0.4267905786968979
seed: 0
epochs: 30
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0008721100756140902
  weight_decay: 3.051522408902623e-05
  batch_size: 53
  class_weighting: 0.14660880252214872
  patience: 5
  hidden: 100
  history: 37
  hops: 1
  dropout: 0.6505276908802665
  penalty: 0.001
