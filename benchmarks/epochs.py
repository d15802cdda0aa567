"""Training passes on one thread: seconds, the share of the matrix-product rate, and the ratio to plain forms."""

import gc
import time
import timeit
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import padded, shapes, stock
from harness import registry
from harness.api.data import Data
from harness.api.setup import Setup, resolve
from harness.contract import Batch
from harness.data.dataset import Dataset
from harness.data.loader import Loader
from harness.training import device
from harness.training.loop import Run
from harness.training.optimiser import Optimiser

SECONDS = 0.7  # of our own steps are timed at once, in whole batches
ROUNDS = 2  # the forms take turns, and each one's best round counts

Step = Callable[[Batch], object]


class Case(NamedTuple):
    model: str
    shape: str
    dataset: Dataset
    settings: dict[str, object]


def start(name: str, dataset: Dataset, **settings: object) -> Run:
    entry, data = registry.find(name), Data(dataset, dataset.info.encoders, None)
    job = Setup.of(entry, data, resolve(entry, data, settings, gpu=False)).job(seed=0, threads=1)
    return Run(job, Loader(dataset, job.features, device.setup(1, False)))


def ours(run: Run, *, plain: bool = False) -> Step:
    optimisers = [Optimiser(update, run.model.config) for update in run.model.train().stages()[-1].updates]
    for group in (group for optimiser in optimisers for group in optimiser.adam.param_groups):
        group["fused"] = not plain

    def step(batch: Batch) -> None:
        with stock.layers(run.model) if plain else nullcontext():
            output = run.model(batch)
        for optimiser in optimisers:
            optimiser.step(output, batch, 0, 1)

    return step


def by_adam(model: torch.nn.Module, forward: Callable[[Batch], torch.Tensor] | None = None) -> Step:
    adam = torch.optim.Adam(model.parameters(), 1e-4)

    def step(batch: Batch) -> None:
        assert batch.targets is not None
        adam.zero_grad()
        torch.nn.functional.cross_entropy((forward or model)(batch), batch.targets.labels).backward()
        adam.step()

    return step


def batches(run: Run) -> list[Batch]:
    return run.loader.training(run.model.unit, run.model.config.batch_size, np.random.default_rng(0))


def epoch_seconds(run: Run, *steps: Step) -> list[float]:
    """Each form is timed on the same part of an epoch, which is then scaled up by its turns."""

    def timed(step: Step, part: list[Batch]) -> float:
        started = time.perf_counter()
        for batch in part:
            step(batch)
        return time.perf_counter() - started

    whole = batches(run)
    for step in steps:
        step(whole[-1])
    gc.freeze()  # as a worker does
    count = max(1, round(SECONDS / timed(steps[0], whole[:1])))
    rounds = [[timed(step, batches(run)[:count]) for step in steps] for _ in range(ROUNDS)]
    return (np.min(rounds, 0) * sum(map(len, whole)) / sum(map(len, whole[:count]))).tolist()


def epoch_flops(run: Run, step: Step) -> float:
    def in_place(_: object, left: torch.Size, right: torch.Size, **__: object) -> int:
        return 2 * left.numel() * right[-1]

    def lstm(passes: int) -> Callable[..., int]:
        return lambda x, w_input, w_hidden, *_, **__: 2 * passes * x[0] * x[1] * (w_input.numel() + w_hidden.numel())

    aten, whole = torch.ops.aten, batches(run)
    part = whole[: max(1, min(3, len(whole) // 10))]
    uncounted: Any = {aten.baddbmm_: in_place, aten.mkldnn_rnn_layer: lstm(1), aten.mkldnn_rnn_layer_backward: lstm(2)}
    uncounted[torch.ops.mkldnn._linear_pointwise] = lambda x, weight, *_, **__: 2 * x.numel() * weight[0]
    with FlopCounterMode(display=False, custom_mapping=uncounted) as counter:
        for batch in part:
            step(batch)
    return counter.get_total_flops() * sum(map(len, whole)) / sum(map(len, part))


def peak_flops() -> float:
    """Of a large float32 product, by the faster of torch's two libraries."""
    square = torch.randn(1536, 1536)
    routes = [partial(torch.mm, square, square)]
    if torch.backends.mkldnn.is_available():
        routes.append(partial(torch.ops.mkldnn._linear_pointwise, square, square, None, "none", [], ""))
    return 2 * len(square) ** 3 / min(min(timeit.repeat(route, number=1)) for route in routes)


def cases(models: Iterable[str]) -> list[Case]:
    meld, iemocap = (shapes.dialogues(shape, np.random.default_rng(0)) for shape in ("meld", "iemocap"))
    large: dict[str, dict[str, object]] = {"dialoguernn": {"state": 500, "emotion": 300}}
    as_padded: dict[str, dict[str, object]] = {"dialoguegcn": {"form": "release"}}  # so that like meets like
    usual = shapes.dataset(meld, 768)
    found = [Case(name, "MELD", usual, as_padded.get(name, {})) for name in models]
    for name in models:
        if name in (*padded.MODELS, *large):
            dataset = shapes.dataset(iemocap, 1380 if name == "cogmen" else 100, 6)
            found.append(Case(name, "IEMOCAP", dataset, (as_padded | large).get(name, {})))
    return found


def main(models: Iterable[str] = ()) -> None:
    torch.set_num_threads(1)
    peak = peak_flops()
    print(f"A large float32 product reaches {peak / 1e9:.0f} GFLOP/s.")
    for name, shape, dataset, settings in cases(list(models or registry.builtin())):
        run = start(name, dataset, **settings)
        forms, schema = {"ours": ours(run), "stock layers": ours(run, plain=True)}, run.loader.schema
        if name in padded.MODELS:
            forms["padded form"] = by_adam(padded.MODELS[name](schema.width, schema.classes, schema.speakers))
        seconds, *others = epoch_seconds(run, *forms.values())
        share = epoch_flops(run, forms.pop("ours")) / seconds / peak
        ratios = (f"{title} {other / seconds:.1f}x" for title, other in zip(forms, others, strict=True))
        print(f"{name:12} {shape:8} {seconds:6.2f} s  {share:4.0%} of that", *ratios, sep="   ", flush=True)
