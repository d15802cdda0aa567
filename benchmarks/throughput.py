"""Runs per hour on data of MELD's shape, one at a time and with one on each core. They share a GPU if there is one."""

from pathlib import Path

import numpy as np

from benchmarks import commands, shapes
from harness.support import allocation
from harness.training import device

TRIALS_PER_WORKER = 3
MOST_PER_GPU = 16


def per_hour(dataset: Path, workers: int, gpus: int) -> float:
    """From the first run's start to the last one's end, so without the start of Ray."""
    with commands.scratch() as folder:
        (folder / "one.yaml").write_text("threads: 1")
        budget = f"--trials {TRIALS_PER_WORKER * workers} --confirm 0 --seeds {workers} --epochs 8 --no-prune"
        placement = f"--config one.yaml --concurrency {workers} --gpus-per-trial {1 / MOST_PER_GPU if gpus else 0}"
        sweep = f"harness.sweep --model dergcn --dataset {dataset} --no-test --no-mlflow"
        commands.timed(folder, f"{sweep} {budget} {placement}")
        done = commands.runs(folder)
    return 3600 * len(done) / (done[-1].finished - commands.began(done))


def main() -> None:
    gpus = device.usable_gpus()
    most = min(allocation.cpus(), gpus * MOST_PER_GPU) if gpus else allocation.cpus()
    dataset = shapes.dataset(shapes.dialogues("meld", np.random.default_rng(0)), 768).folder
    one, many = per_hour(dataset, 1, gpus), per_hour(dataset, most, gpus)
    where = f"{gpus} GPU(s)" if gpus else "the CPU"
    print(f"DER-GCN on {where}: {one:.0f} runs an hour alone, {many:.0f} with {most} at once, {many / one:.1f}x")
