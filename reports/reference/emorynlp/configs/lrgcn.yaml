model: lrgcn
dataset: emorynlp
fold: 0
trial: 13
val_score: 0.4027380513845126
seed: 0
epochs: 60
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.0007113068787746862
  weight_decay: 4.939828520278212e-06
  batch_size: 32
  class_weighting: 0.43800035851117886
  patience: 5
  width: 200
  heads: 2
  sublayers: 2
  window: 7
  bases: 30
  speakers: 9
  dropout: 0.3056478580410447
