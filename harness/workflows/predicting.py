"""Label a table with a row's final models, through the very features they were trained on."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from harness import allocation
from harness.analysis.render.plain import csv_text
from harness.console import out, warn
from harness.data.dataset import Dataset
from harness.data.feature import Feature
from harness.errors import UserError
from harness.files import write_text, write_with
from harness.ingest import features
from harness.ingest.assemble import assemble_unlabelled
from harness.ingest.readers.grid import Grid, read_grid
from harness.ingest.readers.table import from_grid
from harness.inputs import MODALITIES, MODALITY_OF, STORED
from harness.study import predictions
from harness.study.folder import Study
from harness.study.row import Row
from harness.workflows.summary import remarks

COLUMNS = {"text": "a text column", "audio": "an audio or video column", "visual": "a video or image column"}


def choose(name: str, model: str | None) -> Row:
    study = Study.find(name)
    rows = [row for row in ([study.choose(model)] if model else study.rows()) if row.is_finished()]
    if not rows:
        raise UserError(
            f"{model or 'No model'} {'has not' if model else 'has'} finished in {name}. Continue its sweep."
        )
    return max(rows, key=lambda row: study.metric.gain(row.val_score()))


def _features(row: Row, dataset: Dataset) -> dict[str, Path]:
    record, folders = row.record, {}
    available = features.origins(dataset, row.encoders)
    for name in set(record.inputs) - {"label_vectors"}:  # those are part of the checkpoint
        recipe, origin = record.features.get(name), available.get(name)
        if name == "events" and recipe and recipe.encoder != STORED:  # an events column does not replace the tagger
            origin = features.Origin("text", recipe.encoder) if "transcript" in available else None
        if origin is None or (recipe and (origin.encoder == STORED) != (recipe.encoder == STORED)):
            stored = "an events column" if name == "events" else f"the columns {name}_0, {name}_1, ..."
            needed = stored if recipe and recipe.encoder == STORED else COLUMNS[MODALITY_OF[name]]
            raise UserError(f"{record.title} was trained on {name} from {needed}, which this table lacks. Add it.")
        if recipe:
            folders[name] = features.extract(dataset, name, origin)
            if Feature(folders[name]).recipe.version != recipe.version:
                raise UserError(f"{recipe.encoder} has changed since {record.title} was trained on its features.")
    return folders


def _probabilities(row: Row, dataset: Dataset) -> tuple[np.ndarray, float]:
    folders = _features(row, dataset)
    for remark in remarks(dataset, folders.values()):
        warn(remark)

    import torch

    from harness.data.loader import Loader
    from harness.training import checkpoint, device
    from harness.training.evaluate import predict

    where = device.setup(min(torch.get_num_threads(), allocation.cpus()), torch.cuda.is_available())
    total, thresholds = np.zeros((len(dataset), len(dataset.info.classes))), []
    for fold in row.study.folds:
        runs = [run for run in row.finals(fold) if run.state == "complete"]
        saved = checkpoint.describe(row.run_folder(fold, runs[0].seed))
        for name in set(MODALITIES) & set(folders):
            given, trained = Feature(folders[name]).values.shape[1], saved.built_for.shapes[name][0]
            if given != trained:
                raise UserError(f"The table has {given} {name} features, but the model was trained on {trained}.")
        loader = Loader(dataset, folders, where, fitted=saved.fitted)
        for run in runs:
            model = checkpoint.load(row.run_folder(fold, run.seed), row.entry(), where)
            total += predict(model, loader, np.arange(len(dataset))).probabilities
            thresholds.append(run.threshold)
    return total / len(thresholds), float(np.mean(thresholds))


def label(row: Row, path: Path) -> pl.DataFrame:
    if not path.is_file():
        raise UserError(f"There is no table file {str(path)!r}.")
    info, grid = row.study.record.dataset, read_grid(path)
    source = from_grid(grid, ignore=["label"])
    if (splits := source.columns.pop("split", None)) and "dialogue" in source.columns:  # ids may restart in each
        pairs = zip(source.columns["dialogue"], splits, strict=True)
        source.columns["dialogue"] = [name and f"{name} ({split.casefold()})" for name, split in pairs]
    with tempfile.TemporaryDirectory() as scratch:
        dataset = assemble_unlabelled(source, info, Path(scratch))
        probabilities, threshold = _probabilities(row, dataset)
    probabilities = probabilities[np.argsort(dataset.rows["source_row"])]
    added = {"predicted": predictions.class_names(info, probabilities, threshold)}
    return _original(grid).with_columns(pl.DataFrame(added | predictions.per_class("p", info, probabilities)))


def _original(grid: Grid) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for name, column in zip(grid.header, grid.cells, strict=True):
        columns[f"{name} ({len(columns) + 1})" if name in columns else name] = column
    return pl.DataFrame(columns)


def label_to_file(row: Row, path: Path, target: Path) -> None:
    if target.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"--out must end in .csv or .parquet, but is {target}.")
    if target.resolve() == path.resolve():
        raise UserError("--out is the input file itself. Give it another name.")
    table = label(row, path)
    if target.suffix.lower() == ".parquet":
        write_with(target, table.write_parquet)
    else:
        write_text(target, csv_text([table.columns, *table.iter_rows()]))
    synthetic = ", trained on synthetic data" * row.study.record.dataset.synthetic
    out.print(f"{len(table):,} rows labelled by {row.record.title}{synthetic}: {target}")
