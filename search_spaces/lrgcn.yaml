epochs: 60
defaults:  # ours: the paper was not at hand
  lr: 3.0e-4
  weight_decay: 1.0e-5
  batch_size: 32
  width: 200
  heads: 4
  sublayers: 2
  window: 10
  bases: 30
  speakers: 9
  dropout: 0.4
ranges:
  lr: {low: 1.0e-4, high: 3.0e-3, log: true}
  weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
  class_weighting: {low: 0, high: 0.6}
  dropout: {low: 0.1, high: 0.6}
  window: {low: 1, high: 10}
  heads: [2, 4]
