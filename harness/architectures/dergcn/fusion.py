"""Context within each modality (eq. 2-3) and fusion across them (eq. 4-8)."""

import functools
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from harness.contract import Batch
from harness.layers.basic import Dropout, with_one
from harness.layers.graph import aggregate
from harness.layers.recurrent import Recurrent

ContextKind = Literal["none", "gru", "bigru"]
FusionKind = Literal["add", "concatenate", "tensor", "cross_modal"]
TENSOR_WIDTH = 12  # per modality: the outer product grows with its cube


class Context(nn.Module):
    def __init__(self, inputs: int, width: int, kind: ContextKind, input_dropout: float, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(Dropout(input_dropout), nn.Linear(inputs, width), nn.ReLU(), Dropout(dropout))
        both = kind == "bigru"
        self.gru = None if kind == "none" else Recurrent("gru", width, width // (1 + both), bidirectional=both)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        x = self.project(x)
        return x if self.gru is None else x + self.gru(x, batch.layout)


class CrossModal(nn.Module):
    def __init__(self, modalities: int, width: int) -> None:
        super().__init__()
        self.mixers = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(modalities))  # the λs
        self.biases = nn.Parameter(torch.zeros(modalities, width))
        self.gates = nn.Parameter(torch.empty(modalities, width).uniform_(-(width**-0.5), width**-0.5))

    def weights(self, states: list[Tensor], batch: Batch) -> Tensor:
        """[N, modalities], summing to 1 over those that a turn has."""
        layout, width = batch.layout, states[0].shape[1]
        # Eq. 4, times the width: a softmax over features would otherwise shrink the gates' input to nothing.
        normalised = [width * (state * width**-0.5).softmax(1) for state in states]
        mixed = torch.stack([mixer(h) for mixer, h in zip(self.mixers, normalised, strict=True)], 1)
        share = layout.tensor(1 / layout.lengths[layout.sequence]).to(mixed.dtype)
        means = aggregate(mixed.flatten(1), np.arange(layout.size), layout.sequence, len(layout.lengths), layout, share)
        own_mean = layout.take(means, layout.sequence).view_as(mixed)  # eq. 5
        others = mixed.sum(1, keepdim=True) - mixed
        scores = (torch.tanh(others + own_mean + self.biases) * self.gates).sum(-1)  # eq. 6
        absent = np.stack([~batch.present(name) for name in batch.vectors], 1)
        return scores.masked_fill(batch.tensor(absent), -1e9).softmax(1)  # eq. 7

    def forward(self, states: list[Tensor], batch: Batch) -> Tensor:
        return (torch.stack(states, 1) * self.weights(states, batch)[..., None]).sum(1)  # eq. 8


class Add(nn.Module):
    def forward(self, states: list[Tensor], batch: Batch) -> Tensor:
        return functools.reduce(torch.add, states)


class Concatenate(nn.Module):
    def __init__(self, modalities: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(modalities * width, width)

    def forward(self, states: list[Tensor], batch: Batch) -> Tensor:
        return self.project(torch.cat(states, 1))


def outer_product(parts: list[Tensor]) -> Tensor:
    """[1 ; z_1] ⊗ [1 ; z_2] ⊗ ..., flattened (Zadeh et al. 2017)."""
    return functools.reduce(lambda left, right: (left[:, :, None] * right[:, None]).flatten(1), map(with_one, parts))


class TensorFusion(nn.Module):
    def __init__(self, modalities: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(nn.Linear(width, TENSOR_WIDTH) for _ in range(modalities))
        self.project = nn.Sequential(
            nn.Linear((TENSOR_WIDTH + 1) ** modalities, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )

    def forward(self, states: list[Tensor], batch: Batch) -> Tensor:
        return self.project(outer_product([layer(state) for layer, state in zip(self.narrow, states, strict=True)]))


def build_fusion(kind: FusionKind, modalities: int, width: int) -> nn.Module:
    if kind == "add" or modalities == 1:  # a sum of one term: nothing is fused, and nothing is learned
        return Add()
    return {"concatenate": Concatenate, "tensor": TensorFusion, "cross_modal": CrossModal}[kind](modalities, width)
