"""Whose fault a failure is, and what the user sees of it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import api
from tests.commands import harness, read_rows, write_table

MODEL = """import errno, os, shutil, signal, sys
from pathlib import Path
from torch import nn
from harness.contract import Model, Output

def first_time(name):
    return not Path(name).exists() and Path(name).touch() is None

class Mine(Model):
    def __init__(self, config, schema):
        super().__init__(config, schema)
        self.output = nn.Linear(schema.width, schema.classes)

    def forward(self, batch):
        {}
        return Output(self.output(batch.features))
"""
SWEEP = "sweep --model mine.py --dataset data.csv --trials 4 --seeds 1 --epochs 2"


@pytest.fixture(autouse=True)
def table(here, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(here / "cache"))
    write_table("data.csv", 10)


def model_that(line):
    Path("mine.py").write_text(MODEL.format(line))


def states():
    return [trial["state"] for trial in read_rows("reports/data/trials.csv")]


def test_a_deleted_cache_is_made_again_and_costs_no_trial():
    model_that("first_time('once') and shutil.rmtree('cache')")
    harness(f"{SWEEP} --model mine.py,lmf --modalities text,audio --set lmf.text=4")
    model_that("first_time('again') and shutil.rmtree('cache')")
    harness(f"{SWEEP} --model mine.py,dergcn --name other --set width=8")  # DER-GCN reads other files
    assert states() == ["complete"] * 8
    assert {trial["state"] for trial in read_rows("reports/other/trials.csv")} == {"complete"}


def test_a_run_that_fails_for_an_outside_cause_is_never_counted():
    model_that("self.config.lr != 1e-3 and Path('lexicon.txt').read_text()")
    output = harness(SWEEP, status=1)
    assert "lexicon.txt" in output and "was not counted" in output and states() == ["complete"]
    Path("lexicon.txt").touch()
    harness(SWEEP)
    assert states() == ["complete"] * 4


def test_a_full_disk_stops_the_sweep_and_fails_no_run():
    model_that("if first_time('once'): raise OSError(errno.ENOSPC, 'No space left on device')")
    assert "the disk is full" in harness(SWEEP, status=1)
    harness(SWEEP)
    assert states() == ["complete"] * 4


def test_sys_exit_is_named_and_not_taken_for_a_lack_of_memory():
    model_that("sys.exit(3)")
    output = harness(SWEEP, status=1)
    assert "called sys.exit(3) (mine.py, line 15)" in output and "memory" not in output


def test_an_interruption_does_not_stop_later_sweeps_of_the_process():
    model_that("first_time('once') and os.kill(os.getpid(), signal.SIGINT)")
    assert "Interrupted" in harness(SWEEP, status=130)
    harness(SWEEP)
    assert states() == ["complete"] * 4


def test_a_first_run_that_was_interrupted_continues_from_its_snapshot(monkeypatch):
    monkeypatch.setattr("harness.training.loop.SNAPSHOT_SECONDS", 0)
    model_that("self.training and print(file=open('steps', 'a')); len(Path('steps').read_text()) == 2 and stop()")
    with Path("mine.py").open("a") as file:
        file.write("def stop():\n    first_time('once') and os.kill(os.getpid(), signal.SIGINT)\n")
    line = f"{SWEEP} --trials 0 --epochs 3 --set batch_size=32"
    harness(line, status=130)
    harness(line)
    # An epoch is one step, and only the second was begun twice. Two more steps measure the model's memory.
    assert len(Path("steps").read_text()) == 3 + 1 + 2


def test_under_local_an_exception_shows_its_own_traceback():
    model_that("batch.features @ batch.features")
    output = harness(SWEEP, status=1)
    assert output.count("Traceback") == 1 and f'File "{Path.cwd() / "mine.py"}", line 15, in forward' in output
    with pytest.raises(api.RunError) as raised:
        api.sweep("mine.py", "data.csv", trials=1, local=True, no_mlflow=True)
    assert "cannot be multiplied" in str(raised.value.__cause__)


def test_under_local_a_breakpoint_stops_in_the_users_file():
    model_that("breakpoint()")
    command = [sys.executable, "-m", "harness.sweep", *SWEEP.split()[1:], "--local", "--no-mlflow"]
    done = subprocess.run(
        command, input="p batch.features.shape[1]\nq\n", capture_output=True, text=True, env=os.environ
    )
    assert f"> {Path.cwd() / 'mine.py'}(" in done.stdout and "(Pdb) 52" in done.stdout
    assert done.returncode == 130 and not list(Path("runs").rglob("trials/*"))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["check mine.py", f"{SWEEP} --dry-run"])
@pytest.mark.parametrize("on_import", [False, True])
def test_leaving_the_debugger_is_an_interruption_wherever_it_stopped(command, on_import):
    Path("mine.py").write_text(MODEL.format("breakpoint()") + "breakpoint()\nwaiting = True\n" * on_import)
    done = subprocess.run(
        [sys.executable, "-m", "harness", *command.split()], input="q\ny\n", capture_output=True, text=True
    )
    assert done.returncode == 130 and done.stdout.count("(Pdb)") == 1
