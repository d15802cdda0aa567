"""Which run each free worker gets, and what follows when one ends. Both executors are driven by it."""

import errno
import os
import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from harness.execution.resources import Resources
from harness.execution.steps import Cause, Step, crash_file
from harness.protocol.plan import Plan
from harness.protocol.runs import Order
from harness.registry.usercode import is_local
from harness.study.records import Outcome

ATTEMPTS = 3  # of a run that is killed, or fails for an outside cause


class Watcher(Protocol):
    def started(self, plan: Plan, order: Order) -> None: ...

    def advanced(self, plan: Plan, order: Order, outcome: Outcome) -> None: ...

    def finished(self, plan: Plan, order: Order, outcome: Outcome) -> None: ...


class Later(Protocol):
    def __call__(self, *, wait: bool) -> Sequence[Plan]:
        """The plans that have become ready since the last call. If told to wait, it gives none only at its end."""


class Start(NamedTuple):
    order: Order | None  # None keeps a warm worker waiting: Tune ends one that has no trial
    gpus: float


@dataclass
class Attempt:
    plan: Plan
    order: Order
    gpus: float
    failures: int = 0
    alone: bool = False  # nothing else runs meanwhile, so that it has all the memory


class Pool:
    def __init__(
        self,
        plans: Sequence[Plan],
        resources: Resources,
        watcher: Watcher,
        own_gpu: Collection[Plan],
        repair: Callable[[Plan], None],
        later: Later,
    ) -> None:
        """`repair` makes a plan's files again, as after the cache was deleted."""
        self.plans, self.resources, self.watcher, self.own_gpu = list(plans), resources, watcher, own_gpu
        self.repair, self.later = repair, later
        self.untried = list(plans)  # each gets one run first, so that a fault or a slow model shows early
        self.running: dict[str, Attempt] = {}
        self.queue: list[Attempt] = []
        self.idle: set[str] = set()

    def is_done(self) -> bool:
        """With nothing left to run, it waits for the plans that are still to come."""
        return not (any(plan.left for plan in self.plans) or self._admit(wait=True))

    def _admit(self, *, wait: bool) -> bool:
        arrived = self.later(wait=wait)
        self.plans += arrived
        self.untried += arrived
        return bool(arrived)

    def _peek(self) -> Attempt | None:
        self._admit(wait=False)
        self.queue = [attempt for attempt in self.queue if attempt.plan.left]
        while self.untried and not self.queue:
            self._ask(self.untried.pop(0))
        for plan in self.plans:
            if not self.queue:
                self._ask(plan)
        return self.queue[0] if self.queue else None

    def _ask(self, plan: Plan) -> None:
        if order := plan.next():
            share = 1.0 if plan in self.own_gpu else self.resources.share
            self.queue.append(Attempt(plan, order, share if self.resources.gpus else 0.0))

    def start(self, name: str) -> Start | None:
        """What a further worker can start on now."""
        busy = len(self.running) + len(self.idle)
        if busy >= self.resources.workers or any(attempt.alone for attempt in self.running.values()):
            return None
        chosen = self._peek()
        shares = [attempt.gpus for attempt in self.running.values()]
        if (chosen is None and len(set(shares)) != 1) or (chosen and chosen.alone and busy):
            return None
        share = chosen.gpus if chosen else shares[0]
        if sum(shares) + share * (1 + len(self.idle)) > self.resources.gpus + 1e-6:
            return None
        if chosen is None:
            self.idle.add(name)
            return Start(None, share)
        self.running[name] = self.queue.pop(0)
        self.watcher.started(chosen.plan, chosen.order)
        return Start(chosen.order, share)

    def should_stop(self, name: str, step: Step | None, pending: Collection[str] = ()) -> bool:
        """`pending` are the starts that have no worker yet, as after the loss of a node."""
        if step is None:
            return self._peek() is not None or not self.running or any(other in self.running for other in pending)
        attempt = self.running[name]
        self.watcher.advanced(attempt.plan, attempt.order, step.outcome)
        return not attempt.plan.left  # it was abandoned

    def end(self, name: str, step: Step | None) -> None:
        """`step` is the last that the worker gave, or None if it died or was waiting."""
        self.idle.discard(name)
        attempt = self.running.pop(name, None)
        if attempt is None:
            return
        step = step or _after_death(attempt.order)
        crash_file(attempt.order).unlink(missing_ok=True)
        attempt.failures += step.cause is not None
        if step.cause is Cause.DISK_FULL:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if self._may_succeed(attempt, step.cause):
            self.queue.insert(0, attempt)
        elif step.cause is Cause.OUTSIDE:
            attempt.plan.abandon(
                f"{attempt.order.title} failed {ATTEMPTS} times for a cause outside its settings, and was not counted: "
                f"{step.outcome.error}\nMend that, and run the same command again."
            )
        else:
            step.outcome.finished = time.time()
            attempt.plan.finish(attempt.order, step.outcome)
            self.watcher.finished(attempt.plan, attempt.order, step.outcome)

    def _may_succeed(self, attempt: Attempt, cause: Cause | None) -> bool:
        """Whether another attempt could end differently. If so, it is given what may help."""
        if cause is Cause.GPU_MEMORY and attempt.gpus < 1:
            attempt.gpus = 1.0 if self.resources.gpus else 0.0
        elif cause is Cause.MEMORY and not attempt.alone:
            attempt.alone = True
        elif cause is Cause.KILLED:
            attempt.alone |= attempt.failures == ATTEMPTS - 1
        elif cause is Cause.OUTSIDE:
            self.repair(attempt.plan)
        else:
            return False
        return attempt.failures < ATTEMPTS


def _after_death(order: Order) -> Step:
    stack = crash_file(order).read_text(errors="replace") if crash_file(order).exists() else ""
    if crash := re.search(r"Fatal Python error: (.+)", stack):
        frames = re.findall(r'File "(.*)", line (\d+)', stack.rpartition("Current thread 0x")[2])
        own = [f" ({os.path.split(file)[1]}, line {line})" for file, line in frames if is_local(file)]
        return Step(
            Outcome(state="failed", error=f"Its process crashed: {crash[1]}{''.join(own[:1])}"), True, Cause.OWN
        )
    error = f"Its process was killed or exited {ATTEMPTS} times, even when it ran alone. It may need too much memory."
    return Step(Outcome(state="failed", error=error), True, Cause.KILLED)
