"""Extract a dataset's features ahead of time, and copy it all into one folder."""

import contextlib
import shutil
from pathlib import Path

from harness import registry
from harness.console import out
from harness.data.dataset import Dataset, is_prepared
from harness.errors import UnsupportedError, UserError
from harness.files import atomic, write_text
from harness.ingest import features
from harness.inputs import MODALITIES
from harness.workflows import summary
from harness.workflows.setup import Data, Setup, resolve


def prepare(
    dataset: Dataset,
    encoders: dict[str, str | None],
    modalities: list[str] | None,
    models: str | None,
    target: Path | None,
) -> None:
    data = Data.of(dataset, encoders, modalities)
    if target:
        _check_target(dataset, target)
    wanted = set() if models else set(data.offered) & set(MODALITIES)
    for entry in registry.find_all(models) if models else []:
        with contextlib.suppress(UnsupportedError) if registry.names_all(models) else contextlib.nullcontext():
            wanted |= Setup.of(entry, data, resolve(entry, data, {}, gpu=False)).inputs
    folders = features.ensure(dataset, data.encoders, wanted)
    summary.describe(dataset, folders, data.offered)
    if target:
        _export(data, folders, target)
    out.print(f"Prepared: {target or dataset.folder}")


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
