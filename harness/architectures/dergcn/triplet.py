"""The triplet loss (eq. 24), with anchors spread evenly over the classes in the batch."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.contract import Batch


def sample_triplets(labels: np.ndarray) -> np.ndarray:
    """[3, L] indices of anchors, positives and negatives; none if no class has both a pair and a rival."""
    order = np.argsort(labels, kind="stable")
    _, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    usable = np.flatnonzero((counts > 1) & (counts < len(labels)))
    if not len(usable):
        return np.zeros((3, 0), dtype=np.int64)
    classes = np.resize(usable, len(labels))
    start, count = starts[classes], counts[classes]
    anchor, step, rival = (
        torch.rand(3, len(labels), dtype=torch.float64).numpy() * [count, count - 1, len(labels) - count]
    ).astype(np.int64)
    return order[np.stack([start + anchor, start + (anchor + 1 + step) % count, (start + count + rival) % len(labels)])]


def triplet_loss(embedding: Tensor, batch: Batch, margin: float) -> Tensor:
    assert batch.targets is not None
    rows = batch.targets.host_rows[sample_triplets(batch.targets.host_labels)]
    anchor, positive, negative = batch.layout.take(F.normalize(embedding), rows)
    return F.triplet_margin_loss(anchor, positive, negative, margin, reduction="sum") / max(1, len(anchor))
