"""Three of the models as they are usually written: padded batches, and torch's and PyG's own layers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from harness.contract import Batch
from harness.layers.graph import pair_relations


def padded(batch: Batch) -> tuple[Tensor, Tensor]:
    """[turn, dialogue, feature], and which of those turns are real."""
    lengths = batch.layout.lengths
    x = pad_sequence(batch.features.split(lengths.tolist()))
    return x, torch.from_numpy(np.arange(len(x))[:, None] < lengths)


def head(inputs: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 100), nn.ReLU(), nn.Dropout(0.25), nn.Linear(100, classes))


class BcLSTM(nn.Module):
    def __init__(self, width: int, classes: int, speakers: int) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(width, 100, 2, bidirectional=True, dropout=0.25), head(200, classes)

    def forward(self, batch: Batch) -> Tensor:
        x, real = padded(batch)
        return self.head(self.lstm(x)[0]).transpose(0, 1)[real.T]


class DialogueGCN(nn.Module):
    """Without edge weights, which PyG's relational layer does not take."""

    def __init__(self, width: int, classes: int, speakers: int) -> None:
        from torch_geometric.nn import GraphConv, RGCNConv

        super().__init__()
        self.speakers = speakers
        self.lstm = nn.LSTM(width, 100, 2, bidirectional=True, dropout=0.4)
        self.relational, self.plain = RGCNConv(200, 100, 2 * speakers**2, num_bases=30), GraphConv(100, 100)
        self.query, self.head = nn.Linear(300, 300), head(300, classes)

    def forward(self, batch: Batch) -> Tensor:
        x, real = padded(batch)
        g = self.lstm(x)[0].transpose(0, 1)[real.T]
        edges, relation = graph(batch, 10, self.speakers)
        z = torch.cat([g, self.plain(self.relational(g, edges, relation), edges)], 1)
        z = pad_sequence(z.split(batch.layout.lengths.tolist()), batch_first=True)
        weights = (self.query(z) @ z.mT).tanh().masked_fill(~real.T[:, None], -torch.inf).softmax(-1)
        return self.head(weights @ z)[real.T]


class COGMEN(nn.Module):
    def __init__(self, width: int, classes: int, speakers: int) -> None:
        from torch_geometric.nn import RGCNConv, TransformerConv

        super().__init__()
        self.speakers = speakers
        heads = next(heads for heads in range(7, 15) if width % heads == 0)
        self.encoder = nn.ModuleList(nn.TransformerEncoderLayer(width, heads, dropout=0.5) for _ in range(2))
        self.project, self.relational = nn.Linear(width, 100), RGCNConv(100, 100, 2 * speakers**2)
        self.attention, self.norm, self.head = TransformerConv(100, 100), nn.BatchNorm1d(100), head(100, classes)

    def forward(self, batch: Batch) -> Tensor:
        x, real = padded(batch)
        for layer in self.encoder:
            x = layer(x, src_key_padding_mask=~real.T)
        edges, relation = graph(batch, 5, self.speakers)
        h = self.relational(self.project(x).transpose(0, 1)[real.T], edges, relation)
        return self.head(nn.functional.leaky_relu(self.norm(self.attention(h, edges))))


def graph(batch: Batch, window: int, speakers: int) -> tuple[Tensor, Tensor]:
    edges = batch.layout.window(window, window)
    return torch.from_numpy(np.stack(edges)), torch.from_numpy(pair_relations(batch, edges, speakers))


MODELS: dict[str, Any] = {"bclstm": BcLSTM, "dialoguegcn": DialogueGCN, "cogmen": COGMEN}
