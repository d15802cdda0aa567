"""Does time grow no faster than the job? MELD's size, ten times it, and dialogues of 1,000 turns."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import commands, epochs, shapes

ROWS, FEATURES = 13_708, 100
SIZES = {"usual": (ROWS, 10), "ten times": (10 * ROWS, 10), "1,000 turns": (ROWS, 1000)}
COMMANDS = (
    "prepare data.csv",
    "sweep --model dergcn --dataset data.csv --trials 0 --seeds 2 --epochs 1",
    "predict data data.csv",
    "ablate data --only no-mit",
    "report data",
)
MODELS = ("dergcn", "gcal", "bclstm", "dialoguernn", "cmn", "admn", "dialoguegcn", "rgat", "lrgcn", "cogmen")


def write_table(path: Path, rows: int, turns: int) -> None:
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(rows, FEATURES)).round(4), [f"audio_{k}" for k in range(FEATURES)])
    index = pl.int_range(rows)
    table.with_columns(dialogue=index // turns, speaker=index % 3, label=index % 7).write_csv(path)


def main() -> None:
    for title, size in SIZES.items():
        with commands.scratch() as folder:
            write_table(folder / "data.csv", *size)
            times = (f"{line.split()[0]} {commands.timed(folder, f'harness.{line}'):.1f} s" for line in COMMANDS)
            print(f"{title:12}", *times, sep="   ", flush=True)
    random = np.random.default_rng(0)
    short, long = (shapes.dataset(list(random.integers(2, size=(2000 // n, n))), 100) for n in (50, 1000))
    for name in MODELS:
        runs = [epochs.start(name, dataset) for dataset in (short, long)]
        usual, large = (epochs.epoch_seconds(run, epochs.ours(run))[0] for run in runs)
        print(f"{name:12} 2,000 turns in dialogues of 50: {usual:5.2f} s; of 1,000: {large:5.2f} s", flush=True)
