"""TextCNN: convolutions over the word vectors of one turn, pooled by their maximum."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from harness.contract import Batch, Card, Config, Count, Model, Output, Rate, Schema, UnsupportedError
from harness.contract.layout import ranges
from harness.layers.basic import Dropout

WIDTHS = (3, 4, 5)


class TextCNNConfig(Config):
    filters: Count
    hidden: Count
    dropout: Rate


class TextCNN(Model):
    config: TextCNNConfig
    unit = "turn"
    card = Card(
        title="TextCNN",
        authors="Kim, Yoon",
        paper="Convolutional Neural Networks for Sentence Classification",
        venue="EMNLP",
        year=2014,
        sees_later_turns=False,
        departures=(
            "This is the form used with DialogueRNN, which has a dense layer after pooling; it is trained with Adam.",
            "The frozen word vectors are GloVe's if a file is given, and otherwise a pretrained model's token table.",
        ),
    )

    def __init__(self, config: TextCNNConfig, schema: Schema) -> None:
        super().__init__(config, schema)
        self.convolutions = nn.ModuleList(nn.Conv1d(schema.shapes["words"][0], config.filters, k) for k in WIDTHS)
        self.dense = nn.Sequential(
            Dropout(config.dropout), nn.Linear(len(WIDTHS) * config.filters, config.hidden), nn.ReLU()
        )
        self.output = nn.Linear(config.hidden, schema.classes)

    @classmethod
    def reads(cls, config: TextCNNConfig, offered: frozenset[str]) -> set[str]:
        if "words" not in offered:
            raise UnsupportedError("needs the words of each turn")
        return {"words"}

    def forward(self, batch: Batch) -> Output:
        vectors, words, counts = batch.words()
        # All turns lie end to end, each padded to the widest filter with the zero vector, which is word 0.
        lengths = np.maximum(counts, max(WIDTHS))
        starts, text = lengths.cumsum() - lengths, np.zeros(lengths.sum(), dtype=np.int64)
        text[ranges(starts, counts)] = words
        pooled = []
        for k, convolution in zip(WIDTHS, self.convolutions, strict=True):
            assert isinstance(convolution, nn.Conv1d) and convolution.bias is not None
            # Each distinct word meets each tap once; a window is then a sum of k of those products.
            products = F.linear(vectors, convolution.weight.permute(2, 0, 1).flatten(0, 1))
            windows, taps = lengths - k + 1, np.arange(k)
            terms = batch.tensor(k * text[ranges(starts, windows)[:, None] + taps] + taps)
            found = F.embedding_bag(terms, products.view(k * len(vectors), -1), mode="sum") + convolution.bias
            turn = batch.tensor(np.repeat(np.arange(len(batch)), windows))[:, None].expand_as(found)
            floor = found.new_zeros(len(batch), found.shape[1])  # the maximum with 0 is the ReLU
            pooled.append(floor.scatter_reduce(0, turn, found, "amax"))
        u = self.dense(torch.cat(pooled, 1))
        return Output(self.output(u), u)
