model: dialoguegcn
dataset: emorynlp
fold: 0
trial: 3
val_score: 0.3946355627775065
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
  window: 7
  bases: 30
  speakers: 9
  dropout: 0.4957848919464686
  attention: false
