"""What each sampler and pruner finds with a third of the epochs of an unpruned random search.

    python -m benchmarks.search DATASET MODEL [SEARCH_SEED ...]

It reads the validation split alone. Curves are kept under runs/, so that a configuration is trained only once.
"""

import itertools
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from harness import registry
from harness.curve import Curve, Epoch
from harness.data.loader import Loader
from harness.files import digest
from harness.metrics import objective_metric
from harness.study.records import Outcome, RunRecord, read, write
from harness.training import device
from harness.training.loop import Run
from harness.tuning.pruning import Pruner, best_so_far
from harness.tuning.resources import MIN_LAG
from harness.tuning.search import Search
from harness.workflows.setup import Data, Setup, resolve

TRIALS = 40
Rule = Callable[[Pruner, Curve], bool]


def median_rule(pruner: Pruner, curve: Curve) -> bool:
    """Optuna's MedianPruner, with two start-up trials and four warm-up epochs."""
    own = best_so_far(curve, pruner.metric)
    rivals = [scores[: len(own)][-1] for scores in pruner.complete]
    return len(own) >= 4 and len(rivals) >= 2 and own[-1] < statistics.median(rivals)


RULES: dict[str, Rule] = {
    "none": lambda *_: False,
    "median": median_rule,
    "default": Pruner.prune,
}
COMPARED = (("random", "none"), ("random", "median"), ("random", "default"), ("tpe", "default"))


class Bench:
    def __init__(self, dataset: str, model: str) -> None:
        entry, data = registry.find(model), Data.open(dataset, {}, None)
        self.setup = Setup.of(entry, data, resolve(entry, data, {}, gpu=False))
        self.job = self.setup.job(seed=0, threads=1)
        self.loader = Loader(data.dataset, self.job.features, device.setup(1, False))
        self.metric = objective_metric(data.dataset.info.task)
        self.folder = Path("runs", "_curves", data.dataset.info.hash, entry.name)

    def epochs(self, config: dict[str, Any], seed: int) -> Iterator[Epoch]:
        path = self.folder / f"{digest(config, seed)}.json"
        known = read(path, Outcome) if path.exists() else Outcome(state="pruned")
        yield from known.curve.epochs
        if known.state != "complete":
            run = Run(self.job.model_copy(update={"config": config, "seed": seed}), self.loader)
            for epoch in itertools.islice(run.epochs(), len(known.curve.epochs), None):
                write(path, Outcome(state="pruned", curve=run.curve))
                yield epoch
            write(path, Outcome(state="complete", curve=run.curve))

    def search(self, sampler: str, rule: str, seed: int) -> Iterator[RunRecord]:
        """The trials of a sweep with that --seed, without end."""
        search = Search(self.setup.space, self.metric, sampler, int(digest(seed, 0), 16), MIN_LAG)
        ended: dict[int, RunRecord] = {}
        for number in itertools.count():
            search.ready(number, ended)
            params, pruner = search.suggest(number)
            config = self.job.config | params
            trial = RunRecord(
                state="complete", trial=number, fold=0, seed=seed, config=config, threads=1, params=params
            )
            for epoch in self.epochs(config, seed):
                trial.curve.epochs.append(epoch)
                if RULES[rule](pruner, trial.curve):
                    trial.state = "pruned"
                    break
            ended[number] = trial
            yield trial

    def best(self, trials: list[RunRecord]) -> float:
        found = [trial.curve.best(self.metric) for trial in trials if trial.state == "complete"]
        return max((best[1].val_score for best in found if best), key=self.metric.gain)


def within(budget: float, trials: Iterator[RunRecord]) -> Iterator[RunRecord]:
    """The trials that end within so many epochs."""
    for trial in trials:
        if (budget := budget - len(trial.curve.epochs)) < 0:
            return
        yield trial


def main(dataset: str, model: str, seeds: list[int]) -> None:
    bench = Bench(dataset, model)
    whole = [list(itertools.islice(bench.search("random", "none", seed), TRIALS)) for seed in seeds]
    budgets = [sum(len(trial.curve.epochs) for trial in trials) for trials in whole]

    def show(title: str, searches: list[list[RunRecord]]) -> None:
        scores = [bench.best(trials) for trials in searches]
        each, mean = ", ".join(map(bench.metric.format, scores)), bench.metric.format(float(np.mean(scores)))
        print(f"{title:44} {mean} ({each}) in {np.mean(list(map(len, searches))):.0f} trials", flush=True)

    show(f"{model} on {dataset}: random, {np.mean(budgets):.0f} epochs", whole)
    for sampler, rule in COMPARED:
        pairs = zip(seeds, budgets, strict=True)
        show(f"  a third: {sampler}, {rule}", [list(within(b / 3, bench.search(sampler, rule, s))) for s, b in pairs])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], list(map(int, sys.argv[3:])) or [0, 1, 2])
