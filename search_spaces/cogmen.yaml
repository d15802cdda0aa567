epochs: 55
defaults:  # the authors' release
  lr: 1.0e-4
  weight_decay: 1.0e-8
  batch_size: 32
  layers: 2
  feed_forward: 2048
  hidden: 100
  graph_heads: 1
  window: 5
  speakers: 9
  dropout: 0.5
ranges:
  lr: {low: 3.0e-5, high: 1.0e-3, log: true}
  weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
  class_weighting: {low: 0, high: 0.6}
  dropout: {low: 0.1, high: 0.6}
  window: {low: 1, high: 10}
  layers: {low: 1, high: 2}
