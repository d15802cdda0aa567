"""One Ray Tune run whose warm workers carry out every plan's tasks."""

import errno
import os
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from harness import signals
from harness.study.records import Outcome
from harness.tuning.plans import Plan
from harness.tuning.progress import Progress
from harness.tuning.resources import Resources
from harness.tuning.task import Task
from harness.tuning.worker import Worker

ATTEMPTS = 3  # of a task whose worker dies


@dataclass
class Assignment:
    plan: Plan
    task: Task
    deaths: int = 0


class Halt(BaseException):
    """Leaves Tune's loop at once. After an `Exception`, Tune would wait for every running epoch."""


class Pool:
    def __init__(self, plans: Sequence[Plan], resources: Resources, progress: Progress) -> None:
        self.plans, self.resources, self.progress = plans, resources, progress
        self.running: dict[str, Assignment] = {}
        self.queue: list[Assignment] = []
        # Tune ends a worker that has no trial, so one that must wait for a result is given an empty trial.
        self.idle: set[str] = set()
        self.failure: BaseException | None = None

    def _share(self, assignment: Assignment) -> float:
        return self.resources.gpu_share(assignment.task.alone)

    def _peek(self) -> Assignment | None:
        for plan in self.plans:
            if not self.queue and (task := plan.next()):
                self.queue.append(Assignment(plan, task))
        return self.queue[0] if self.queue else None

    def start(self, name: str) -> dict[str, Any] | str | None:
        if not any(plan.unfinished for plan in self.plans):
            return Searcher.FINISHED
        if len(self.running) + len(self.idle) >= self.resources.workers:
            return None
        chosen = self._peek()
        shares = [self._share(assignment) for assignment in self.running.values()]
        if chosen is None and len(set(shares)) != 1:
            return None
        share = self._share(chosen) if chosen else shares[0]
        if sum(shares) + share * (1 + len(self.idle)) > self.resources.gpus + 1e-6:
            return None
        if chosen:
            self.running[name] = self.queue.pop(0)
        else:
            self.idle.add(name)
        return {
            "task": chosen.task.model_dump_json() if chosen else "",
            "cpus": self.resources.threads,
            "gpus": share,
        }

    def should_stop(self, name: str, result: dict[str, Any]) -> bool:
        if name in self.idle:
            return self._peek() is not None or not self.running
        assignment = self.running[name]
        curve = Outcome.model_validate_json(result["outcome"]).curve
        return assignment.plan.should_prune(assignment.task, curve)

    def end(self, name: str, result: dict[str, Any] | None) -> None:
        """`result` is None if the worker died."""
        self.idle.discard(name)
        assignment = self.running.pop(name, None)
        if assignment is None or signals.received():
            return
        task, cause = assignment.task, result and result.get("cause")
        if cause == "disk":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        assignment.deaths += result is None
        shared = 0 < self._share(assignment) < 1
        if (result is None and assignment.deaths < ATTEMPTS) or (cause == "memory" and shared):
            task.alone |= cause == "memory"
            self.queue.insert(0, assignment)
            return
        died = f"Its worker died {ATTEMPTS} times, most likely killed for using too much memory."
        outcome = Outcome.model_validate_json(result["outcome"]) if result else Outcome(state="failed", error=died)
        outcome.finished = time.time()
        assignment.plan.finish(task, outcome)
        self.progress.finished(assignment.plan, task, outcome)

    def guarded(self, method: str, *arguments: Any) -> Any:
        """Tune takes an error in a searcher or scheduler for one trial's failure; here it ends the sweep."""
        try:
            signals.check()
            return getattr(self, method)(*arguments)
        except Exception as error:
            self.failure = error
            raise Halt from error


class _Link:
    """Tune pickles its searcher and scheduler for a restore that the study's record makes needless."""

    pool: Pool

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Searcher(_Link, Searcher):
    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        return self.pool.guarded("start", trial_id)

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        self.pool.guarded("end", trial_id, None if error else result)

    def save(self, checkpoint_path: str) -> None:
        pass


class _Scheduler(_Link, FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return self.STOP if self.pool.guarded("should_stop", trial.trial_id, result) else self.CONTINUE

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Tune starts pending trials by itself; the default would scan every past trial at each step."""


def _short_name(trial: Any) -> str:
    return str(trial.trial_id)


def run(plans: Sequence[Plan], resources: Resources, progress: Progress, scratch: str | None = None) -> None:
    pool, searcher, scheduler = Pool(plans, resources, progress), _Searcher(), _Scheduler()
    searcher.pool = scheduler.pool = pool
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(resources.workers + 1)  # so that the searcher is always asked
    with tempfile.TemporaryDirectory(prefix=".tune-", dir=scratch, ignore_cleanup_errors=True) as storage:
        config = tune.TuneConfig(
            search_alg=searcher,
            scheduler=scheduler,
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=_short_name,
            trial_name_creator=_short_name,
        )
        files = tune.RunConfig(
            name="sweep",
            storage_path=storage,
            verbose=0,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        )
        try:
            tune.Tuner(Worker, tune_config=config, run_config=files).fit()
        except Halt:
            assert pool.failure is not None
            raise pool.failure from None
    signals.check()
