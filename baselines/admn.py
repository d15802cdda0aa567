"""A-DMN: an episodic memory over inter-speaker and self facts. A reconstruction from the paper's abstract."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harness.contract import Attention, Batch, Card, Config, Count, Layout, Model, Output, Rate, Schema
from harness.layers.basic import Dropout
from harness.layers.graph import group_softmax
from harness.layers.history import Histories, earlier_turns
from harness.layers.recurrent import Recurrent, pack
from harness.layers.scan import gru_scan

FILTERS = 8


class ADMNConfig(Config):
    hidden: Count
    history: Count  # K
    passes: Count
    dropout: Rate


class Stream(NamedTuple):
    """The facts in each turn's history, one per slot, and what no pass changes about them."""

    past: Histories
    facts: Tensor
    by_query: Tensor
    projected: Tensor  # for the attention GRU, in the order of its steps


class Episode(nn.Module):
    """One stream's context: gates from the facts' match to query and memory, then an attention GRU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # W z + b, as the half that is the same in every pass and the half that follows the memory.
        self.by_query, self.by_memory = nn.Linear(2 * width, width), nn.Linear(2 * width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)
        self.from_fact, self.from_state = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width)  # reset, candidate

    @staticmethod
    def match(facts: Tensor, vectors: Tensor, past: Histories) -> Tensor:
        vector = past.layout.take(vectors, past.edges.target)
        return torch.cat([facts * vector, (facts - vector).abs()], 1)

    def stream(self, facts: Tensor, q: Tensor, past: Histories) -> Stream:
        slots, projected = past.layout.take(facts, past.edges.source), self.from_fact(facts)[:, None]
        packed = pack(projected, past.layout, past.edges.source) if past.layout.size else projected[:0]
        return Stream(past, slots, self.by_query(self.match(slots, q, past)), packed)

    def gates(self, stream: Stream, memory: Tensor) -> Tensor:
        z = stream.by_query + self.by_memory(self.match(stream.facts, memory, stream.past))
        return group_softmax(self.score(z.tanh())[:, 0], stream.past.edges.target, len(memory), stream.past.layout)

    def context(self, stream: Stream, gates: Tensor) -> Tensor:
        """The last h of h_j = γ_j·candidate + (1 - γ_j)·h_(j-1): a GRU whose update gate is given, not learned."""
        layout, cell = stream.past.layout, self.from_state
        blank = gates.new_zeros(len(layout.lengths), cell.in_features)
        if not layout.size:
            return blank
        packing, kept = layout.packing, pack(1 - gates[:, None, None], layout)
        first = blank[None, : packing.sizes[0]]
        states = gru_scan(stream.projected, cell.weight[None], cell.bias[None], first, packing, update=kept)[0]
        filled = np.flatnonzero(layout.lengths)
        ends = packing.inverse[0][layout.tensor(layout.lengths.cumsum()[filled] - 1)]
        return blank.index_copy(0, layout.tensor(filled), states.index_select(0, ends))


class ADMN(Model):
    config: ADMNConfig
    card = Card(
        title="A-DMN",
        authors="Xing, Songlong and Mai, Sijie and Hu, Haifeng",
        paper="Adapted Dynamic Memory Network for Emotion Recognition in Conversation",
        venue="IEEE Transactions on Affective Computing",
        year=2022,
        reconstruction=True,
        departures=(
            "Only the abstract was at hand. The equations follow the dynamic memory network of Xiong et al. (2016), "
            "and every setting is ours.",
        ),
    )

    def __init__(self, config: ADMNConfig, schema: Schema) -> None:
        super().__init__(config, schema)
        d, count = config.hidden, len(schema.modalities)
        self.project = nn.ModuleDict({name: nn.Linear(inputs, d) for name, inputs in schema.modalities.items()})
        self.fuse = nn.Sequential()
        if count > 1:
            self.fuse.extend(
                [nn.Conv1d(count, FILTERS, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(FILTERS * d, d)]
            )
        self.global_gru, self.self_gru = Recurrent("gru", d, d), Recurrent("gru", d, d)
        self.episodes = nn.ModuleList([Episode(d), Episode(d)])
        self.updates = nn.ModuleList(nn.Linear(4 * d, d) for _ in range(config.passes))
        self.output = nn.Sequential(Dropout(config.dropout), nn.Linear(2 * d, schema.classes))

    def facts(self, x: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Over the whole dialogue, and over each speaker's own turns; the two directions are summed."""
        layout = batch.layout
        owner = layout.sequence * len(batch) + batch.speaker
        order = np.argsort(owner, kind="stable")
        own = self.self_gru(x, Layout(np.unique(owner, return_counts=True)[1], layout.device), order)
        both = self.global_gru(x, layout), layout.take(own, np.argsort(order))
        return torch.add(*both[0].chunk(2, 1)), torch.add(*both[1].chunk(2, 1))

    def forward(self, batch: Batch) -> Output:
        layout = batch.layout
        q = self.fuse(torch.stack([layer(batch.vectors[name]) for name, layer in self.project.items()], 1)).flatten(1)
        everyone = earlier_turns(layout, self.config.history)
        own = everyone.only(batch.speaker[everyone.source] == batch.speaker[everyone.target])
        streams = [
            (episode, episode.stream(facts, q, Histories.of(edges, layout)))
            for episode, facts, edges in zip(self.episodes, self.facts(q, batch), (everyone, own), strict=True)
            if isinstance(episode, Episode)
        ]
        memory = q
        for update in self.updates:
            gates = [episode.gates(stream, memory) for episode, stream in streams]
            contexts = [episode.context(stream, gate) for (episode, stream), gate in zip(streams, gates, strict=True)]
            memory = update(torch.cat([memory, *contexts, q], 1)).relu()
        embedding = torch.cat([memory, q], 1)
        return Output(self.output(embedding), embedding, attention=Attention(everyone, gates[0]))
