"""Does time grow no faster than the job? Tables of MELD's size and ten times it, and dialogues of 1,000 turns."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import epochs, shapes
from harness.ingest.locate import open_dataset

ROWS, FEATURES = 13_708, 100


def read_table(rows: int) -> float:
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(rows, FEATURES)).round(4), [f"audio_{k}" for k in range(FEATURES)])
    index = pl.int_range(rows)
    table = table.with_columns(
        dialogue=index // 10, speaker=index % 3, label=index % 7, text=pl.format("turn {}", index)
    )
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(path := Path(folder, "table.csv"))
        started = time.perf_counter()
        open_dataset(str(path))
        return time.perf_counter() - started


def main() -> None:
    read_table(100)
    usual, large = read_table(ROWS), read_table(10 * ROWS)
    print(
        f"A table with {FEATURES} feature columns: {usual:.1f} s for {ROWS:,} rows, {large:.1f} s for ten times as many"
    )
    random = np.random.default_rng(0)
    short, long = (shapes.dataset(list(random.integers(2, size=(2000 // n, n))), 100) for n in (50, 1000))
    for name in epochs.MODELS:
        runs = [epochs.start(name, dataset) for dataset in (short, long)]
        usual, large = (epochs.epoch_seconds(run, epochs.ours(run)) for run in runs)
        print(f"{name:12} 2,000 turns in dialogues of 50: {usual:5.2f} s; of 1,000: {large:5.2f} s", flush=True)
