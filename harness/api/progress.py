"""Progress: a bar per model in a terminal, and otherwise a line per finished run."""

import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self

from rich import progress as bars

from harness.analysis.wording import counted
from harness.protocol import forecast
from harness.protocol.plan import Plan
from harness.protocol.runs import Final, Order, Trial
from harness.study.curve import Curve
from harness.study.records import Outcome
from harness.support.console import err, warn

SLOW_EPOCH_SECONDS, SLOW_HOURS = 20, 0.25
SILENCE_SECONDS = 30
WITH_VALIDATION = 1.5  # an epoch takes at most about so many times its training pass


@dataclass
class _Pace:
    """What one plan's runs have taken so far."""

    seconds: float = 0.0
    epochs: int = 0
    ended: int = 0  # runs
    whole: list[int] = field(default_factory=list)  # the epochs of each complete run
    prunable: list[int] = field(default_factory=list)
    running: dict[str, int] = field(default_factory=dict)  # epochs done, by run
    best: float | None = None
    has_winner: bool = False

    def count(self, run: str, curve: Curve) -> None:
        if (new := len(curve.epochs) - self.running[run]) > 0:
            self.running[run] += new
            self.epochs += new
            # A worker's first run also pays for imports, which can outweigh quick epochs many times.
            usual = WITH_VALIDATION * statistics.median(epoch.seconds for epoch in curve.epochs)
            self.seconds += new * min(usual, curve.seconds / len(curve.epochs))


class Progress:
    def __init__(self, plans: Sequence[Plan], workers: int, *, live: bool) -> None:
        self.plans, self.workers, self.live = list[Plan](), workers, live and err.is_terminal and not err.quiet
        self.paces: dict[Plan, _Pace] = defaultdict(_Pace)
        self.spoke = time.monotonic()
        self.display = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(24),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.fields[status]}", markup=False),
            console=err,
            disable=not self.live,
            refresh_per_second=2,
        )
        self.bars: dict[Plan, bars.TaskID] = {}
        self.overall = self.display.add_task("")
        self.expects_more = False  # plans, whose time cannot be foreseen
        self.add(plans)

    def add(self, plans: Sequence[Plan]) -> None:
        self.plans += plans
        self.display.remove_task(self.overall)  # it stays the last line
        self.bars |= {plan: self.display.add_task(plan.title, total=plan.left, status="") for plan in plans}
        done, total = self._counts()
        self.overall = self.display.add_task("all runs", completed=done, total=total, status="" if done else "starting")

    def _counts(self) -> tuple[int, int]:
        """The runs that have ended, and all of them. A phase may turn out shorter than was foreseen."""
        done = sum(each.ended for each in self.paces.values())
        return done, done + sum(each.left for each in self.plans)

    def __enter__(self) -> Self:
        self.display.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.live:
            self.display.stop()

    def _say(self, line: str) -> None:
        self.spoke = time.monotonic()
        if not self.live:
            err.print(line)

    def started(self, plan: Plan, order: Order) -> None:
        if plan not in self.paces:
            best = plan.row.best_trial(plan.job.fold)
            self.paces[plan].best = best.val_score if best else None
            self._say(f"{plan.title}: starting {order.title}")
        pace = self.paces[plan]
        if isinstance(order, Final) and plan.row.record.trials and not pace.has_winner:
            pace.has_winner = True
            self._say(f"{plan.title}: the winner is trial {order.trial}{'' if order.trial else ', the defaults'}")
        pace.running[order.title] = 0

    def advanced(self, plan: Plan, order: Order, outcome: Outcome) -> None:
        pace, epochs = self.paces[plan], outcome.curve.epochs
        is_first = not pace.epochs
        pace.count(order.title, outcome.curve)
        status = f"{order.title}, epoch {len(epochs)}"
        if self.live:
            self.display.update(self.bars[plan], status=", ".join(filter(None, [self._best(plan), status])))
            self.display.update(self.overall, status=self._remaining())
        elif time.monotonic() - self.spoke > SILENCE_SECONDS:
            self._say("; ".join(filter(None, [f"{plan.title}, {status}", self._remaining()])))
        if is_first and pace.seconds / max(1, pace.epochs) > SLOW_EPOCH_SECONDS:
            hours = self._seconds(plan) / self.workers / 3600
            if hours > SLOW_HOURS:
                warn(
                    f"{plan.title} takes {pace.seconds / pace.epochs:.0f} s an epoch, so about {hours:.1f} h. "
                    "Fewer --trials, --seeds or --epochs shorten that; Ctrl-C keeps what has finished."
                )

    def finished(self, plan: Plan, order: Order, outcome: Outcome) -> None:
        pace, metric, epochs = self.paces[plan], plan.job.objective.metric, len(outcome.curve.epochs)
        pace.count(order.title, outcome.curve)
        del pace.running[order.title]
        if outcome.state == "complete":
            pace.whole.append(epochs)
        if isinstance(order, Trial) and order.trial >= plan.row.record.lag:
            pace.prunable.append(epochs)
        if isinstance(order, Trial) and outcome.state == "complete":
            pace.best = max((s for s in (pace.best, outcome.val_score) if s is not None), key=metric.gain)
        pace.ended += 1
        (done, total), remaining = self._counts(), self._remaining()
        self.display.update(
            self.bars[plan], completed=pace.ended, total=pace.ended + plan.left, status=self._best(plan)
        )
        self.display.update(self.overall, completed=done, total=total, status=remaining)
        score = f"validation {metric.format(outcome.val_score or 0)} in {counted(epochs, 'epoch')}"
        facts = "; ".join(filter(None, [(outcome.error or score).splitlines()[0], self._best(plan), remaining]))
        (err.print if outcome.error else self._say)(
            f"[{done}/{total}] {plan.title}, {order.title} {outcome.state}: {facts}"
        )

    def _best(self, plan: Plan) -> str:
        best = self.paces[plan].best
        return "" if best is None else f"best trial {plan.job.objective.metric.format(best)}"

    def _seconds(self, plan: Plan) -> float:
        """On one worker."""
        pace, record = self.paces[plan], plan.row.record
        whole = forecast.whole_run(plan.job.epochs, plan.job.config["patience"], pace.whole)
        prunable = sum(min(phase.left, max(0, record.trials - record.lag)) for phase in plan.phases if phase.prunable)
        epochs = (plan.left - prunable) * whole + prunable * forecast.prunable_run(whole, pace.prunable)
        epochs -= sum(min(done, whole - 1) for done in pace.running.values())
        return max(plan.left, epochs) * pace.seconds / pace.epochs

    def _remaining(self) -> str:
        """Nothing, until each plan has timed an epoch."""
        waiting = [plan for plan in self.plans if plan.left]
        if self.expects_more or not all(plan in self.paces and self.paces[plan].epochs for plan in waiting):
            return ""
        if not waiting:
            return "done"
        seconds = sum(map(self._seconds, waiting)) / min(self.workers, sum(plan.left for plan in waiting))
        return f"about {timedelta(seconds=round(seconds))} left"
