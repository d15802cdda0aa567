"""The label graph (eq. 1 and 3) and the GCN over it."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harness.contract import Batch, Schema

WORD_WIDTH, GCN_WIDTHS = 50, (128, 256)


def label_rows(batch: Batch, classes: int) -> Tensor:
    """The batch's labels as [L, C] flags or shares."""
    assert batch.targets is not None
    labels = batch.targets.labels
    return labels if labels.dim() > 1 else F.one_hot(labels, classes).float()


def label_graph(batches: Iterable[Batch], schema: Schema, features: Callable[[Batch], Tensor]) -> Tensor:
    """[i, j] is P(label i | label j): within a sample, or for adjacent turns where each has one label.

    Lone samples with one label never co-occur, so there it is the similarity of the classes' mean features.
    """
    by_means = schema.task == "single" and not schema.conversational
    joint = totals = torch.zeros(())
    for batch in batches:
        assert batch.targets is not None
        left = right = label_rows(batch, schema.classes)
        if by_means:
            left = features(batch).index_select(0, batch.targets.rows)
        elif schema.task == "single":
            rows = batch.targets.host_rows
            first = np.flatnonzero((np.diff(rows) == 1) & (batch.layout.position[rows[1:]] > 0))
            left, right = (batch.layout.take(right, np.r_[a, b]) for a, b in ((first, first + 1), (first + 1, first)))
        joint, totals = joint + left.T @ right, totals + right.sum(0)
    conditional = joint / totals.clamp(min=1e-9)
    if by_means:
        means = F.normalize(conditional.T)
        return (means @ means.T).clamp(min=0)
    return conditional


def graph_layer(inputs: int, outputs: int) -> nn.Module:
    """Eq. 1: sets the diagonal to 1 and normalises symmetrically."""
    from torch_geometric.nn import DenseGCNConv  # takes seconds, so only where a model is built

    return DenseGCNConv(inputs, outputs, bias=False)


def label_words(schema: Schema) -> nn.Parameter:
    """GloVe's vector where there is one, and otherwise random; both go on learning."""
    if schema.label_vectors is None:
        return nn.Parameter(0.5 * torch.randn(schema.classes, WORD_WIDTH))
    given = torch.tensor(schema.label_vectors)
    return nn.Parameter(torch.where(given.any(1, keepdim=True), given, 0.5 * torch.randn_like(given)))


class LabelGCN(nn.Module):
    """Eq. 4-5: label embeddings from two graph layers, times the projected features of the sample."""

    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        self.first, self.second = graph_layer(word_width, GCN_WIDTHS[0]), graph_layer(*GCN_WIDTHS)
        self.project = nn.Linear(width, GCN_WIDTHS[1], bias=False)

    def forward(self, words: Tensor, graph: Tensor, features: Tensor) -> Tensor:
        embeddings = self.second(F.leaky_relu(self.first(words, graph), 0.2), graph)[0]
        return features @ (embeddings @ self.project.weight).T
