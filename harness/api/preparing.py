"""Extract a dataset's features ahead of time, and copy it all into one folder."""

import contextlib
import json
import shutil
from pathlib import Path
from typing import Any

from harness.api import summary
from harness.api.data import Data
from harness.data.dataset import Dataset, is_prepared
from harness.ingest import features
from harness.ingest.locate import open_dataset
from harness.specs import option
from harness.specs.inputs import FLOAT32, MODALITIES, STORED
from harness.specs.reading import Preparing, Reading
from harness.support.console import out, waiting
from harness.support.errors import UnsupportedError, UserError
from harness.support.files import atomic, write_text


def prepare(source: Any, **options: Any) -> dict[str, Any]:
    asked = option.parse(Preparing, options)
    with waiting("Reading the data"):
        dataset = open_dataset(source, option.part(Reading, asked))
    models, target = asked.model, Path(asked.out) if asked.out else None
    # A dry run encodes nothing, and need not load torch to ask for the fastest precision.
    earlier = [{"precision": FLOAT32}] if asked.dry_run else []
    if target:
        _check_target(dataset, target)
        if is_prepared(target):  # what is added is read like what is there
            earlier.append(Dataset(target).info.encoders.model_dump(include={"text_layers", "precision"}))
    data = Data.of(dataset, asked.encoders(), [name.casefold() for name in asked.modalities] or None, earlier)
    wanted = _read_by(models, data) if models else set(data.offered) & set(MODALITIES)
    if asked.dry_run:
        ready = {name for name in wanted & set(MODALITIES) if getattr(data.encoders, name) == STORED}
        folders = features.ensure(dataset, data.encoders, ready)
    else:
        folders = _extract(data, wanted)
    summary.describe(dataset, folders, data.offered)
    if not asked.dry_run:
        if target:
            _export(data, folders, target)
        out.print(f"Prepared: {target or dataset.folder}")
    facts = summary.facts(dataset, folders.values())
    if asked.json:
        out.print(json.dumps(facts))
    return facts


def _read_by(models: str, data: Data) -> set[str]:
    from harness import registry
    from harness.api.setup import Setup, resolve

    inputs: set[str] = set()
    for entry in registry.find_all(models):
        with contextlib.suppress(UnsupportedError) if registry.names_all(models) else contextlib.nullcontext():
            inputs |= Setup.of(entry, data, resolve(entry, data, {}, gpu=False)).inputs
    return inputs


def _extract(data: Data, names: set[str]) -> dict[str, Path]:
    from harness.training.device import usable_gpus

    return features.ensure(data.dataset, data.encoders, names, gpu=usable_gpus() > 0)


def _check_target(dataset: Dataset, target: Path) -> None:
    """An earlier export of the same data may be added to; anything else that is there stays as it is."""
    if is_prepared(target):
        there = Dataset(target)
        if (there.info.hash, there.info.contents, there.rows) == (
            dataset.info.hash,
            dataset.info.contents,
            dataset.rows,
        ):
            return
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise UserError(f"{target} already holds something else. Give --out a new folder.")


def _export(data: Data, folders: dict[str, Path], target: Path) -> None:
    if not is_prepared(target):
        with atomic(target.resolve()) as draft:
            shutil.copytree(data.dataset.folder, draft)
    for folder in folders.values():
        if not (copy := target / "features" / folder.name).exists():
            with atomic(copy) as draft:
                shutil.copytree(folder, draft, ignore=shutil.ignore_patterns("progress.json"))
    info = data.dataset.info.model_copy(update={"encoders": data.encoders})
    write_text(target / "dataset.json", info.model_dump_json(indent=1))
