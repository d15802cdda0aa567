epochs: 30  # the authors train for 10
defaults:  # the authors' release for IEMOCAP; there is none for MELD
  lr: 1.0e-3
  batch_size: 53  # 512 turns
  hidden: 100
  history: 40
  hops: 3
  dropout: 0.7
  penalty: 1.0e-3
datasets:
  iemocap: {batch_size: 11}
ranges:
  lr: {low: 1.0e-4, high: 3.0e-3, log: true}
  weight_decay: {low: 1.0e-6, high: 1.0e-2, log: true}
  class_weighting: {low: 0, high: 0.6}
  dropout: {low: 0.1, high: 0.7}
  history: {low: 2, high: 40, log: true}
  hops: {low: 1, high: 3}
