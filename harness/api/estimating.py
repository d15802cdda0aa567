"""What a sweep would run, and its time and memory."""

from collections.abc import Iterable
from copy import copy
from statistics import fmean
from typing import Any

import polars as pl

from harness.analysis.render import plain
from harness.analysis.tables.cost import duration
from harness.analysis.tables.table import Table, cells
from harness.api.choosing import Candidate
from harness.execution import worker
from harness.execution.resources import Capacity, Resources
from harness.protocol import forecast
from harness.protocol.search import Search
from harness.specs.settings import Settings
from harness.specs.space import Space, Span
from harness.study import selection
from harness.study.row import Row
from harness.support import console
from harness.support.errors import RunError, stop_if_debugger_quit
from harness.training import device, probe
from harness.training.job import Job

SAMPLES = 3  # settings that are timed: the defaults, and the first that the search would draw
START_SECONDS = 12  # Ray's start, and the report


def _measure(job: Job, settings: Settings, *, gpu: bool = False) -> probe.Cost:
    try:
        where = device.setup(job.threads, gpu)
        loader = worker.cached_loader(job.dataset, tuple(job.features.items()), where, job.fold)
        return probe.measure(job.model_copy(update={"config": job.config | settings}), loader)
    finally:
        worker.cached_loader.cache_clear()


def memory(job: Job, space: Space, *, gpu: bool = False) -> int:
    """Of the largest trial, taken to be the one with each whole-number setting at its highest."""
    ends = {key: [int(r.high)] if isinstance(r, Span) and r.integer else r for key, r in space.ranges.items()}
    largest = {key: max(r) for key, r in ends.items() if isinstance(r, list) and all(type(n) is int for n in r)}
    for settings in (largest, {}):
        try:
            return _measure(job, settings, gpu=gpu).memory
        except (Exception, SystemExit) as error:  # a model's failure is reported by its runs
            stop_if_debugger_quit(error)
    return probe.PROCESS_BYTES


def _confirmations(candidate: Candidate, row: Row | None, folds: int, *, searched: bool) -> int:
    """That are left. While trials are left too, the default setting is the only finalist that is known."""
    finalists = selection.finalists_among(candidate.trials)
    if row and searched:
        row = copy(row)
        row.record = row.record.model_copy(update={"finalists": finalists, "confirm": candidate.confirm})
        return sum(len(row.unconfirmed(fold)) for fold in range(folds))
    done = sum(run.trial == 0 for run in row.all_confirmations()) if row else 0
    return folds * selection.runs(finalists, candidate.confirm) - done


def estimate(candidate: Candidate, job: Job, row: Row | None, folds: int, lag: int, *, gpu: bool) -> dict[str, Any]:
    """`row` is the stored one that would be extended."""
    space = candidate.setup.space
    trials = max(0, folds * candidate.trials - len(row.all_trials() if row else []))
    confirmations = _confirmations(candidate, row, folds, searched=not trials)
    # Until the last confirmation, another setting may win, and its seeds would all be run.
    done = [run for fold in range(folds) for run in row.finals(fold)] if row and not trials + confirmations else []
    seeds = max(0, folds * candidate.seeds - sum(run.state == "complete" for run in done))
    search = Search(space, job.objective.metric, "random", candidate.identity.seed, lag)
    sampled = [search.suggest(number, ()) for number in range(max(1, min(SAMPLES, candidate.trials)))]
    try:
        epoch = fmean(_measure(job, settings, gpu=gpu).epoch_seconds for settings in sampled)
    except (Exception, SystemExit) as error:  # whatever a model raises
        stop_if_debugger_quit(error)
        raise RunError(f"{candidate.name} failed on its first batches: {worker.describe(error)}") from error
    whole = forecast.whole_run(job.epochs, job.config["patience"])
    prunable = min(trials, max(0, folds * (candidate.trials - lag))) if candidate.identity.prune else 0
    epochs = whole * (trials - prunable + confirmations + seeds) + prunable * forecast.prunable_run(whole)
    return {
        "model": candidate.name,
        "trials": trials,
        "confirmations": confirmations,
        "final_runs": seeds,
        "epoch_seconds": epoch,
        "seconds": epoch * epochs,
        "memory_bytes": memory(job, space if candidate.trials else Space(), gpu=gpu),
    }


def show(lines: Iterable[dict[str, Any]], resources: Resources, capacity: Capacity, *, fit: bool) -> pl.DataFrame:
    frame = pl.DataFrame(list(lines))
    workers = resources.within(capacity, max(frame["memory_bytes"])).workers if fit else resources.workers
    body = [
        cells(name, *runs, duration(epoch), duration(seconds), f"{needed / 2**30:.1f} GB")
        for name, *runs, epoch, seconds, needed in frame.iter_rows()
    ]
    caption = "What would run, from a few timed batches. Time is on one worker, and memory is for the largest trial."
    plain.show(
        Table("", caption, ["Model", "Trials", "Confirmations", "Final runs", "Epoch", "Time", "Memory"], [body])
    )
    total = duration(START_SECONDS + sum(frame["seconds"]) / workers)
    console.out.print(f"In all: about {total}, with {workers} at a time. No study was written.")
    return frame
