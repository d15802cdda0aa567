"""DialogueGCN: a BiLSTM, a relational and a plain graph layer over a window, and attention."""

import torch
from torch import Tensor, nn

from harness.contract import Batch, Card, Config, Count, Model, Output, Rate, Schema
from harness.layers.attention import MatchingAttention
from harness.layers.basic import classifier
from harness.layers.graph import SpeakerGraph, aggregate
from harness.layers.recurrent import Recurrent


class DialogueGCNConfig(Config):
    hidden: Count
    window: Count
    bases: Count
    speakers: Count  # with relations of their own; any further ones share the last
    dropout: Rate
    attention: bool = True


class DialogueGCN(Model):
    config: DialogueGCNConfig
    card = Card(
        title="DialogueGCN",
        authors="Ghosal, Deepanway and Majumder, Navonil and Poria, Soujanya and Chhaya, Niyati and Gelbukh, Alexander",
        paper="DialogueGCN: A Graph Convolutional Neural Network for Emotion Recognition in Conversation",
        venue="EMNLP-IJCNLP",
        year=2019,
        departures=(
            "Edges are scored as in the paper; the release's table of positions allows only 110 turns.",
            "As released, the context layer is an LSTM and the graph layers have no activation.",
            "Speakers are numbered by first appearance; from the ninth on they share their relations.",
            "Padding is masked, which the release does not do.",
        ),
    )

    def __init__(self, config: DialogueGCNConfig, schema: Schema) -> None:
        super().__init__(config, schema)
        d = config.hidden
        self.lstm = Recurrent("lstm", schema.width, d, layers=2, dropout=config.dropout)
        self.relational = SpeakerGraph(2 * d, d, min(schema.speakers, config.speakers), config.window, config.bases)
        self.own, self.neighbours = nn.Linear(d, d), nn.Linear(d, d, bias=False)
        self.attention = MatchingAttention(3 * d, tanh=True) if config.attention else None
        self.classifier = classifier(3 * d, d, schema.classes, config.dropout)

    def graph(self, g: Tensor, batch: Batch) -> Tensor:
        h, edges = self.relational(g, batch)
        return self.own(h) + self.neighbours(aggregate(h, edges.source, edges.target, len(h), batch.layout))

    def forward(self, batch: Batch) -> Output:
        g = self.lstm(batch.features, batch.layout)
        z, attention = torch.cat([g, self.graph(g, batch)], 1), None
        if self.attention is not None:
            z, attention = self.attention(z, batch.layout)
        return Output(self.classifier(z), z, attention=attention)
