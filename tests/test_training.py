import json
import subprocess
import sys

import pytest
import torch

from harness.contract import Config, Model, Schema, Update
from harness.ingest.assemble import assemble
from harness.ingest.readers import demo
from harness.training import loop
from harness.training.optimiser import Optimiser
from tests.helpers import small_setup, start, train


@pytest.fixture
def dataset():
    return assemble(demo.generate(20))


@pytest.mark.parametrize(("name", "stop"), [("dergcn", 2), ("gcal", 2), ("mulmgat", 1), ("mulmgat", 2), ("mulmgat", 3)])
def test_a_run_continues_from_its_snapshot_as_if_unbroken(name, stop, dataset, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SNAPSHOT_SECONDS", 0)
    setup, snapshot = small_setup(name, dataset, tiny_encoder), tmp_path / "snapshot"
    broken = start(setup, 4, snapshot=snapshot)
    first = [epoch for epoch, _ in zip(broken.epochs(), range(stop - 1), strict=False)]
    resumed, whole = start(setup, 4, snapshot=snapshot), train(setup, 4)
    epochs = list(resumed.epochs())
    assert epochs[: stop - 1] == first  # the very same epochs, down to their timings
    assert [epoch.val_loss for epoch in epochs] == [epoch.val_loss for epoch in whole.curve.epochs]
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)
    assert next(start(setup, 4, seed=9, snapshot=snapshot).epochs()).loss != epochs[0].loss


def test_a_run_stops_when_neither_score_nor_loss_improves(dataset, tiny_encoder):
    epochs = train(small_setup("bclstm", dataset, tiny_encoder, lr=0.05, patience=2), 60).curve.epochs
    scores, losses = [epoch.val_score for epoch in epochs], [epoch.val_loss for epoch in epochs]
    assert len(epochs) - 1 - max(scores.index(max(scores)), losses.index(min(losses))) == 2


def test_divergence_is_an_error(dataset, tiny_encoder):
    with pytest.raises(loop.DivergedError):
        train(small_setup("lmf", dataset, tiny_encoder, lr=1e30), 3)


def test_class_weights_follow_the_training_counts():
    schema = Schema(task="single", classes=4, class_shares=[0.09, 0.9, 0.01, 0], shapes={})
    weights = Model(Config(class_weighting=1), schema).class_weights
    assert (weights / weights[1]).tolist() == pytest.approx([10, 1, 90, 0])


def test_the_rate_falls_tenfold_on_a_plateau():
    optimiser = Optimiser(Update(None, [torch.nn.Parameter(torch.zeros(1))], plateau=2), Config())
    factors = [optimiser.begin_epoch(losses) or optimiser.factor for losses in ([3, 2, 2], [3, 2, 2, 4])]
    assert factors == [1, 0.1]


def test_training_a_prepared_dataset_needs_neither_ray_optuna_mlflow_nor_polars(dataset):
    script = (
        "import runpy, sys; sys.modules.update(dict.fromkeys(['ray', 'optuna', 'mlflow', 'polars']));"
        "runpy.run_module('harness.train', run_name='__main__')"
    )
    options = ["--model", "DER-GCN", "--dataset", dataset.folder, "--epochs", "2", "--json"]
    done = subprocess.run([sys.executable, "-c", script, *options], capture_output=True, text=True, check=True)
    result = json.loads(done.stdout.splitlines()[-1])
    assert len(result["epoch_seconds"]) == 2 and result["epoch"] in (1, 2)
    assert 0 < result["val_score"] < 1 < result["parameters"] and result["synthetic"]
