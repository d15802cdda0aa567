"""Tables whose columns have types: Parquet files, and pandas and polars frames."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from harness.ingest.readers.grid import Grid
from harness.ingest.readers.headers import Wanted
from harness.ingest.source import MAX_CELL, check_row_limit, check_size
from harness.support.errors import UserError

NAME = "data"


def read_parquet(path: Path, _: Wanted) -> list[Grid]:
    import pyarrow as pa
    import pyarrow.parquet

    try:
        described = pyarrow.parquet.read_metadata(path)
        check_row_limit(described.num_rows)
        groups = map(described.row_group, range(described.num_row_groups))
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        check_size(path, sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks))
        frame = pl.read_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, pa.ArrowException, OSError) as error:
        raise UserError(f"{path} is truncated or not a Parquet file: {error}") from error
    check_size(path, sum(map(_text_bytes, frame)))
    grid = Grid.of(path.name, path.resolve().parent, frame.get_columns())
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    grid.cells, grid.lines = grid.cells.filter(filled), (filled.arg_true() + 1).to_list()
    return [grid]


def _text_bytes(column: pl.Series) -> int:
    """What the column's text takes once each cell has its own copy."""
    while isinstance(column.dtype, pl.List | pl.Array):
        column = column.explode()
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        counts = column.drop_nulls().alias("text").value_counts()
        return sum(len(text) * count for text, count in counts.iter_rows())
    return int(column.str.len_bytes().cast(pl.Int64).sum()) if column.dtype == pl.String else 0


def check_cells(grid: Grid) -> None:
    for name, column in zip(grid.header, grid.cells, strict=True):
        if isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
            long = column.cast(pl.String).str.len_chars() > MAX_CELL
            if long.any():
                raise UserError(
                    f"{grid.place(long.arg_true()[0])}, column {name}: the cell has more than {MAX_CELL:,} characters, "
                    "which is the limit. Shorten it."
                )


def from_frame(frame: Any) -> Grid:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame) and not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise UserError(f"A dataset is a name, a path, or a pandas or polars frame; this is a {type(frame).__name__}.")
    check_row_limit(len(frame))
    grid = Grid.of(NAME, Path.cwd(), frame.get_columns() if isinstance(frame, pl.DataFrame) else _from_pandas(frame))
    grid.lines = list(range(len(grid.cells)))  # as the frame's owner counts
    if not isinstance(frame, pl.DataFrame) and frame.index.inferred_type == "integer":
        grid.reordered = frame.index.is_unique and not frame.index.is_monotonic_increasing
    return grid


def _from_pandas(frame: Any) -> list[pl.Series]:
    import pyarrow as pa

    if frame.index.names == [None] and frame.index.inferred_type == "string" and "id" not in frame.columns:
        frame = frame.rename_axis("id")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = []
    for name, values in [*((level, frame.index.get_level_values(level)) for level in levels), *frame.items()]:
        try:
            columns.append(pl.Series(str(name), pa.array(values, from_pandas=True)))
        except (pa.ArrowException, pl.exceptions.PolarsError, OverflowError):  # cells of several types
            columns.append(
                series(str(name), [None if gap else v for v, gap in zip(values, values.isna(), strict=True)])
            )
    return columns


def series(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as a column of text, or of lists."""
    values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    filled = [value for value in values if value is not None]
    if not filled or not all(isinstance(value, list | tuple) for value in filled):
        return pl.Series(name, [_text(value) for value in values], pl.String)
    if all(type(item) in (int, float) for value in filled for item in value):
        return pl.Series(name, [value and list(map(float, value)) for value in values], pl.List(pl.Float64))
    return pl.Series(name, [value and list(map(_text, value)) for value in values], pl.List(pl.String))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN
        return ""
    if isinstance(value, float):
        return str(int(value) if value.is_integer() and abs(value) < 2**53 else value)
    is_json = isinstance(value, bool | list | tuple | dict)
    return json.dumps(value, ensure_ascii=False, default=str) if is_json else str(value)
