"""When a trial is stopped: once its present pace would not soon make it the best.

A rule that compares trials at the same epoch, as the median rule does, lets every trial that starts fast run on past
its peak. docs/performance.md compares the two.
"""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from harness.curve import Curve
from harness.metrics import Metric

MIN_WINDOW = 2  # epochs
WINDOW_SHARE = 0.25  # of the epochs that complete trials took to peak, so that slow learning gets its time


def best_so_far(curve: Curve, metric: Metric) -> list[float]:
    """By scored epoch, with higher as better. A model's preparatory stages are neither pruned nor compared."""
    return list(itertools.accumulate((metric.gain(epoch.val_score) for epoch in curve.epochs if epoch.scored), max))


@dataclass(frozen=True)
class Pruner:
    metric: Metric
    bar: float | None = None  # the best of the complete trials; with none, nothing is pruned
    window: int = MIN_WINDOW

    @classmethod
    def against(cls, complete: Sequence[list[float]], metric: Metric) -> "Pruner":
        """`complete` holds each trial's `best_so_far`."""
        if not complete:
            return cls(metric)
        peak = statistics.median(1 + scores.index(scores[-1]) for scores in complete)
        return cls(metric, max(scores[-1] for scores in complete), max(MIN_WINDOW, round(WINDOW_SHARE * peak)))

    def prune(self, curve: Curve) -> bool:
        """Whether gaining as much again as in the last window would still leave the trial below the bar."""
        scores = best_so_far(curve, self.metric)
        if self.bar is None or len(scores) <= self.window:
            return False
        return 2 * scores[-1] - scores[-1 - self.window] < self.bar
