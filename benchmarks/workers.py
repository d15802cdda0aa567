"""How busy the workers are, what a second one gains, and whether one grows. All on the demo, whose runs are short."""

import contextlib
import time

import psutil

from benchmarks import commands

MODELS = "dergcn,gcal,bclstm,dialoguernn,cmn,admn,dialoguegcn,rgat,lrgcn,lmf"
TRIALS = 200


def sweep(workers: int) -> tuple[float, float]:
    """The time from the first run's start to the last one's end, and the share of it that workers spent in runs."""
    with commands.scratch() as folder:
        (folder / "one.yaml").write_text("threads: 1")
        options = f"--config one.yaml --trials 5 --seeds 1 --epochs 8 --concurrency {workers}"
        commands.timed(folder, f"harness.sweep --model {MODELS} {options}")
        done = commands.runs(folder)
    span = done[-1].finished - commands.began(done)
    return span, sum(run.curve.seconds for run in done) / span / workers


def memory() -> dict[int, float]:
    """The largest worker's megabytes, by the number of trials that have ended."""
    sizes = {}
    with commands.scratch() as folder:
        process = commands.launch(folder, f"harness.sweep --model dergcn --trials {TRIALS} --seeds 1 --epochs 1")
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, ValueError):
                children = psutil.Process(process.pid).children(recursive=True)
                largest = max(each.memory_info().rss for each in children if each.name().startswith("ray::Worker"))
                sizes[len(list(folder.glob("runs/*/*/trials/*.json")))] = largest / 2**20
            time.sleep(0.5)
        commands.finish(folder, process)
    return sizes


def main() -> None:
    (one, _), (two, busy) = sweep(1), sweep(2)
    print(f"Ten models: one worker {one:.0f} s, two {two:.0f} s, {one / two:.2f}x; the two are {busy:.0%} busy")
    sizes = memory()
    early, late = (max(size for count, size in sizes.items() if count < end) for end in (TRIALS // 5, TRIALS))
    print(f"A DER-GCN worker: {early:.0f} MB by trial {TRIALS // 5}, {late:.0f} MB by trial {TRIALS}")
