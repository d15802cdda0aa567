"""Training passes on one thread: seconds, the share of the matrix-product rate, and the ratio to a plain form."""

import time
from collections.abc import Callable

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import plain, shapes
from harness import registry
from harness.contract import Batch
from harness.data.dataset import Dataset
from harness.data.loader import Loader
from harness.training import device
from harness.training.loop import Run
from harness.training.optimiser import Optimiser
from harness.workflows.setup import Data, Setup, resolve

MODELS = ("dergcn", "gcal", "bclstm", "dialoguernn", "cmn", "admn", "dialoguegcn", "rgat", "lrgcn", "lmf", "cogmen")
SHARE = 0.25  # of an epoch's batches are timed

Step = Callable[[Batch], object]


def start(name: str, dataset: Dataset, **settings: object) -> Run:
    entry, data = registry.find(name), Data(dataset, dataset.info.encoders, None)
    job = Setup.of(entry, data, resolve(entry, data, settings, gpu=False)).job(seed=0, threads=1)
    return Run(job, Loader(dataset, job.features, device.setup(1, False)))


def ours(run: Run) -> Step:
    optimisers = [Optimiser(update, run.model.config) for update in run.model.train().stages()[-1].updates]

    def step(batch: Batch) -> None:
        output = run.model(batch)
        for optimiser in optimisers:
            optimiser.step(output, batch, 0, 1)

    return step


def stock(model: torch.nn.Module) -> Step:
    adam = torch.optim.Adam(model.parameters(), 1e-4)

    def step(batch: Batch) -> None:
        assert batch.targets is not None
        adam.zero_grad()
        torch.nn.functional.cross_entropy(model(batch), batch.targets.labels).backward()
        adam.step()

    return step


def batches(run: Run, share: float) -> tuple[list[Batch], float]:
    """Part of an epoch, and how many times larger the whole is."""
    whole = run.loader.training(run.model.unit, run.model.config.batch_size, np.random.default_rng(0))
    part = whole[: max(1, round(share * len(whole)))]
    return part, sum(map(len, whole)) / sum(map(len, part))


def epoch_seconds(run: Run, step: Step) -> float:
    step(batches(run, 0)[0][0])
    part, factor = batches(run, SHARE)
    started = time.perf_counter()
    for batch in part:
        step(batch)
    return factor * (time.perf_counter() - started)


def epoch_flops(run: Run, step: Step) -> float:
    def in_place(_: object, left: torch.Size, right: torch.Size, **__: object) -> int:
        return 2 * left.numel() * right[-1]

    part, factor = batches(run, 0.05)
    with FlopCounterMode(display=False, custom_mapping={torch.ops.aten.baddbmm_: in_place}) as counter:
        for batch in part:
            step(batch)
    return factor * counter.get_total_flops()


def peak_flops() -> float:
    square, times = torch.randn(1536, 1536), []
    for _ in range(4):
        started = time.perf_counter()
        square @ square
        times.append(time.perf_counter() - started)
    return 2 * len(square) ** 3 / min(times)


def cases(models: tuple[str, ...]) -> list[tuple[str, str, Dataset, dict[str, object]]]:
    meld, iemocap = (shapes.dialogues(shape, np.random.default_rng(0)) for shape in ("meld", "iemocap"))
    large = {"dialoguernn": {"state": 500, "emotion": 300}}
    found = [(name, "MELD", shapes.dataset(meld, 768), {}) for name in models]
    return found + [
        (name, "IEMOCAP", shapes.dataset(iemocap, 1380 if name == "cogmen" else 100, 6), large.get(name, {}))
        for name in models
        if name in (*plain.MODELS, *large)
    ]


def main() -> None:
    torch.set_num_threads(1)
    peak = peak_flops()
    print(f"A large matrix product reaches {peak / 1e9:.0f} GFLOP/s.")
    for name, shape, dataset, settings in cases(MODELS):
        run = start(name, dataset, **settings)
        step, schema = ours(run), run.loader.schema
        seconds = epoch_seconds(run, step)
        line = f"{name:12} {shape:8} {seconds:6.2f} s  {epoch_flops(run, step) / seconds / peak:4.0%} of that"
        if name in plain.MODELS:
            other = epoch_seconds(run, stock(plain.MODELS[name](schema.width, schema.classes, schema.speakers)))
            line += f"   plain form {other:6.2f} s, {other / seconds:.1f}x"
        print(line, flush=True)
