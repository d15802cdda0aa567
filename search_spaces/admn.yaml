epochs: 60
defaults:  # ours: the paper was not at hand
  lr: 5.0e-4
  weight_decay: 1.0e-5
  batch_size: 16
  hidden: 100
  history: 40
  passes: 3
  dropout: 0.3
ranges:
  lr: {low: 1.0e-4, high: 3.0e-3, log: true}
  weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
  class_weighting: {low: 0, high: 0.6}
  dropout: {low: 0.1, high: 0.6}
  history: {low: 2, high: 40, log: true}
  passes: {low: 1, high: 3}
