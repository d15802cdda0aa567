"""Carry out one run, an epoch at a time."""

import copy
import functools
import os
import socket
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from harness import registry
from harness.contract import Model
from harness.data.dataset import Dataset
from harness.data.loader import Loader
from harness.execution.steps import Cause, Step
from harness.protocol.runs import Ablated, Final, LateTest, Order, Seeded
from harness.registry import reads
from harness.study import predictions
from harness.study.records import Outcome
from harness.support.errors import RunError, UnsupportedError, UserError, stop_if_debugger_quit
from harness.support.files import is_disk_full, write_bytes, write_json
from harness.training import checkpoint, device, footprint
from harness.training.evaluate import predict
from harness.training.loop import Run

PROBED_TURNS = 16  # on which a user's model is compared with its checkpoint
# Only torch's own allocator raises OutOfMemoryError. Making a context or a handle fails with these words instead.
GPU_MEMORY_WORDS = ("CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "CUDNN_STATUS_ALLOC_FAILED")


@functools.lru_cache(maxsize=3)
def cached_loader(dataset: Path, features: tuple[tuple[str, Path], ...], where: torch.device, fold: int) -> Loader:
    return Loader(Dataset(dataset), dict(features), where, fold)


def steps(order: Order, gpus: list[str], on_error: Callable[[BaseException], None] | None = None) -> Iterator[Step]:
    job = order.job
    outcome = Outcome(state="pruned", host=os.environ.get("SLURMD_NODENAME") or socket.gethostname(), gpus=gpus)
    cause = None
    try:
        if gpus and not torch.cuda.is_available():
            raise UserError(
                f"torch cannot use the GPU of {outcome.host}. Check its driver, or give --gpus-per-trial 0."
            )
        where = device.setup(job.threads, bool(gpus))
        outcome.device = torch.cuda.get_device_name() if gpus else "cpu"
        loader = cached_loader(job.dataset, tuple(job.features.items()), where, job.fold)
        if isinstance(order, LateTest):
            if not order.trained.reloads:
                raise RunError(f"The model {checkpoint.FORGETS}")
            outcome = Outcome(**order.trained.model_dump())
            model = checkpoint.load(order.folder, registry.find(job.model), where)
        else:
            run = Run(job, loader, order.snapshot)
            for _ in run.epochs():
                outcome.curve = run.curve
                if best := run.curve.best(job.objective.metric):
                    outcome.epoch, epoch = best
                    outcome.val_score, outcome.threshold = epoch.val_score, epoch.threshold
                if order.is_pruned(run.curve):
                    yield Step(outcome, True)
                    return
                yield Step(outcome)
            model = run.model
        if isinstance(order, Seeded):
            _store(order, model, loader, outcome)
        if isinstance(order, Final) and not isinstance(order, LateTest):
            _measure(order, model, loader, outcome)
        if not (entry := registry.find(job.model)).is_builtin:
            outcome.files = reads.so_far(entry.path.parent)
        outcome.state = "complete"
    except (Exception, SystemExit) as error:  # whatever a model raises is that run's result, not the end of the sweep
        stop_if_debugger_quit(error)
        outcome.state, outcome.val_score, outcome.epoch, outcome.test = "failed", None, None, None
        outcome.error, cause = describe(error), _cause(error)
        if on_error:
            on_error(error)
    yield Step(outcome, True, cause)


def _cause(error: BaseException) -> Cause:
    if is_disk_full(error):
        return Cause.DISK_FULL
    if isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in GPU_MEMORY_WORDS):
        return Cause.GPU_MEMORY
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
        return Cause.MEMORY
    outside = isinstance(error, OSError | UserError) and not isinstance(error, RunError | UnsupportedError)
    return Cause.OUTSIDE if outside else Cause.OWN


def describe(error: BaseException) -> str:
    if isinstance(error, UserError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frame = ([frame for frame in frames if "site-packages" not in frame.filename] or frames)[-1]
    said = (
        f"It called sys.exit({error.code!r})" if isinstance(error, SystemExit) else f"{type(error).__name__}: {error}"
    )
    return f"{said} ({Path(frame.filename).name}, line {frame.lineno})"


def _store(order: Seeded, model: Model, loader: Loader, outcome: Outcome) -> None:
    """The only place where the test split is read."""
    job, folder, dataset = order.job, order.folder, copy.copy(loader.dataset)
    dataset.info = dataset.info.model_copy(update={"classes": order.classes})
    if isinstance(order, Final) and not isinstance(order, LateTest):
        checkpoint.save(folder, model, loader.fitted)
        if not (entry := registry.find(job.model)).is_builtin:
            both, turns = (
                (model, checkpoint.load(folder, entry, loader.device)),
                loader.scored_rows("val")[:PROBED_TURNS],
            )
            first, second = (predict(each, loader, turns).probabilities for each in both)
            outcome.reloads = bool(np.allclose(first, second, rtol=1e-3, atol=1e-4))
    details = isinstance(order, Final) or (isinstance(order, Ablated) and order.keep_embeddings)
    for split in order.splits:
        found = predict(model, loader, loader.scored_rows(split), details=details)
        constants: dict[str, str | int] = {"model": order.row, "seed": job.seed, "fold": job.fold}
        path = folder / predictions.FILES[split]
        predictions.write(path, dataset, found.rows, found.probabilities, outcome.threshold, **constants)
        inputs = found.inputs if isinstance(order, Final) and order.keep_inputs else None
        arrays = {"embeddings": found.embeddings, "inputs": inputs, "runner_up": found.runner_up}
        kept = {name: array.clip(-6e4, 6e4).astype("float16") for name, array in arrays.items() if array is not None}
        if kept:
            write_bytes(folder / f"embeddings-{split}.safetensors", safetensors.numpy.save(kept))
        if found.attention:
            write_json(folder / f"attention-{split}.json", found.attention)
        if split == "test":
            outcome.test = dict(
                job.objective.scores(dataset.labels[found.rows], found.probabilities, outcome.threshold)
            )


def _measure(order: Final, model: Model, loader: Loader, outcome: Outcome) -> None:
    """Last of all, as it spoils the weights. Memory is the same on every seed, so only the first counts it."""
    with suppress(Exception):  # a model that cannot be measured keeps its scores, and gets a dash for its cost
        outcome.latency = footprint.latency(model, loader)
        if order.keep_inputs:
            outcome.memory = footprint.training_memory(model, loader, order.job.epochs)
