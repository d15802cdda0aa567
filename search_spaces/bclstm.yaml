epochs: 60
defaults:  # the authors' release, for MELD and IEMOCAP alike
  lr: 1.0e-4
  weight_decay: 1.0e-5
  batch_size: 32
  hidden: 100
  dropout: 0.25
ranges:
  lr: {low: 1.0e-4, high: 3.0e-3, log: true}
  weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
  class_weighting: {low: 0, high: 0.6}
  dropout: {low: 0.1, high: 0.6}
  hidden: [100, 200]
ablations:
  with-attention: {title: With attention, set: {attention: true}}
