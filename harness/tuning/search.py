"""Optuna's sampler and pruner, fed from the record.

Trial n learns from trials 0 to n - lag and from no others, and waits until those have ended. What is tried and
what is pruned therefore depend on neither timing nor interruptions.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState, create_trial

from harness.curve import Curve
from harness.files import digest
from harness.metrics import Metric
from harness.space import Interval, Range, Space
from harness.study.records import RunRecord

RANDOM_TRIALS = 6  # TPE samples at random until it knows this many
PRUNER = {"n_startup_trials": 2, "n_warmup_steps": 4}

optuna.logging.set_verbosity(optuna.logging.ERROR)


def distribution(values: Range) -> BaseDistribution:
    if not isinstance(values, Interval):
        return CategoricalDistribution(range(len(values)))  # by position, so that a choice may be any value
    if values.integer:
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)


def best_so_far(curve: Curve, metric: Metric) -> dict[int, float]:
    """By scored epoch: a model's preparatory stages are neither pruned nor compared."""
    gains = (metric.gain(epoch.val_score) for epoch in curve.epochs if epoch.scored)
    return dict(enumerate(itertools.accumulate(gains, max), 1))


def as_optuna(trial: RunRecord, space: Space, metric: Metric) -> FrozenTrial:
    params: dict[str, Any] = {}
    for key, values in space.ranges.items():  # a default may lie outside its range; then it is left out
        value = trial.params[key]
        if isinstance(values, Interval) and values.low <= value <= values.high:
            params[key] = value
        elif not isinstance(values, Interval) and value in values:
            params[key] = values.index(value)
    # To the sampler a failure is a trial pruned before its first epoch, which is worse than any other.
    steps = {} if trial.state == "failed" else best_so_far(trial.curve, metric)
    complete = trial.state == "complete"
    if complete:  # a run that stopped early keeps its score
        steps |= dict.fromkeys(range(len(steps) + 1, space.epochs + 1), steps[len(steps)])
    return create_trial(
        state=TrialState.COMPLETE if complete else TrialState.PRUNED,
        value=steps[len(steps)] if complete else None,
        params=params,
        distributions={key: distribution(space.ranges[key]) for key in params},
        intermediate_values=steps,
    )


@dataclass
class Rivals:
    """The trials that one trial is compared with, in the shape in which a pruner reads a study."""

    trials: list[FrozenTrial]
    metric: Metric
    direction = optuna.study.StudyDirection.MAXIMIZE

    def get_trials(self, **_: Any) -> list[FrozenTrial]:
        return self.trials

    def prune(self, curve: Curve) -> bool:
        running = create_trial(state=TrialState.RUNNING, intermediate_values=best_so_far(curve, self.metric))
        return bool(optuna.pruners.MedianPruner(**PRUNER).prune(self, running))  # type: ignore[arg-type]


class Search:
    def __init__(self, space: Space, metric: Metric, sampler: str, seed: int, lag: int) -> None:
        self.space, self.metric, self.sampler, self.seed, self.lag = space, metric, sampler, seed, lag
        self.study = optuna.create_study(direction="maximize")
        self.known = 0
        self.complete: list[FrozenTrial] = []

    def ready(self, number: int, ended: Mapping[int, RunRecord]) -> bool:
        """Whether every trial that this one learns from has ended. Ask in rising order."""
        while self.known <= number - self.lag and self.known in ended:
            trial = as_optuna(ended[self.known], self.space, self.metric)
            self.study.add_trial(trial)
            self.complete += [trial] * (trial.state == TrialState.COMPLETE)
            self.known += 1
        return self.known > number - self.lag

    def suggest(self, number: int) -> tuple[dict[str, Any], Rivals]:
        ranges = self.space.ranges
        if number == 0:
            return {key: self.space.defaults[key] for key in ranges}, Rivals([], self.metric)
        seed = int(digest(self.seed, number)[:8], 16)
        if self.sampler == "tpe":
            self.study.sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
        else:
            self.study.sampler = optuna.samplers.RandomSampler(seed=seed)
        asked = self.study.ask({key: distribution(values) for key, values in ranges.items()})
        self.study.tell(asked, state=TrialState.FAIL)  # samplers ignore it; its result arrives through `ready`
        drawn = asked.params
        params = {key: drawn[key] if isinstance(r, Interval) else r[drawn[key]] for key, r in ranges.items()}
        return params, Rivals(list(self.complete), self.metric)


def importances(trials: list[RunRecord], space: Space, metric: Metric) -> dict[str, float]:
    """PED-ANOVA over the complete trials."""
    study = optuna.create_study(direction="maximize")
    frozen = [as_optuna(trial, space, metric) for trial in trials if trial.state == "complete"]
    study.add_trials([trial for trial in frozen if len(trial.params) == len(space.ranges)])
    if len(study.trials) < 5 or not space.ranges:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator()
    return optuna.importance.get_param_importances(study, evaluator=evaluator)
