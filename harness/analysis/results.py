"""A study's finished rows, with their predictions loaded and their folds pooled."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from harness.analysis import bootstrap
from harness.analysis.layout import Layout
from harness.analysis.wording import listing
from harness.specs.objective import Objective
from harness.study import predictions
from harness.study.folder import Study
from harness.study.predictions import Scored
from harness.study.records import RunRecord
from harness.study.row import Row
from harness.support.files import digest
from harness.tasks.metrics import Metric

PROPER_NAMES = {name.lower(): name for name in ("MELD", "DailyDialog", "EmoryNLP", "IEMOCAP", "MOSI", "RAVDESS")}
MIN_SPEAKERS = 20  # to resample speakers rather than lone samples


@dataclass
class Result:
    """The runs of one row, or of one of its ablations, by seed. Only seeds that finished every fold count."""

    row: Row
    split: str
    runs: dict[int, list[RunRecord]]
    title: str
    ablation: str | None = None

    @classmethod
    def of(cls, row: Row, split: str, ablation: str | None = None) -> "Result":
        finals = [run for fold in row.study.folds for run in row.finals(fold, ablation) if run.state == "complete"]
        runs = {seed: [run for run in finals if run.seed == seed] for seed in row.record.final_seeds}
        whole = {seed: found for seed, found in runs.items() if len(found) == len(row.study.folds)}
        return cls(row, split, whole, row.record.title, ablation)

    def variant(self, split: str, ablation: str | None = None) -> "Result":
        return replace(Result.of(self.row, split, ablation), title=self.title)

    @property
    def name(self) -> str:
        return self.row.record.name

    @property
    def objective(self) -> Objective:
        return self.row.study.record.objective

    @property
    def finals(self) -> list[RunRecord]:
        return [run for runs in self.runs.values() for run in runs]

    def folder(self, run: RunRecord) -> Path:
        return self.row.run_folder(run.fold, run.seed, self.ablation)

    @cached_property
    def scored(self) -> dict[int, Scored]:
        """By seed; empty if the runs were not scored on the split."""
        file, info = predictions.FILES[self.split], self.row.study.record.dataset
        return {
            seed: predictions.read([(self.folder(run) / file, run.threshold) for run in runs], info)
            for seed, runs in self.runs.items()
            if self.split == "val" or all(run.test for run in runs)
        }

    @cached_property
    def scores(self) -> dict[int, dict[str, float]]:
        return {s: self.objective.scores(p.truth, p.outputs, p.thresholds) for s, p in self.scored.items()}

    @cached_property
    def tallies(self) -> dict[int, np.ndarray]:
        return {s: self.objective.tallies(p.truth, p.outputs, p.thresholds) for s, p in self.scored.items()}

    @cached_property
    def ensemble(self) -> Scored:
        """The seeds' outputs and thresholds averaged, as `predict` does."""
        runs = list(self.scored.values())
        outputs, thresholds = np.mean([run.outputs for run in runs], 0), np.mean([run.thresholds for run in runs], 0)
        return replace(runs[0], outputs=outputs, thresholds=thresholds)

    def test_scores(self, run: RunRecord) -> Mapping[str, float | None]:
        """Of one run. Metrics that came after it was recorded are computed from its predictions."""
        if not run.test or run.test.keys() >= self.objective.kind.metrics.keys():
            return run.test or {}
        file = self.folder(run) / predictions.FILES["test"]
        found = predictions.read([(file, run.threshold)], self.row.study.record.dataset)
        return self.objective.scores(found.truth, found.outputs, found.thresholds) | run.test

    @cached_property
    def collapsed_runs(self) -> int:
        """How many runs gave one answer to every turn, although the labels vary."""
        runs = [scored.of_fold(fold) for scored in self.scored.values() for fold in self.row.study.folds]
        varied = [run for run in runs if (run.truth != run.truth[:1]).any()]
        return sum(self.objective.kind.has_collapsed(run.outputs, run.thresholds) for run in varied)

    def values(self, metric: str) -> list[float]:
        return [scores[metric] for scores in self.scores.values()]

    def val_scores(self) -> list[float]:
        return [float(np.mean([run.val_score or 0 for run in runs])) for runs in self.runs.values()]


class Results:
    """`rows` and `scored` are what the layout shows, in its order. `finished` and `family` hold hidden rows too."""

    def __init__(self, study: Study, split: str | None = None, layout: Layout | None = None) -> None:
        self.layout = layout or Layout()
        self.study, self.info, self.objective = study, study.record.dataset, study.record.objective
        self.task, self.kept = self.objective.kind, self.objective.kept(len(self.info.classes))
        self.all_rows = study.rows()
        finished = [row for row in self.all_rows if row.is_finished()]
        tested = any(run.test for row in finished for run in row.finals(0))
        self.split = split or ("test" if tested else "val")
        found = (replace(Result.of(row, self.split), title=self.title(row)) for row in finished)
        self.finished = [result for result in found if result.runs]
        self.family = [result for result in self.finished if result.scored]
        by_name = {result.name: result for result in self.finished}
        self.blocks = self.layout.arranged(list(by_name))
        self.rows = [by_name[name] for _, names in self.blocks for name in names]
        self.scored = [result for result in self.rows if result.scored]
        self.unfinished = [row for row in self.all_rows if row.record.name not in by_name]

    def on(self, split: str) -> "Results":
        return Results(self.study, split, self.layout)

    @property
    def whole(self) -> "Results":
        """With every row, in the record's order: for the files that programs read."""
        other = copy.copy(self)
        other.rows, other.scored = self.finished, self.family
        return other

    def title(self, row: Row) -> str:
        return self.layout.titles.get(row.record.name, row.record.title)

    def divided[Line](self, lines: Mapping[str, Line]) -> tuple[list[list[Line]], list[str]]:
        """A table's lines, given by row, as its sections and their titles."""
        sections = [[lines[name] for name in names if name in lines] for _, names in self.blocks]
        return sections, [heading for heading, _ in self.blocks]

    def featured(self) -> list[Result]:
        """For a figure with room for a few: the author's rows, and then the best on validation."""
        return sorted(self.scored, key=lambda result: (result.name not in self.layout.ours, -self._val_gain(result)))

    @cached_property
    def ranks(self) -> list[str]:
        """The shown rows' names, with the featured first."""
        return list(dict.fromkeys(result.name for result in self.featured() + self.rows))

    def _val_gain(self, result: Result) -> float:
        return self.metric.gain(float(np.mean(result.val_scores())))

    @property
    def plain_name(self) -> str:
        """Of the data: the layout's, or a known corpus's own, or else the study's."""
        name = self.study.record.name
        return self.layout.dataset or PROPER_NAMES.get(self.info.name, PROPER_NAMES.get(name, name))

    @property
    def name(self) -> str:
        """As a caption gives it."""
        return f"{self.plain_name} (synthetic data)" if self.info.synthetic else self.plain_name

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The task's, with as many decimals as suit this data."""
        typical = self.trivial_scores if self.family else {}
        return {name: metric.sized_for(typical.get(name, 0)) for name, metric in self.task.metrics.items()}

    @property
    def metric(self) -> Metric:
        return self.metrics[self.objective.name]

    @property
    def counted_classes(self) -> list[int]:
        return np.arange(len(self.info.classes))[self.kept].tolist()

    @property
    def without(self) -> str:
        """Follows a score's name in a caption, to name the classes that count in no score."""
        ignored = [f"“{name}”" for name in self.objective.options(self.info)[1]]
        return f" without {listing(ignored)}" if ignored else ""

    @property
    def objective_name(self) -> str:
        return self.metric.name + self.without

    @property
    def in_percent(self) -> str:
        """For a caption."""
        return " in percent" if self.metric.percent else ""

    @property
    def pooled(self) -> str:
        """For a caption."""
        return f", pooled over {self.info.folds} folds" if self.info.folds > 1 else ""

    @property
    def split_name(self) -> str:
        return {"val": "validation", "test": "test"}[self.split]

    @cached_property
    def sample(self) -> Scored:
        """Any one run's predictions, for the rows and labels that all share."""
        return next(iter(self.family[0].scored.values()))

    @cached_property
    def reference(self) -> Result:
        """The row that the others are compared with: the author's, or else the best on validation."""
        ours = [result for result in self.family if result.name in self.layout.ours[:1]]
        return max(ours or self.family, key=self._val_gain)

    @property
    def reference_name(self) -> str:
        """As it stands within a sentence, with the reason for its choice."""
        is_ours = self.reference.name in self.layout.ours[:1]
        return self.reference.title if is_ours else f"{self.reference.title} (the best on validation)"

    @cached_property
    def unit(self) -> str:
        enough_speakers = self.sample.frame["speaker"].n_unique() >= MIN_SPEAKERS
        return "dialogues" if self.info.conversational else "speakers" if enough_speakers else "samples"

    @cached_property
    def resampler(self) -> bootstrap.Resampler:
        if self.unit == "speakers":
            keys = ["speaker"]
        else:  # the folds' test splits share nothing, but a dialogue that several of them validate on is still one
            keys = ["fold", "dialogue"] if self.split == "test" else ["dialogue"]
        units = self.sample.frame.select(pl.struct(keys).rank("dense") - 1).to_series().to_numpy()
        return bootstrap.Resampler(self.objective, units)

    def draws(self, result: Result, seeds: list[int] | None = None) -> np.ndarray | None:
        """The bootstrap's scores, unless there are too few seeds or units to tell how they vary."""
        tallies = [tally for seed, tally in result.tallies.items() if seeds is None or seed in seeds]
        if len(tallies) < 2 or self.resampler.units < bootstrap.MIN_UNITS:
            return None
        return self.resampler.scores(tallies, int(digest(result.name, result.ablation), 16))

    @cached_property
    def row_draws(self) -> dict[str, np.ndarray]:
        return {r.name: draws for r in self.family if (draws := self.draws(r)) is not None}

    @cached_property
    def p_values(self) -> dict[str, float]:
        """By row: of the difference from the reference, after Holm's correction. Hidden rows count too."""
        others = dict(self.row_draws)
        reference = others.pop(self.reference.name, None)
        if reference is None or not others:
            return {}
        raw = [bootstrap.p_value(draws - reference) for draws in others.values()]
        return dict(zip(others, bootstrap.holm(raw), strict=True))

    @cached_property
    def trivial(self) -> np.ndarray:
        """The outputs of always the commonest training class that counts, or of the mean training label."""
        means = np.array(self.study.record.train_shares)[self.sample.frame["fold"].to_numpy()]
        return self.task.trivial(means, self.kept)

    @cached_property
    def trivial_scores(self) -> dict[str, float]:
        return self.objective.scores(self.sample.truth, self.trivial)

    def leading(self, count: int | None = None) -> list[str]:
        """The metrics of a table with room for so many, or of the main one. The objective is always among them."""
        names = list(self.task.leading(ignoring=bool(self.objective.ignored))[:count])
        return names if self.objective.name in names else [self.objective.name, *names[:-1]]
