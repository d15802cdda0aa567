"""Label a table with a row's final models."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from harness.analysis.render.plain import csv_text
from harness.analysis.wording import counted
from harness.api.restoring import final_models
from harness.data.dataset import Dataset
from harness.ingest.unlabelled import open_unlabelled
from harness.specs.reading import Reading
from harness.study import predictions
from harness.study.row import Row
from harness.support import outputs
from harness.support.console import out
from harness.support.errors import UserError
from harness.support.files import scratch
from harness.training.evaluate import predict


def _outputs(row: Row, dataset: Dataset) -> tuple[np.ndarray, float]:
    total, thresholds = np.zeros((len(dataset), len(dataset.info.classes))), list[float]()
    for run, model, loader in final_models(row, dataset, set()):
        total += predict(model, loader, np.arange(len(dataset))).probabilities
        thresholds.append(run.threshold)
    return total / len(thresholds), float(np.mean(thresholds))


def label(row: Row, table: Any, reading: Reading, target: Path | None = None) -> pl.DataFrame:
    """With a `target`, the result is also written there."""
    if target and target.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"--out must end in .csv or .parquet, but is {target}.")
    if target and isinstance(table, str | Path) and target.resolve() == Path(table).resolve():
        raise UserError("--out is the input file itself. Give it another name.")
    if target:
        outputs.check_file(target)
    info = row.study.record.dataset
    with scratch() as folder:
        dataset, given = open_unlabelled(table, info, reading, folder)
        found, threshold = _outputs(row, dataset)
    added = pl.DataFrame(predictions.columns(info, found[np.argsort(dataset.rows["source_row"])], threshold))
    mark = " (given)"
    while any(name + mark in given for name in added.columns):
        mark += " (given)"
    labelled = given.rename({name: name + mark for name in added.columns if name in given}).with_columns(added)
    if target:
        outputs.write_file(target, _content(labelled, target.suffix.lower()))
        synthetic = ", trained on synthetic data" if info.synthetic else ""
        out.print(f"{counted(len(labelled), 'turn')} labelled by {row.record.title}{synthetic}: {target}")
    return labelled


def _content(table: pl.DataFrame, suffix: str) -> str | bytes:
    if suffix == ".csv":
        return csv_text([table.columns, *table.iter_rows()])
    table.write_parquet(stream := io.BytesIO())
    return stream.getvalue()
