epochs: 30
defaults:  # sizes and dropout as used with DialogueRNN; the optimiser's settings are ours
  lr: 1.0e-3
  batch_size: 64
  patience: 4
  filters: 50
  hidden: 100
  dropout: 0.5
ranges:
  lr: {low: 1.0e-4, high: 3.0e-3, log: true}
  weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
  class_weighting: {low: 0, high: 0.6}
  dropout: {low: 0.1, high: 0.6}
  filters: [50, 100]
