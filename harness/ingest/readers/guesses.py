"""Roles that show in what a column holds, whatever its name. A sure one is taken, and a likely one is pointed out."""

import re

import polars as pl

from harness.data.remarks import Remark
from harness.ingest.dialogues import SPLIT_NAMES, TRAIN
from harness.ingest.readers import cells
from harness.ingest.readers.grid import Grid
from harness.ingest.readers.headers import FEATURES, MEDIA, ROLES, Columns, Wanted, plain, role_of
from harness.ingest.readers.media import kind_of
from harness.specs.reading import MAX_FOLDS
from harness.support.errors import UserError, some

DIALOGUE_WORDS = re.compile(r"dial|conv|scene|session|thread|chat|video|episode|meeting|call|interview", re.IGNORECASE)
SPEAKER_WORDS = re.compile(r"speaker|spk|actor|subject|participant|author|user|person\b|^name$", re.IGNORECASE)
FEW = 20  # distinct values in a column of splits
MANY_RUNS = 5


def unread(grid: Grid, columns: Columns) -> list[int]:
    read = {index for found in columns.values() for index in found}
    return [index for index in range(len(grid.header)) if index not in read]


def complete(grid: Grid, columns: Columns, wanted: Wanted) -> list[Remark]:
    """Add to `columns` what is sure."""
    said = wanted.remembered | wanted.named
    for role in ("text", *MEDIA):
        vectors = {"video": "visual", "image": "visual"}.get(role, role) + "_features"
        if role in columns and vectors not in columns and cells.hold_vectors(grid, columns[role][0]):
            columns[vectors] = columns.pop(role)
    for role in FEATURES.keys() & columns.keys() - said.keys():  # a column named `visual` may hold anything
        first, *others = columns[role]
        if not others and plain(grid.header[first]) in ROLES and not cells.hold_vectors(grid, first):
            del columns[role]
    if "fold" in columns and "fold" not in said:
        values = {cell.casefold() for cell in set(cells.texts(grid, columns["fold"][0]))}
        if "split" in columns or grid.split or len(values) < 2 or values & SPLIT_NAMES.keys():
            del columns["fold"]

    likely = {index: found for index in unread(grid, columns) if (found := _likely(grid, index, columns))}
    likely = {index: role for index, role in likely.items() if said.get(role) != ""}
    splits = [index for index, role in likely.items() if role == "split"]
    if splits and "split" not in columns and wanted.labelled:
        if splits[1:]:
            raise UserError(
                f"{grid.name} has splits in several columns: {some(grid.header[index] for index in splits)}. "
                "Name one with --column split=NAME."
            )
        columns["split"] = splits
    if not columns.keys() & {"text", *MEDIA, *FEATURES} and not wanted.has_features:
        columns |= {role: [index] for index, role in reversed(likely.items()) if role in MEDIA}
    if "label" not in said and [plain(grid.header[k]) for k in columns.get("label", [])] in (["target"], ["class"]):
        likely |= {k: "label" for k in unread(grid, columns) if role_of(grid.header[k]) == "label"}  # as of a stance
    left = set(unread(grid, columns))
    matter = {index: role for index, role in likely.items() if wanted.labelled or role == "dialogue"}
    return [Remark.on("unread_role", [grid.header[k].strip()], subject=role) for k, role in matter.items() if k in left]


def _is_split(grid: Grid, index: int) -> bool:
    values = {cell.casefold() for cell in set(cells.texts(grid, index))} - {""}
    named = {SPLIT_NAMES[value] for value in values if value in SPLIT_NAMES}
    if grid.split and values and values <= SPLIT_NAMES.keys():
        return True
    tested = len(named) > 1 or any("test" in value for value in values)
    return len(values) <= FEW and TRAIN in named and tested


def _likely(grid: Grid, index: int, columns: Columns) -> str | None:
    name, column = grid.header[index], grid.cells.to_series(index)
    if cells.hold_vectors(grid, index):
        return None if columns.keys() & FEATURES.keys() else "text_features"
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Enum)) or not name.strip():
        return None
    values = cells.text_column(grid, index)
    distinct, runs = values.n_unique(), len(values.rle())
    if distinct <= FEW and _is_split(grid, index):
        return "split"
    if "fold" in name.casefold() and 1 < distinct <= MAX_FOLDS and "fold" not in columns:
        return "fold"
    kinds = {kind_of(cell) for cell in values.head(FEW) if cell}
    if len(kinds) == 1 and (kind := kinds.pop()):
        return None if kind in columns else kind
    if not 1 < distinct < len(values) or (values == "").any():
        return None
    if SPEAKER_WORDS.search(name.strip()):
        return None if "speaker" in columns else "speaker"
    if "dialogue" in columns:
        return None
    in_runs = MANY_RUNS <= runs == distinct <= len(values) / 2
    return "dialogue" if "text" in columns and (in_runs or DIALOGUE_WORDS.search(name)) else None
