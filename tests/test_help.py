"""What the trainer does for every model."""

import numpy as np
import pytest
import torch

from harness import registry
from harness.api.data import Data
from harness.api.setup import Setup, resolve
from harness.data.loader import Loader
from harness.ingest.assemble import assemble
from harness.ingest.readers import demo
from harness.specs import space
from harness.training.averaging import Average
from harness.training.evaluate import predict
from tests.helpers import CPU, train

WIDTHS = {"hidden", "width", "state", "text", "head_width", "filters", "emotion_width"}
OWN = """
import torch
from harness.contract import Config, Model, Output

class Settings(Config):
    {}

class Own(Model):
    config: Settings

    def __init__(self, config, schema):
        super().__init__(config, schema)
        self.output, self.zeros = torch.nn.Linear(schema.width, schema.classes), []

    def forward(self, batch):
        self.zeros.append((self.training, float((batch.features == 0).float().mean())))
        return Output(self.output(batch.features))
"""


@pytest.fixture
def data():
    return Data.of(assemble(demo.generate(40)), {}, None)


def own(tmp_path, data, declared="pass", written=None, amendment=None, **fixed):
    (tmp_path / "own.py").write_text(OWN.format(declared))
    if written:
        (tmp_path / "own.yaml").write_text(written)
    entry = registry.find(str(tmp_path / "own.py"))
    return Setup.of(entry, data, resolve(entry, data, fixed, gpu=False, amendments=[amendment]))


def zeros(run, training):
    return np.mean([share for mode, share in run.model.zeros if mode == training])


def test_a_users_model_gets_input_dropout_in_training_alone(tmp_path, data):
    run = train(own(tmp_path, data, input_dropout=0.3))
    assert zeros(run, True) == pytest.approx(0.3, abs=0.02) and zeros(run, False) == 0


def test_a_model_that_declares_input_dropout_keeps_its_value_and_is_not_given_it_twice(tmp_path, data):
    run = train(own(tmp_path, data, "input_dropout: float = 0.45"))
    assert run.model.config.input_dropout == 0.45 and zeros(run, True) == 0


def test_the_average_is_what_is_scored_and_kept_and_training_goes_on_without_it(tmp_path, data):
    plain, averaged = (train(own(tmp_path, data, weight_averaging=epochs, lr=0.1), 3) for epochs in (0, 2))
    assert [epoch.loss for epoch in plain.curve.epochs] == [epoch.loss for epoch in averaged.curve.epochs]
    assert plain.curve.epochs[-1].val_loss != averaged.curve.epochs[-1].val_loss
    loader = Loader(data.dataset, averaged.job.features, CPU)
    outputs = predict(averaged.model, loader, averaged.validation).probabilities
    _, best = averaged.curve.best(averaged.metric)
    assert loader.task.validation_loss(data.dataset.labels[averaged.validation], outputs) == best.val_loss


def test_the_average_forgets_its_start_and_damps_noise():
    weight, noise = torch.full((500,), 100.0, requires_grad=True), torch.Generator().manual_seed(0)
    average = Average([weight], 2)
    for step in range(1, 301):
        weight.data = 1 + torch.randn(500, generator=noise)
        average.update(step, 30)
    with average.in_place():
        assert weight.mean().item() == pytest.approx(1, abs=0.02) and weight.std() < 0.2
    assert weight.std() > 0.9


def test_a_small_dataset_gets_smaller_batches_unless_a_size_is_asked_for(tmp_path, data):
    assert len(data.dataset.dialogues("train", 0)) < 64
    asked = space.Space(defaults={"batch_size": 20})
    setups = own(tmp_path, data), own(tmp_path, data, batch_size=32), own(tmp_path, data, amendment=asked)
    assert [setup.space.defaults["batch_size"] for setup in setups] == [4, 32, 20]
    entry = registry.find("bclstm")
    sizes = [
        space.resolve(space.load([entry.space_file]), entry.config, {}, name="", family="", gpu=False, units=units)
        for units in (108, 1038)
    ]
    assert [each.defaults["batch_size"] for each in sizes] == [7, 32]


def test_a_users_ranges_add_to_the_shared_ones(tmp_path, data):
    written = """
    ranges: {lr: [0.1, 0.2], weight_decay: null, size: [1, 2]}
    ablations: {plain: {title: No input dropout, set: {input_dropout: 0}}}
    """
    ranges = own(tmp_path, data, "size: int = 1", written).space.ranges
    assert ranges == {"lr": [0.1, 0.2], "class_weighting": space.SHARED.ranges["class_weighting"], "size": [1, 2]}


@pytest.mark.parametrize("name", registry.builtin())
def test_spaces_are_equal_in_kind(name):
    entry = registry.find(name)
    written = space.resolve(space.load([entry.space_file]), entry.config, {}, name=name, family="", gpu=False)
    if entry.model.pretrained(entry.config.model_validate(written.defaults)):
        assert "lr" in written.ranges  # an encoder has its width, and needs lower rates
        return
    shared = dict(space.SHARED.ranges)
    if {"balance_power", "sampling_power"} & set(written.ranges):
        del shared["class_weighting"]
    if name != "linear":
        shared["dropout"] = space.Span(low=0.1, high=0.6)
        assert WIDTHS & set(written.ranges)
    assert {key: written.ranges.get(key) for key in shared} == shared
