"""Optuna's sampler, and the pruner, fed from the record.

Trial n learns from trials 0 to n - lag and from no others, and waits until those have ended. What is tried and
what is pruned therefore depend on neither timing nor interruptions.
"""

import itertools
from collections.abc import Collection, Mapping
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState, create_trial

from harness.protocol.pruning import gains
from harness.protocol.studies import new_study, quiet
from harness.specs.space import Range, Space, Span
from harness.study.records import RunRecord
from harness.study.selection import RANDOM_TRIALS
from harness.support.files import digest
from harness.tasks.metrics import Metric

# A suggestion takes longer for each trial that is known, so a long search keeps only its best and its latest.
KEPT_BEST, KEPT_LATEST, FORGET_EVERY = 25, 175, 100


def distribution(values: Range) -> BaseDistribution:
    if not isinstance(values, Span):
        return CategoricalDistribution(range(len(values)))  # by position, so that a choice may be any value
    if values.integer:
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)


def as_optuna(trial: RunRecord, space: Space, metric: Metric) -> FrozenTrial:
    params: dict[str, Any] = {}
    for key, values in space.ranges.items():  # a default may lie outside its range; then it is left out
        value = trial.params[key]
        if value in values:
            params[key] = value if isinstance(values, Span) else values.index(value)
    # A pruned trial has no final score. TPE ranks it below the complete ones by how far it came, and a failure last.
    scores = [] if trial.state == "failed" else gains(trial.curve, metric)
    return create_trial(
        state=TrialState.COMPLETE if trial.state == "complete" else TrialState.PRUNED,
        value=max(scores) if trial.state == "complete" else None,
        intermediate_values={len(scores): max(scores)} if scores else {},
        params=params,
        distributions={key: distribution(space.ranges[key]) for key in params},
    )


class Search:
    def __init__(self, space: Space, metric: Metric, sampler: str, seed: int, lag: int) -> None:
        self.space, self.metric, self.sampler, self.seed, self.lag = space, metric, sampler, seed, lag
        self.study = new_study()
        self.known = 0
        self.complete: list[list[float]] = []  # the rivals of the trial that `ready` last admitted

    def ready(self, number: int, ended: Mapping[int, RunRecord]) -> bool:
        """Whether every trial that this one learns from has ended. Ask in rising order."""
        while self.known <= number - self.lag and self.known in ended:
            trial = ended[self.known]
            self.study.add_trial(as_optuna(trial, self.space, self.metric))
            if trial.state == "complete":
                self.complete.append(gains(trial.curve, self.metric))
            self.known += 1
            if self.known % FORGET_EVERY == 0:
                self._forget()
        return self.known > number - self.lag

    def _forget(self) -> None:
        trials = self.study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
        earlier = [trial for trial in trials[:-KEPT_LATEST] if trial.value is not None]
        self.study = new_study()
        self.study.add_trials([*sorted(earlier, key=lambda trial: trial.values)[-KEPT_BEST:], *trials[-KEPT_LATEST:]])
        self.complete = self.complete[-KEPT_LATEST:]

    @quiet()
    def suggest(self, number: int, tried: Collection[str]) -> dict[str, Any]:
        """A point whose `digest` is not in `tried`. Where TPE would repeat one, the next is drawn at random."""
        ranges = self.space.ranges
        if number == 0:
            return {key: self.space.defaults[key] for key in ranges}
        for attempt in itertools.count():
            seed = int(digest(self.seed, [number, attempt] if attempt else number)[:8], 16)
            if self.sampler == "tpe" and not attempt:
                study = self.study
                study.sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
            else:
                study = new_study()
                study.sampler = optuna.samplers.RandomSampler(seed=seed)
            asked = study.ask({key: distribution(values) for key, values in ranges.items()})
            study.tell(asked, state=TrialState.FAIL)  # samplers ignore it; its result arrives through `ready`
            drawn = asked.params
            params = {key: drawn[key] if isinstance(r, Span) else r[drawn[key]] for key, r in ranges.items()}
            if digest(params) not in tried:
                break
        return params


@quiet()
def importances(trials: list[RunRecord], space: Space, metric: Metric) -> dict[str, float]:
    """PED-ANOVA over the complete trials."""
    study = new_study()
    frozen = [as_optuna(trial, space, metric) for trial in trials if trial.state == "complete"]
    study.add_trials([trial for trial in frozen if len(trial.params) == len(space.ranges)])
    if len(study.trials) < 5 or not space.ranges:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator()
    return optuna.importance.get_param_importances(study, evaluator=evaluator)
