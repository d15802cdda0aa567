epochs: 100
defaults:  # ours, within what the authors chose for their four binary tasks
  lr: 1.0e-3
  factor_lr: 1.0e-3
  weight_decay: 1.0e-3
  batch_size: 64
  text: 128
  audio: 32
  visual: 16
  rank: 4
  dropout: 0.2
ranges:
  lr: {low: 1.0e-4, high: 3.0e-3, log: true}
  factor_lr: {low: 1.0e-4, high: 3.0e-3, log: true}
  weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
  class_weighting: {low: 0, high: 0.6}
  dropout: {low: 0.1, high: 0.6}
  rank: [1, 4, 8, 16]
