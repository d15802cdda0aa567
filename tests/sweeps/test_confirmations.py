"""The best trials are run again before one of them is chosen."""

import json
from pathlib import Path

import polars as pl
import pytest

from harness import api
from harness.execution.executors import Local
from harness.study.folder import Study
from tests.commands import harness, read_rows, write_table
from tests.sweeps.test_pool import interleaved

SWEEP = "sweep --model linear --dataset data.csv --epochs 3 --seeds 2 --confirm 2"
LUCKY = """
import torch
from harness.contract import Config, Model, Output

class Settings(Config):
    gamble: bool = False

class Lucky(Model):
    config: Settings

    def __init__(self, config, schema):
        super().__init__(config, schema)
        self.output = torch.nn.Linear(schema.width, schema.classes)
        self.seed = torch.initial_seed()
        torch.nn.init.zeros_(self.output.weight)

    def forward(self, batch):
        first = LUCKY.setdefault("seed", self.seed) == self.seed
        shown = (1 if first else 0) if self.config.gamble else torch.arange(self.schema.width) % 3 == 0
        return Output(self.output(batch.features * shown))

LUCKY = {}
"""


@pytest.fixture(autouse=True)
def table(here):
    write_table(here / "data.csv")


def test_a_trial_that_is_best_on_its_own_seed_alone_does_not_win():
    Path("lucky.py").write_text(LUCKY)
    fixed = "{lr: null, weight_decay: null, class_weighting: null, input_dropout: null, gamble: [false, true]}"
    Path("lucky.yaml").write_text(f"defaults: {{lr: 0.05}}\nranges: {fixed}")
    said = harness("sweep --model lucky.py --dataset data.csv --epochs 5 --seeds 2 --trials 2 --confirm 2 --no-test")
    assert said.count("lucky: the winner is trial 0, the defaults") == 1
    row = Study.find("data").choose("lucky")
    assert row.best_trial(0).config["gamble"] and not row.winner(0).config["gamble"]
    assert not json.loads(Path("runs/data/lucky/seed-1/run.json").read_text())["config"]["gamble"]


def test_confirmations_have_seeds_of_their_own_and_depend_on_neither_timing_nor_steps(monkeypatch):
    harness(f"{SWEEP} --trials 8")
    trials, again = (pl.read_csv(f"reports/data/{name}.csv") for name in ("trials", "confirmations"))
    best = trials.filter(pl.col("trial") > 0, state="complete").top_k(2, by="val_score")["trial"]
    assert len(trials) == 8 and sorted(again["trial"]) == sorted(2 * [0, *best])
    assert len(set(again["seed"]) - {0, 1, 2}) == 2

    monkeypatch.setattr(Local, "run", interleaved(0))
    harness(f"{SWEEP} --trials 8 --name other")
    first, second = (read_rows(f"reports/{name}/confirmations.csv", ["seconds"]) for name in ("data", "other"))
    assert first == second

    lost = next(Path("runs/data/linear/confirmations").glob("0-*.json"))
    lost.unlink()
    assert Study.find("data").choose("linear").winner(0) is None
    assert "confirmation of trial 0" in harness(f"{SWEEP} --trials 8")
    assert read_rows("reports/data/confirmations.csv", ["seconds"]) == first


def test_a_longer_search_keeps_the_confirmations_that_it_has():
    harness(f"{SWEEP} --trials 2 --no-test")
    before = Study.find("data").choose("linear").confirmations(0)
    harness(f"{SWEEP} --trials 7 --no-test")
    row = Study.find("data").choose("linear")
    assert len(before) == 4 and all(run in row.confirmations(0) for run in before)
    assert len(row.finalists(0)) == 3 and row.is_finished()


def test_a_dry_run_counts_the_confirmations_that_an_extension_runs():
    asked = {"model": "linear", "dataset": "data.csv", "epochs": 1, "seeds": 1, "local": True, "no_mlflow": True}
    done = 0
    for budget in ({"trials": 1, "confirm": 1}, {"trials": 2}, {"trials": 1, "confirm": 3}, {"trials": 2}):
        foreseen = api.sweep(dry_run=True, **asked, **budget)["confirmations"].item()
        api.sweep(**asked, **budget)
        done, before = api.status("data")["confirmations"].item(), done
        assert foreseen == done - before
    assert done == 6


def test_a_row_says_what_it_keeps_and_how_it_differs():
    assert "keeps the" not in harness(f"{SWEEP} --trials 2")
    said = " ".join(harness(f"{SWEEP} --trials 1 --confirm 0").split())
    assert "linear keeps the --trials 2 --confirm 2 that it has" in said
    assert "patience = 8 (now 3)" in " ".join(harness(f"{SWEEP} --trials 2 --set patience=3", status=2).split())


def test_the_protocol_accounts_for_every_confirmation_and_for_averaging():
    Path("rates.yaml").write_text("defaults: {lr: 1.0e-5}\nranges: {lr: {low: 1.0e-5, high: 0.01, log: true}}")
    for trials in (2, 6):
        harness(f"{SWEEP} --trials {trials} --space rates.yaml --seed 1")
    assert len(read_rows("reports/data/confirmations.csv")) == 6
    said = Path("reports/data/protocol.tex").read_text()
    assert "up to 4 confirmation runs" in said and "2 more confirmation runs" in said
    assert "Every model used a moving average" in said
    harness(f"{SWEEP} --trials 0 --set weight_averaging=0 --as raw")
    assert "Linear used a moving average" in Path("reports/data/protocol.tex").read_text()
