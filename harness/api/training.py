"""Train one configuration, without Ray and without the test split."""

from pathlib import Path
from typing import Any

from harness import registry
from harness.api.data import Data
from harness.api.setup import Setup, resolve, unheeded
from harness.api.summary import remarks
from harness.data.loader import Loader
from harness.specs.configuration import Configuration
from harness.specs.objective import Objective
from harness.specs.requests import Training
from harness.support.console import err, warn
from harness.support.errors import UserError
from harness.training import device
from harness.training.loop import Run


def train(asked: Training) -> dict[str, Any]:
    stored = Configuration.load(Path(asked.config)) if asked.config else Configuration()
    asked = stored.fill(asked)
    entry, *others = registry.find_all(asked.model)
    if others:
        raise UserError("train takes one model. To compare several, use sweep.")
    data = Data.open(asked, stored)
    info = data.dataset.info
    if stored.fold >= info.folds:
        raise UserError(f"{info.name} has no fold {stored.fold}; it has {info.folds}, counted from 0.")
    gpu = not asked.cpu and device.usable_gpus() > 0
    objective = Objective.choose(info, asked.metric, asked.ignore_class)
    space = resolve(entry, data, stored.settings(entry.neutral) | asked.set, gpu=gpu, epochs=asked.epochs)
    setup = Setup.of(entry, data, space.model_copy(update={"ranges": {}}))
    unheeded(asked, [setup])
    threads = asked.threads or stored.threads or device.default_threads()
    seed = stored.seed if asked.seed is None else asked.seed
    job = setup.job(seed=seed, threads=threads, fold=stored.fold, gpu=gpu, objective=objective)
    for remark in remarks(data.dataset, job.features.values()):
        warn(remark)

    run = Run(job, Loader(data.dataset, job.features, device.setup(threads, gpu), job.fold))
    metric = objective.metric
    for number, epoch in enumerate(run.epochs(), 1):
        stage = "" if epoch.scored else f" ({epoch.stage})"
        score = f"validation {metric.name} {metric.format(epoch.val_score)}"
        err.print(f"epoch {number}{stage}: loss {epoch.loss:.4f}, {score}, {epoch.seconds:.2f} s")
    best = run.curve.best(metric)
    assert best is not None
    synthetic = " (synthetic data)" if info.synthetic else ""
    return {
        "summary": f"{entry.card.title} on {info.name}{synthetic}: "
        f"validation {metric.name} {metric.format(best[1].val_score)} at epoch {best[0]}",
        "model": entry.name,
        "dataset": info.name,
        "synthetic": info.synthetic,
        "device": run.loader.device.type,
        "threads": threads,
        "seed": job.seed,
        "metric": objective.name,
        "val_score": best[1].val_score,
        "epoch": best[0],
        "parameters": run.curve.parameters,
        "epoch_seconds": [epoch.seconds for epoch in run.curve.epochs],
    }
