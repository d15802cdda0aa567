"""Per-label attention (eq. 13), the relations between its regions (eq. 10), and global attention (eq. 14-15)."""

import torch
from torch import Tensor, nn

from harness.architectures.gcal.config import GCALConfig
from harness.architectures.gcal.labels import graph_layer
from harness.layers.attention import SelfAttention

POOLED, POOL_WINDOW = 32, 4
REGION_WIDTH = 32  # per label, as the classifier reads it


class LabelAttention(nn.Module):
    def __init__(self, width: int, word_width: int) -> None:
        super().__init__()
        self.position, self.word = (
            nn.Linear(inputs, POOLED * POOL_WINDOW, bias=False) for inputs in (width, word_width)
        )
        self.score = nn.Linear(POOLED, 1, bias=False)

    def pooled(self, positions: Tensor, words: Tensor) -> Tensor:
        """Factorised bilinear pooling, SumPooling(Wᵀf ∘ Vᵀe), as [N, label, position, POOLED]."""
        left, right = (x.unflatten(-1, (POOLED, POOL_WINDOW)) for x in (self.position(positions), self.word(words)))
        return torch.einsum("npks,cks->ncpk", left, right)

    def forward(self, positions: Tensor, real: Tensor, words: Tensor) -> Tensor:
        """One map per label: [N, label, position]."""
        scores = self.score(self.pooled(positions, words).tanh())[..., 0]
        return scores.masked_fill(~real[:, None], -torch.inf).softmax(-1)


class Regions(nn.Module):
    """The labels' regional features exchange information along the label graph, and by multi-head attention."""

    def __init__(self, config: GCALConfig) -> None:
        super().__init__()
        self.gcn = graph_layer(config.width, config.width) if config.label_graph else None
        self.attention = SelfAttention(config.width, config.heads) if config.multi_head else None
        self.narrow = nn.Linear(config.width, REGION_WIDTH)

    def forward(self, regions: Tensor, graph: Tensor) -> Tensor:
        if self.gcn is not None:
            regions = regions + self.gcn(regions, graph).relu()
        if self.attention is not None:
            regions = regions + self.attention(regions)
        return self.narrow(regions).relu().flatten(1)


class GlobalAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1, bias=False))

    def forward(self, regions: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        """log β, [N, label], and the global map Σ_c β_c α_c, [N, position]."""
        log_beta = self.mlp(regions)[..., 0].log_softmax(1)
        return log_beta, (log_beta.exp()[..., None] * maps).sum(1)
