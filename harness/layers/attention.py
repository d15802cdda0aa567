"""Attention between the turns of one dialogue.

A matrix over pairs of turns is kept as [N, heads, longest]: a row per turn, and a column per position in that
turn's own dialogue.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harness.contract import Attention, Layout


def pair_scores(queries: Tensor, keys: Tensor, layout: Layout) -> Tensor:
    """Dot products of [N, heads, d] with [N, heads, d]. Columns outside `layout.real` mean nothing."""
    blocks = [
        F.pad((q.transpose(1, 2) @ k.permute(0, 2, 3, 1)).transpose(1, 2), (0, layout.longest - k.shape[1]))
        for q, k in zip(layout.pad(queries), layout.pad(keys), strict=True)
    ]
    return layout.unpad(blocks)


def pair_softmax(scores: Tensor, layout: Layout) -> Tensor:
    return scores.masked_fill(~layout.real[:, None], -torch.inf).softmax(-1)


def mix(weights: Tensor, values: Tensor, layout: Layout) -> Tensor:
    """Weighted sums, [N, heads, d], of each dialogue's `values`."""
    blocks = [
        (w[..., : v.shape[1]].transpose(1, 2) @ v.transpose(1, 2)).transpose(1, 2)
        for w, v in zip(layout.pad(weights), layout.pad(values), strict=True)
    ]
    return layout.unpad(blocks)


def attend(queries: Tensor, keys: Tensor, values: Tensor, layout: Layout, dropout: nn.Module) -> Tensor:
    """A Transformer's scaled attention within each sequence, with the heads joined: [N, heads·d]."""
    weights = pair_softmax(pair_scores(queries, keys, layout) * queries.shape[2] ** -0.5, layout)
    return mix(dropout(weights), values, layout).flatten(1)


def at_edges(scores: Tensor, target: np.ndarray, source: np.ndarray, layout: Layout) -> Tensor:
    """The entries of a one-head matrix for some pairs of turns."""
    return layout.take(scores.flatten(), target * layout.longest + layout.position[source])


def expose(weights: Tensor, layout: Layout) -> Attention:
    """Pair weights, averaged over heads, as a model reports them."""
    edges = layout.window(layout.longest, layout.longest)
    return Attention(edges, at_edges(weights.mean(1), edges.target, edges.source, layout))


class SelfAttention(nn.Module):
    """The weights of torch's MultiheadAttention, whose own CPU kernels are slow on many short sequences."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        nn.init.xavier_uniform_(self.project.weight)
        nn.init.zeros_(self.project.bias)
        nn.init.zeros_(self.merge.bias)

    def forward(self, x: Tensor) -> Tensor:
        """Within each of [B, T, width]."""
        q, k, v = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).contiguous()
        weights = (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1)
        return self.merge((weights @ v).transpose(1, 2).flatten(2))

    def flat(self, x: Tensor, layout: Layout, dropout: nn.Module) -> Tensor:
        """Within each sequence of [N, width]."""
        q, k, v = self.project(x).unflatten(1, (3, self.heads, -1)).unbind(1)
        return self.merge(attend(q, k, v, layout, dropout))


class MatchingAttention(nn.Module):
    """Each turn becomes a mixture of its dialogue's turns, scored by φ((W h_t + b)·h_j)."""

    def __init__(self, width: int, tanh: bool) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.tanh = tanh

    def forward(self, h: Tensor, layout: Layout) -> tuple[Tensor, Attention | None]:
        scores = pair_scores(self.query(h)[:, None], h[:, None], layout)
        weights = pair_softmax(scores.tanh() if self.tanh else scores, layout)
        return mix(weights, h[:, None], layout)[:, 0], None if self.training else expose(weights, layout)
