"""Tune each model, train its winner over seeds, test, and write the table."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from harness.api import estimating, reporting, rows, running
from harness.api.arrivals import Arrivals
from harness.api.choosing import Candidate, choose
from harness.api.data import Data
from harness.api.setup import Setup
from harness.api.summary import remarks
from harness.execution.executors import Executor
from harness.execution.resources import divide
from harness.protocol.plan import Plan
from harness.specs.configuration import Configuration
from harness.specs.requests import Sweeping
from harness.study.folder import Study
from harness.study.records import WaitingRecord
from harness.study.row import Row
from harness.support import outputs
from harness.support.console import err, out, warn
from harness.support.errors import RunError, UserError
from harness.tracking import process, store
from harness.training import device
from harness.training.job import Job

RAY_START_SECONDS = 6  # MLflow is loaded after them, as that is seconds of work and would hold up the first trials


def fetch(asked: Sweeping, stored: Configuration) -> None:
    """All that needs a network, for a sweep that will run elsewhere. There, --gpus-per-trial says if it has GPUs."""
    candidates = choose(asked, stored, gpu=bool(asked.gpus_per_trial)).candidates
    for candidate in candidates:
        candidate.setup.fetch()
    err.print(f"Data and pretrained models are ready for {', '.join(each.name for each in candidates)}.")


class Sweep:
    """A request that has been checked, and the features that its first models read. No study has been written yet."""

    def __init__(self, asked: Sweeping, stored: Configuration, executor: Executor) -> None:
        self.asked, self.stored, self.executor = asked, stored, executor
        self.choice = choice = choose(asked, stored, gpu=executor.capacity.uses_gpu(asked))
        folds = choice.dataset.info.folds
        trials, seeds = (folds * sum(getattr(each, key) for each in choice.candidates) for key in ("trials", "seeds"))
        existing = Study.existing(choice.study.name, choice.dataset.info)
        self.earlier = {each.name: rows.continued(existing, each, redo=asked.redo) for each in choice.candidates}
        if existing:
            reporting.check(existing)
        else:
            outputs.check_edits(Study.reports_of(choice.study.name))
        self.resources = divide(executor.capacity, asked, trials, seeds, stored.threads)
        self.lag = self.resources.lag(folds * len(choice.candidates))
        self.warnings = choice.warnings + [
            line for row in self.earlier.values() for line in rows.kept_budget(asked, row)
        ]
        self.failures: list[str] = []
        self.said: set[str] = set()
        self.jobs: list[tuple[Candidate, Job]] = []
        self.late: list[Candidate] = []
        self._prepare()
        for line in self.warnings:
            warn(line)

    def _prepare(self) -> None:
        """Once one model can train, the others' inputs are left to the background, if the machine has room for both."""
        asked, candidates = self.asked, self.choice.candidates
        overlaps = not (asked.local or asked.dry_run or asked.address or self.resources.gpus)
        overlaps = overlaps and running.has_ample_memory(self.resources, self.executor)
        if overlaps:
            candidates = sorted(candidates, key=lambda each: (each.setup.needs_encoding(), len(each.setup.missing())))
        for candidate in candidates:
            if overlaps and self.jobs and candidate.setup.needs_encoding():
                with self._excused(candidate):
                    candidate.setup.fetch()
                    self.late.append(candidate)
            else:
                self.jobs += self.jobs_of([candidate])
        if not self.jobs:
            raise UserError(self.failures[0])
        self.jobs.sort(key=lambda pair: list(self.earlier).index(pair[0].name))

    @contextmanager
    def _excused(self, candidate: Candidate) -> Iterator[None]:
        """One model's missing encoder does not hold up the others."""
        try:
            yield
        except UserError as error:
            self.failures.append(f"{candidate.name}: {error}")

    def jobs_of(self, candidates: Sequence[Candidate]) -> list[tuple[Candidate, Job]]:
        """Extract and download, and say what was amiss in the data."""
        jobs, seed, objective = [], self.asked.seed, self.choice.study.objective
        gpu = bool(self.resources.gpus) and device.usable_gpus() > 0  # a cluster's may be on other nodes
        for candidate in candidates:
            with self._excused(candidate):
                job = candidate.setup.job(seed=seed, threads=self.resources.threads, gpu=gpu, objective=objective)
                jobs.append((candidate, job))
                for line in remarks(self.choice.dataset, job.features.values()):
                    if line not in self.said:
                        self.said.add(line)
                        warn(line)
        return jobs

    def estimate(self) -> pl.DataFrame:
        folds, gpu = self.choice.dataset.info.folds, bool(self.resources.gpus) and not self.asked.address
        lines = []
        for candidate, job in self.jobs:
            err.print(f"Timing {candidate.name} ...")
            row = self.earlier[candidate.name]
            try:
                whole = rows.extended(candidate, self.asked, row)
                lines.append(estimating.estimate(whole, job, row, folds, self.lag, gpu=gpu))
            except RunError as error:
                if len(self.jobs) == 1:
                    raise
                self.failures.append(str(error))
        if not lines:
            running.raise_failures(self.failures, self.executor)
        resources = replace(self.resources, workers=1) if self.asked.local else self.resources
        frame = estimating.show(lines, resources, self.executor.capacity, fit=not self.asked.concurrency)
        running.raise_failures(self.failures, self.executor)
        return frame

    def run(self) -> Path:
        """Returns the study's folder."""
        asked, study = self.asked, Study.create(self.choice.study)
        with ExitStack() as stack:
            for candidate in [*(candidate for candidate, _ in self.jobs), *self.late]:
                stack.enter_context(study.claim(candidate.name))
                rows.continued(study, candidate, redo=asked.redo)  # another sweep may have written it meanwhile
            entry = _Entry(self, study, stack)
            plans, entered = entry.enter(self.jobs), entry.rows
            running.run(plans, self.executor, self.resources, asked, lambda: Data.open(asked, self.stored), entry)
            self.failures += [error for plan in entry.plans for error in plan.errors]
            restored = [row.record.name for row in entered if rows.settle(row)]
            self.failures += [f"{name}: the earlier row is kept, since its replacement failed." for name in restored]
            for row in entered:
                if row.record.name not in restored:
                    row.check_files()  # one may have been edited between two runs
            reporting.quick(study)
        if restored and entry.mirrors:
            with process.mirrored(study, list(map(study.choose, restored))):
                pass
        for line in self.warnings:
            warn(line)
        if experiment := next((each.experiment for each in entry.mirrors if each.experiment), None):
            out.print(f"Runs:    {store.how_to_view(experiment)}")
        running.raise_failures(self.failures, self.executor)
        return study.folder


class _Entry:
    """Enters a sweep's models in its study, each as soon as its inputs are ready."""

    def __init__(self, sweep: Sweep, study: Study, stack: ExitStack) -> None:
        self.sweep, self.study, self.stack = sweep, study, stack
        # Rows keep the order that was asked for, whichever starts first and whatever interrupts them.
        began = time.time()
        self.created = {name: began + 1e-6 * place for place, name in enumerate(sweep.earlier)}
        self.created |= {name: each.created for name, each in study.waiting().items()}
        for late in sweep.late:
            created = self.created[late.name]
            study.keep_place(WaitingRecord(name=late.name, created=created, trials=late.trials, seeds=late.seeds))
        self.hardware = running.hardware(sweep.executor, sweep.resources)
        self.arrivals = Arrivals(sweep.late, stack)
        self.rows: list[Row] = []
        self.plans: list[Plan] = []
        self.mirrors: list[process.Status] = []

    def enter(self, jobs: Sequence[tuple[Candidate, Job]]) -> dict[Plan, Setup]:
        sweep, study, asked, entered, plans = self.sweep, self.study, self.sweep.asked, [], {}
        for candidate, job in jobs:
            created = self.created[candidate.name]
            row = rows.enter(study, candidate, asked, job, lag=sweep.lag, hardware=self.hardware, created=created)
            entered.append(row)
            study.give_up_place(candidate.name)
            for fold in study.folds:
                stored = {"model": row.model, "threads": row.record.threads, "fold": fold}
                plans[Plan.of_sweep(row, job.model_copy(update=stored))] = candidate.setup
        if entered and asked.redo and study.reports.exists():
            outputs.write(study.reports, {})  # its tables show the row that was set aside
        if entered and not asked.no_mlflow:
            delay = 0 if asked.local else RAY_START_SECONDS
            self.mirrors.append(self.stack.enter_context(process.mirrored(study, entered, delay=delay)))
        self.rows += entered
        self.plans += plans
        return plans

    def expects_more(self) -> bool:
        return bool(self.arrivals.waiting)

    def arrived(self, *, wait: bool) -> dict[Plan, Setup]:
        return self.enter(self.sweep.jobs_of(self.arrivals.take(wait=wait)))


def sweep(asked: Sweeping, executor: Executor) -> Path | pl.DataFrame | None:
    stored = Configuration.load(Path(asked.config)) if asked.config else Configuration()
    asked = stored.fill(asked)
    if asked.fetch_only:
        fetch(asked, stored)
        return None
    checked = Sweep(asked, stored, executor)
    return checked.estimate() if asked.dry_run else checked.run()
