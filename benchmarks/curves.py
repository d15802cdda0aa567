"""Learning curves that any protocol can be replayed on: each epoch's tallies, for each validation dialogue.

    python -m benchmarks.curves DATASET MODEL[,MODEL] POOL SETTINGS SEEDS

trains the first so many settings of a pool on so many seeds. Curves are kept under runs/, so none is trained twice.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness import registry
from harness.api.data import Data
from harness.api.setup import Setup, resolve
from harness.data.loader import Loader
from harness.ingest.locate import open_dataset
from harness.protocol.search import Search
from harness.specs.settings import Settings
from harness.study.curve import Epoch
from harness.support.files import digest
from harness.training import device
from harness.training.averaging import Average
from harness.training.evaluate import predict
from harness.training.loop import Run
from harness.training.optimiser import Optimiser

AVERAGES = {"none": (0, 1), "short": (2, 9), "middle": (2, 3), "long": (4, 1.5)}  # epochs, and warm-up
PATIENCE, EPOCHS = 4, 24
WIDTHS = {"hidden", "width", "state", "text", "head_width", "filters"}


class Curves(NamedTuple):
    tallies: np.ndarray  # [average, epoch, dialogue, statistic, class]
    losses: np.ndarray  # [average, epoch, dialogue], summed over its turns


class Averages(list[Average]):
    """Averaging does not change training, so one run serves every kind."""

    def update(self, step: int, steps_per_epoch: int) -> None:
        for average in self:
            average.update(step, steps_per_epoch)


class Bench:
    def __init__(self, dataset: str, model: str, **encoders: str) -> None:
        entry, data = registry.find(model), Data.of(open_dataset(dataset), dict(encoders), None)
        self.setup = Setup.of(entry, data, resolve(entry, data, {}, gpu=False))
        self.job = self.setup.job(seed=0, threads=1)
        self.loader = Loader(data.dataset, self.job.features, device.setup(1, False))
        self.metric = self.job.objective.metric
        features = digest(sorted(path.name for path in self.job.features.values()))
        self.folder = Path("runs", "_curves", data.dataset.info.hash, entry.name, features)

    @classmethod
    def of(cls, dataset: str, model: str, pool: str) -> "Bench":
        return cls(dataset, model, **({"text_layers": "last"} if pool == "bare" else {}))

    def pool(self, name: str, count: int) -> list[Settings]:
        """`shared` is the defaults and then random draws; `bare` is those as 0.1.0 had them, on the last layer."""
        space = self.setup.space
        if name == "dropout":
            return [space.defaults | {"input_dropout": rate} for rate in (0.0, 0.2, 0.4)[:count]]
        search = Search(space, self.metric, "random", 0, 1)
        drawn = [space.defaults | search.suggest(number, ()) for number in range(count)]
        if name == "shared":
            return drawn
        model = self.setup.entry.name
        undone = {key: space.defaults[key] for key in WIDTHS & set(space.ranges) if model != "bclstm"}
        return [each | undone | ({} if model in ("dergcn", "gcal") else {"input_dropout": 0.0}) for each in drawn]

    def path(self, settings: Settings, seed: int) -> Path:
        unaveraged = {key: value for key, value in settings.items() if key not in ("weight_averaging", "patience")}
        return self.folder / f"{digest(unaveraged, seed)}.npz"

    def curves(self, settings: Settings, seed: int) -> Curves:
        path = self.path(settings, seed)
        if not path.exists():
            tallies, losses = (np.stack(each, 1) for each in zip(*self._train(settings, seed), strict=True))
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(path, tallies=tallies, losses=losses)
        with np.load(path) as stored:
            return Curves(stored["tallies"], stored["losses"])

    def _train(self, settings: Settings, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Until the score and loss have stalled, without an average and with the middle one."""
        run: Any = Run(self.job.model_copy(update={"config": settings, "seed": seed}), self.loader)
        stage = run.model.stages()[-1]
        run.model.stage = stage.name
        optimisers = [Optimiser(update, run.model.config) for update in stage.updates]
        averages = Averages(Average(run.model.parameters(), *each) for each in AVERAGES.values())
        gains = []
        for _ in range(EPOCHS):
            loss, seconds = run._train(optimisers, averages, run.curve.epochs, self.job.epochs)
            tallies, losses = (np.stack(each) for each in zip(*(self._tally(run, a) for a in averages), strict=True))
            yield tallies, losses
            scores = self.metric.of_totals(tallies.sum(1))
            facts = {"loss": loss, "val_loss": losses[0].sum(), "val_score": scores[0], "seconds": seconds}
            run.curve.epochs.append(Epoch(stage=stage.name, scored=True, **facts))
            gains.append(np.r_[self.metric.gain(scores[::2]), -losses[::2].sum(1)])
            if len(gains) - 1 - np.argmax(gains, 0).max() >= PATIENCE:
                return

    def _tally(self, run: Run, average: Average) -> tuple[np.ndarray, np.ndarray]:
        with average.in_place():
            outputs = predict(run.model, self.loader, run.validation).probabilities
        truth = self.loader.dataset.labels[run.validation]
        starts = np.unique(self.loader.dialogue[run.validation], return_index=True)[1]
        dialogues = zip(np.split(truth, starts[1:]), np.split(outputs, starts[1:]), strict=True)
        losses = [len(labels) * self.loader.task.validation_loss(labels, each) for labels, each in dialogues]
        return np.add.reduceat(self.job.objective.tallies(truth, outputs).astype(np.float32), starts), np.array(losses)


def main(dataset: str, models: str, pool: str, count: str, seeds: str) -> None:
    for model in models.split(","):
        bench = Bench.of(dataset, model, pool)
        for number, settings in enumerate(bench.pool(pool, int(count))):
            for seed in range(int(seeds)):
                scores = bench.metric.of_totals(bench.curves(settings, seed).tallies.sum(2))
                best = ", ".join(bench.metric.format(max(each, key=bench.metric.gain)) for each in scores)
                print(f"{model}, setting {number}, seed {seed}: {best} in {scores.shape[1]} epochs", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
