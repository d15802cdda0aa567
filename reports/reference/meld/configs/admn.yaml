model: admn
dataset: meld
fold: 0
trial: 18
val_score: 0.5993000086723088
seed: 0
epochs: 60
threads: 1
modalities: null
encoders:
  text: FacebookAI/roberta-base
config:
  lr: 0.00025078158830672663
  weight_decay: 1.1487386783283379e-05
  batch_size: 16
  class_weighting: 0.5593110337333602
  patience: 5
  hidden: 100
  history: 13
  passes: 3
  dropout: 0.3594415767933564
