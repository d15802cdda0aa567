model: bclstm
dataset: emorynlp
fold: 0
trial: 3
val_score: 0.4046233458021175
seed: 0
epochs: 60
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0024314357630886192
  weight_decay: 1.0686800775873128e-06
  batch_size: 32
  class_weighting: 0.4174335621902283
  patience: 5
  hidden: 100
  dropout: 0.4957848919464686
  attention: false
