"""SeMemNN (Fu et al., ICSC 2020), the text branch: the previous turn addresses the current one's semantic matrix."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harness.layers.basic import Dropout
from harness.layers.recurrent import Recurrent

BEFORE, AFTER = 8, 7  # the local attention's window
SCORER_WIDTH = 32


class LocalAttention(nn.Module):
    """h'_i = Σ_j softmax_j(σ(v·tanh(W_1 h_i + W_2 h_j + b) + c)) h_j over a window around i."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own, self.other = nn.Linear(width, SCORER_WIDTH), nn.Linear(width, SCORER_WIDTH, bias=False)
        self.score = nn.Linear(SCORER_WIDTH, 1)

    def weights(self, h: Tensor) -> Tensor:
        """[B, L, L], zero outside the window."""
        length = h.shape[1]
        others = F.pad(self.other(h), (0, 0, BEFORE, AFTER)).unfold(1, BEFORE + 1 + AFTER, 1).mT
        scores = self.score((self.own(h)[:, :, None] + others).tanh())[..., 0].sigmoid()
        positions = torch.arange(length, device=h.device)
        columns = (positions[:, None] + torch.arange(BEFORE + 1 + AFTER, device=h.device)).expand_as(scores)
        padded = scores.new_full((len(h), length, BEFORE + length + AFTER), -torch.inf).scatter(2, columns, scores)
        return padded[..., BEFORE : BEFORE + length].softmax(-1)

    def forward(self, h: Tensor) -> Tensor:
        return self.weights(h) @ h


class SeMemNN(nn.Module):
    def __init__(self, vocabulary: int, length: int, width: int, cells: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.length = length
        self.address, self.content, self.semantic = (nn.Embedding(vocabulary, size) for size in (width, width, length))
        for table in (self.address, self.content, self.semantic):
            nn.init.uniform_(table.weight, -0.05, 0.05)  # Keras's default; A·Bᵀ is not scaled
        self.dropout = Dropout(dropout)
        self.lstm = Recurrent("lstm", length + width, cells)
        self.attention = LocalAttention(2 * cells)
        self.bottleneck = nn.Linear(2 * cells * length, outputs)

    def matrices(self, previous: Tensor, current: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Π, S and B. Both turns are cut or padded to exactly `length` tokens, whatever the batch holds."""
        previous, current = (F.pad(tokens, (0, self.length - tokens.shape[1])) for tokens in (previous, current))
        a, b = self.dropout(self.address(previous)), self.dropout(self.content(current))
        return (a @ b.mT).softmax(-1), self.dropout(self.semantic(current)), b

    def forward(self, previous: Tensor, current: Tensor) -> Tensor:
        addressing, semantic, b = self.matrices(previous, current)
        h = self.lstm.regular(self.dropout(torch.cat([(addressing + semantic).mT, b], 2)))
        return self.bottleneck(self.attention(h).flatten(1)).relu()
