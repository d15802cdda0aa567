"""What was found in a dataset, for a person to check."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.table import Table

from harness.analysis.wording import counted
from harness.data.dataset import SPLITS, Dataset, Info
from harness.data.feature import Feature
from harness.support.console import out, warn
from harness.support.errors import some
from harness.tasks import TASKS

LISTED = 20  # problem clips per feature
LISTED_NAMES = 100


def remarks(dataset: Dataset, features: Iterable[Path]) -> list[str]:
    found = [str(remark) for remark in dataset.info.remarks]
    if dataset.info.synthetic:
        found.insert(0, f"{dataset.info.name} is synthetic data: its scores say nothing about real emotions.")
    for folder in features:
        recipe = Feature(folder).recipe
        found += [f"{recipe.name}: {problem}" for problem in recipe.problems[:LISTED]]
        if len(recipe.problems) > LISTED:
            found.append(f"{recipe.name}: {len(recipe.problems) - LISTED} more are listed in {folder / 'feature.json'}")
    return list(dict.fromkeys(found))


def facts(dataset: Dataset, features: Iterable[Path]) -> dict[str, Any]:
    """For a program to check. Under cross-validation the first fold is counted."""
    info = dataset.info
    return {
        "task": info.task,
        "classes": info.classes,
        "rows": {split: int(dataset.in_split(split).sum()) for split in SPLITS},
        "labelled": {split: int((dataset.in_split(split) & dataset.labelled).sum()) for split in SPLITS},
        "dialogues": {split: len(dataset.dialogues(split)) for split in SPLITS},
        "columns": info.columns,
        "unread": [name for names in info.unread.values() for name in names],
        "remarks": remarks(dataset, features),
    }


def _label_rows(dataset: Dataset) -> dict[str, list[str]]:
    """By split, how often each class occurs, or the mean and deviation of each target."""
    if TASKS[dataset.info.task].standardised:
        values = [dataset.labels[dataset.in_split(split) & dataset.labelled] for split in SPLITS]
        cells = [[f"{target.mean():.3g} ± {target.std():.3g}" for target in found.T] for found in values]
    else:
        cells = [[f"{total:,.0f}" for total in dataset.class_totals(split)] for split in SPLITS]
    return dict(zip(dataset.info.classes, map(list, zip(*cells, strict=True)), strict=True))


def _describe_columns(info: Info) -> None:
    if info.columns:
        roles = (f"{role}={some(names.split(','))}" for role, names in info.columns.items())
        out.print(f"Columns: {'; '.join(roles)}")
    for kind, names in info.unread.items():
        out.print(f"Unread {kind}: {some(names, LISTED_NAMES)}")


def describe(dataset: Dataset, features: dict[str, Path], offered: Iterable[str]) -> None:
    info = dataset.info
    folds = f"; {info.folds} folds, of which the first is counted here" if info.folds > 1 else ""
    out.print(f"{info.name}: {len(dataset):,} rows, each with {TASKS[info.task].description}{folds}")
    _describe_columns(info)
    table = Table("", box=box.SIMPLE_HEAD)
    for split in SPLITS:
        table.add_column(split, justify="right")
    names = np.array(dataset.rows["speaker"], dtype=object)
    counts = {
        "dialogues": [len(dataset.dialogues(split)) for split in SPLITS],
        "rows": [dataset.in_split(split).sum() for split in SPLITS],
        "without a label": [(dataset.in_split(split) & ~dataset.labelled).sum() for split in SPLITS],
        "speakers": [len(set(names[dataset.in_split(split)]) - {""}) for split in SPLITS],
    }
    for title, values in counts.items():
        table.add_row(title, *(f"{value:,}" for value in values), end_section=title == "speakers")
    for name, cells in _label_rows(dataset).items():
        table.add_row(name, *cells)
    out.print(table)
    out.print(f"Longest dialogue: {counted(int(dataset.lengths.max()), 'turn')}")
    for name, folder in features.items():
        feature = Feature(folder)
        shape = absent = ""
        if name != "events":
            shape = "" if name in ("words", "tokens") else " × ".join(map(str, feature.values.shape[1:])) + ", "
            absent = f", absent in {count:,} rows" if (count := (~feature.present).sum()) else ""
        out.print(f"Input {name}: {shape}{feature.recipe.encoder}{absent}")
    if rest := sorted(set(offered) - set(features) - {"transcript"}):
        out.print(f"Extracted when a model reads them: {', '.join(rest)}")
    for remark in remarks(dataset, features.values()):
        warn(remark)
