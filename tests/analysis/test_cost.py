"""Latency, peak memory and the search's cost mean what the table says."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from harness.training import footprint
from tests.analysis.models import SOURCE, write_model
from tests.commands import harness, in_process, read_rows, write_table

SWEEP = "sweep --dataset data.csv --epochs 1 --seeds 1"


@pytest.fixture(autouse=True)
def here(tmp_path, no_figures):
    with in_process(tmp_path):
        write_table("data.csv")
        write_model()
        yield


def run(row):
    return json.loads(Path(f"runs/data/{row}/seed-1/run.json").read_text())


def test_the_ledger_counts_what_lives_at_once_and_no_view():
    old = torch.zeros(1000)
    with footprint.Ledger() as ledger:
        old.add_(1).view(10, 100)
        for _ in range(5):
            kept = (old + 1).view(10, 100) * 2
    assert (ledger.live, ledger.peak) == (kept.nbytes, 3 * kept.nbytes)


def test_memory_is_the_models_own_whatever_ran_before():
    layers = "torch.nn.Sequential(torch.nn.Linear(schema.width, 4000), torch.nn.Linear(4000, schema.classes))"
    Path("wide.py").write_text(SOURCE.replace("torch.nn.Linear(schema.width, schema.classes)", layers))
    for row, file in {"before": "linear.py", "wide": "wide.py", "after": "linear.py"}.items():
        harness(f"{SWEEP} --trials 0 --model {file} --as {row}")
    wide = run("wide")
    assert run("before")["memory"] == run("after")["memory"] < wide["memory"] / 20
    weights = 4 * wide["curve"]["parameters"]
    assert 4 * weights < wide["memory"] < 15 * weights  # with gradients, two moments, and the activations
    assert read_rows("reports/data/tables/cost.csv")[1]["Memory"].endswith("MiB")


def test_latency_is_per_turn(monkeypatch):
    """On a clock that advances by 2 ms for each turn that the model reads."""
    monkeypatch.setattr(torch, "ticks", [], raising=False)
    monkeypatch.setattr(footprint, "time", SimpleNamespace(perf_counter=lambda: 0.002 * sum(torch.ticks)))
    Path("linear.py").write_text(SOURCE.replace("features = 0", "torch.ticks.append(len(batch)); features = 0"))
    harness(f"{SWEEP} --trials 0 --model linear.py")
    assert read_rows("reports/data/tables/cost.csv")[0]["Latency"] == "2.0 ms"


def test_confirmations_count_in_the_budget():
    harness(f"{SWEEP} --trials 3 --model linear.py --confirm 2 --no-prune")
    harness(f"{SWEEP} --trials 3 --model linear.py --as hasty --no-prune")
    assert len(read_rows("reports/data/confirmations.csv")) == 4
    assert [row["Confirmations"] for row in read_rows("reports/data/tables/cost.csv")] == ["4", "0"]
    said = Path("reports/data/results.md").read_text()
    assert "up to 4 confirmation runs" in said and "Had 3 random trials without pruning." in said
    assert "on 2 further seeds" in Path("reports/data/protocol.tex").read_text()
