"""A-DMN: an episodic memory over inter-speaker and self facts. A reconstruction from the paper's abstract."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harness.contract import Attention, Batch, Card, Config, Count, Layout, Model, Output, Rate, Schema
from harness.layers.basic import Dropout
from harness.layers.graph import group_softmax
from harness.layers.history import Histories, earlier_turns
from harness.layers.recurrent import Recurrent, last, pack, unpack
from harness.layers.scan import gru_scan

FILTERS = 8


class ADMNConfig(Config):
    hidden: Count
    history: Count  # K
    passes: Count
    dropout: Rate


class Episode(nn.Module):
    """One stream's context: gates from the facts' match to query and memory, then an attention GRU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # W z + b, as the half that is the same in every pass and the half that follows the memory.
        self.by_query, self.by_memory = nn.Linear(2 * width, width), nn.Linear(2 * width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)
        self.from_fact, self.from_state = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width)  # reset, candidate

    @staticmethod
    def match(facts: Tensor, vector: Tensor) -> Tensor:
        return torch.cat([facts * vector, (facts - vector).abs()], 1)

    def gates(self, fixed: Tensor, facts: Tensor, memory: Tensor, past: Histories) -> Tensor:
        target, layout = past.edges.target, past.layout
        scores = self.score((fixed + self.by_memory(self.match(facts, layout.take(memory, target)))).tanh())[:, 0]
        return group_softmax(scores, target, len(memory), layout)

    def context(self, projected: Tensor, gates: Tensor, layout: Layout) -> Tensor:
        """The last h of h_j = γ_j·candidate + (1 - γ_j)·h_(j-1): a GRU whose update gate is given, not learned."""
        width = self.from_state.in_features
        states = projected.new_zeros(0, width)
        if layout.size:
            reset, candidate = projected.chunk(2, 1)
            update = -gates.logit(1e-6)[:, None].expand_as(reset)
            inputs = pack(torch.cat([reset, update, candidate], 1)[:, None], layout)
            weight = F.pad(self.from_state.weight.view(2, width, width), (0, 0, 0, width)).flatten(0, 1)[: 3 * width]
            bias = F.pad(self.from_state.bias.view(2, width), (0, width)).flatten()[: 3 * width]
            first = states.new_zeros(1, layout.packing.sizes[0], width)
            states = unpack(gru_scan(inputs, weight[None], bias[None], first, layout.packing), layout)
        return last(states, layout)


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
        streams = []
        for episode, facts, edges in zip(self.episodes, self.facts(q, batch), (everyone, own), strict=True):
            assert isinstance(episode, Episode)
            slots = layout.take(facts, edges.source)
            fixed = episode.by_query(episode.match(slots, layout.take(q, edges.target)))
            streams.append(
                (
                    episode,
                    slots,
                    fixed,
                    layout.take(episode.from_fact(facts), edges.source),
                    Histories.of(edges, layout),
                )
            )

        memory = q
        for update in self.updates:
            gates, contexts = [], []
            for episode, slots, fixed, projected, past in streams:
                gates.append(episode.gates(fixed, slots, memory, past))
                contexts.append(episode.context(projected, gates[-1], past.layout))
            memory = update(torch.cat([memory, *contexts, q], 1)).relu()
        embedding = torch.cat([memory, q], 1)
        return Output(self.output(embedding), embedding, attention=Attention(everyone, gates[0]))
