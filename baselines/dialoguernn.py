"""DialogueRNN: global, party and emotion GRUs, in both directions, with attention over the emotions."""

import torch
from torch import Tensor, nn

from harness.contract import Batch, Card, Config, Count, Model, Output, Rate, Schema
from harness.layers.attention import MatchingAttention
from harness.layers.basic import Dropout, classifier, dropout_mask
from harness.layers.recurrent import unpack
from harness.layers.scan import gru_scan
from harness.layers.stepwise import History, StepLinear, gru_cell


class DialogueRNNConfig(Config):
    state: Count  # of the global and party GRUs
    emotion: Count
    dropout: Rate
    recurrent_dropout: Rate
    listener: bool = False  # listeners update their states too


class Cells(nn.Module):
    """The weights of a GRU cell in each direction, whose input is the utterance, a state, or both joined."""

    def __init__(self, utterance: int, state: int, hidden: int) -> None:
        super().__init__()

        def weight(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(2, *shape, 3 * hidden).uniform_(-(hidden**-0.5), hidden**-0.5))

        self.utterance = weight(utterance) if utterance else None
        self.state, self.hidden, self.input_bias, self.hidden_bias = weight(state), weight(hidden), weight(1), weight(1)

    def stepped(self, u: Tensor, sizes: list[int]) -> tuple[StepLinear, StepLinear]:
        """The input and hidden projections. The utterance's part is taken out of the loop."""
        assert self.utterance is not None
        known = torch.baddbmm(self.input_bias, u, self.utterance)
        return StepLinear(self.state, known, sizes), StepLinear(self.hidden, self.hidden_bias.expand_as(known), sizes)


class DialogueRNN(Model):
    config: DialogueRNNConfig
    card = Card(
        title="DialogueRNN",
        authors="Majumder, Navonil and Poria, Soujanya and Hazarika, Devamanyu and Mihalcea, Rada "
        "and Gelbukh, Alexander and Cambria, Erik",
        paper="DialogueRNN: An Attentive RNN for Emotion Detection in Conversations",
        venue="AAAI",
        year=2019,
        departures=("The optional listener update reads the utterance, as released, and not the listener's face.",),
    )

    def __init__(self, config: DialogueRNNConfig, schema: Schema) -> None:
        super().__init__(config, schema)
        inputs, state, emotion = schema.width, config.state, config.emotion
        self.global_cell, self.party_cell = Cells(inputs, state, state), Cells(inputs, state, state)
        self.listener_cell = Cells(inputs, state, state) if config.listener else None
        self.emotion_cell = Cells(0, state, emotion)
        self.query = nn.Parameter(torch.empty(2, inputs, state).uniform_(-(inputs**-0.5), inputs**-0.5))
        self.dropout = Dropout(min(config.dropout + 0.15, 0.95))
        self.attention = MatchingAttention(2 * emotion, tanh=False)
        self.classifier = classifier(2 * emotion, 2 * emotion, schema.classes, config.dropout)

    def mask(self, like: Tensor) -> Tensor | None:
        rate = self.config.recurrent_dropout
        return dropout_mask(like, rate) if self.training and rate else None

    def drop(self, x: Tensor) -> Tensor:
        mask = self.mask(x)
        return x if mask is None else x * mask

    def speaker_states(self, batch: Batch) -> Tensor:
        """q of each turn's speaker just after the turn: [direction, slot, state]."""
        packing = batch.layout.packing
        sizes, width = packing.sizes, self.config.state
        u = batch.features[packing.order]
        speakers = batch.tensor(batch.speaker)[packing.order][..., None, None].expand(-1, -1, 1, width).split(sizes, 1)
        queries = (u @ self.query).split(sizes, 1)
        global_input, global_hidden = self.global_cell.stepped(u, sizes)
        party_input, party_hidden = self.party_cell.stepped(u, sizes)
        listener_input = self.listener_cell and self.listener_cell.stepped(u, sizes)[0]

        g = u.new_zeros(2, sizes[0], width)
        parties = u.new_zeros(2, sizes[0], int(batch.speaker.max()) + 1, width)
        history, states = History(g, len(sizes)), []
        for t, (size, speaker) in enumerate(zip(sizes, speakers, strict=True)):
            if size < g.shape[1]:  # some dialogues have ended
                g, parties = g[:, :size], parties[:, :size]
            q = parties.gather(2, speaker)[:, :, 0]
            context = history.attend(g, queries[t]) if t else g  # of strictly earlier global states; 0 at first
            g = self.drop(gru_cell(global_input(q), global_hidden(g), g))
            q = self.drop(gru_cell(party_input(context), party_hidden(q), q))
            if self.listener_cell and listener_input:
                hidden = torch.baddbmm(self.listener_cell.hidden_bias, parties.flatten(1, 2), self.listener_cell.hidden)
                hidden = hidden.unflatten(1, (size, -1))
                parties = self.drop(gru_cell(listener_input(q)[:, :, None].expand_as(hidden), hidden, parties))
            parties = parties.scatter(2, speaker, q[:, :, None])
            states.append(q)
        return torch.cat(states, 1)

    def emotions(self, batch: Batch) -> Tensor:
        """[N, 2·emotion]. Nothing in the loop reads the emotion GRU, so it runs afterwards, as one scan."""
        cell, packing = self.emotion_cell, batch.layout.packing
        inputs = torch.baddbmm(cell.input_bias, self.speaker_states(batch), cell.state)
        first = inputs.new_zeros(2, packing.sizes[0], self.config.emotion)
        mask = self.mask(inputs[..., : self.config.emotion])
        return unpack(gru_scan(inputs, cell.hidden.mT, cell.hidden_bias[:, 0], first, packing, mask), batch.layout)

    def forward(self, batch: Batch) -> Output:
        e, attention = self.attention(self.dropout(self.emotions(batch)), batch.layout)
        return Output(self.classifier(e), e, attention=attention)
