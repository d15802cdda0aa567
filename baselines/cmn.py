"""CMN: the turn reads, over several hops, a memory of its speaker's turns and one of the others'."""

import numpy as np
import torch
from torch import Tensor, nn

from harness.contract import Attention, Batch, Card, Config, Count, Model, Output, Rate, Schema, Update, Weight
from harness.layers.basic import Dropout
from harness.layers.graph import aggregate, group_softmax
from harness.layers.history import Histories, earlier_turns
from harness.layers.recurrent import Recurrent

MAX_GRADIENT_NORM = 40


class CMNConfig(Config):
    hidden: Count
    history: Count  # K
    hops: Count
    dropout: Rate
    penalty: Weight  # on the mean, over weight tensors, of ½‖W‖²


class Stream(nn.Module):
    def __init__(self, inputs: int, config: CMNConfig) -> None:
        super().__init__()
        self.slots = config.history
        self.local = Recurrent("gru", inputs, config.hidden, bidirectional=False)
        self.dropout = Dropout(config.dropout)
        self.memory = Recurrent("gru", config.hidden, config.hidden, bidirectional=False)

    def forward(self, u: Tensor, past: Histories, owned: np.ndarray, batch: Batch) -> Tensor:
        """N at every slot that is not empty."""
        # A state that is held at the other slots is a GRU over the owned ones alone.
        own = Histories.of(past.edges.only(owned), batch.layout)
        local = self.dropout(self.local(u, own.layout, own.edges.source)).tanh()
        # The empty slots come first and are the same for everyone: run them once, and start from there.
        zero = local.new_zeros(1, local.shape[1])
        after_empty = torch.cat([zero, self.memory.regular(zero.expand(1, self.slots, -1))[0]])
        first = batch.layout.take(after_empty, self.slots - past.layout.lengths)
        return self.memory(torch.cat([zero, local]), past.layout, owned.cumsum() * owned, first)


class CMN(Model):
    config: CMNConfig
    card = Card(
        title="CMN",
        authors="Hazarika, Devamanyu and Poria, Soujanya and Zadeh, Amir and Cambria, Erik "
        "and Morency, Louis-Philippe and Zimmermann, Roger",
        paper="Conversational Memory Network for Emotion Recognition in Dyadic Dialogue Videos",
        venue="NAACL",
        year=2018,
        sees_later_turns=False,
        departures=(
            "Everyone but the turn's speaker is the other party.",
            "All hops share one memory, as in the authors' release.",
            "A batch is whole dialogues, about as many turns as the authors' 512.",
        ),
    )

    def __init__(self, config: CMNConfig, schema: Schema) -> None:
        super().__init__(config, schema)
        self.query = nn.Linear(schema.width, config.hidden)
        self.own, self.other = Stream(schema.width, config), Stream(schema.width, config)
        self.dropout = Dropout(config.dropout)
        self.output = nn.Linear(config.hidden, schema.classes)

    def forward(self, batch: Batch) -> Output:
        u, layout = batch.features, batch.layout
        past = Histories.of(earlier_turns(layout, self.config.history), layout)
        source, target = past.edges
        is_own = batch.speaker[source] == batch.speaker[target]
        owns = batch.tensor(np.stack([is_own, ~is_own], 1))
        memories = torch.stack([self.own(u, past, is_own, batch), self.other(u, past, ~is_own, batch)], 1)
        # Each slot has one owner, so V is one row per slot; from the second hop on, the other key is zero.
        slots = np.arange(len(source))
        values = layout.take(memories.flatten(0, 1), 2 * slots + ~is_own)

        q = self.query(u).tanh()
        for hop in range(self.config.hops):
            asked = layout.take(q, target)
            scores = (asked * values).sum(1, keepdim=True) * owns if hop else (asked[:, None] * memories).sum(2)
            p = (self.dropout(group_softmax(scores.tanh(), target, len(u), layout)) * owns).sum(1)
            q = (q + aggregate(values, slots, target, len(u), layout, p)).tanh()
        return Output(self.output(q), q, attention=Attention(past.edges, p))

    def loss(self, output: Output, batch: Batch) -> Tensor:
        norms = torch.stack([weight.square().sum() / 2 for weight in self.parameters() if weight.dim() > 1])
        return super().loss(output, batch) + self.config.penalty * norms.mean()

    def update(self) -> Update:
        return Update(self.loss, self.parameters(), clip=clip_each)


def clip_each(parameters: list[Tensor]) -> None:
    for parameter in parameters:
        nn.utils.clip_grad_norm_(parameter, MAX_GRADIENT_NORM)
