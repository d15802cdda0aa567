"""JSON and JSON Lines: turns, alone or in dialogues, however deeply those are nested."""

import functools
import io
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.ingest.dialogues import SPLIT_NAMES
from harness.ingest.readers.frames import series
from harness.ingest.readers.grid import Grid
from harness.ingest.readers.headers import FEATURES, MEDIA, Wanted, plain
from harness.ingest.readers.packed import inner, read_text
from harness.ingest.source import check_row_limit
from harness.support.errors import UserError

CONTENT = {"text", "label", *MEDIA, *FEATURES}
WRAPPERS = {"data", "dataset", "rows", "records", "items", "samples", "examples", "annotations"}
SPARE_CELLS, SPARSEST = 1_000_000, 50  # the table may have that many cells, and that many for each filled one

Trail = tuple[str | int, ...]  # the keys and indices that lead to a value


@dataclass
class Run:
    """Turns that stand side by side."""

    trail: Trail
    inherited: dict[str, Any]  # the plain values of the objects around them
    turns: list[tuple[str | int, dict[str, Any]]]


def read(path: Path, wanted: Wanted) -> list[Grid]:
    try:
        reader = _Reader(path, wanted)
        return [reader.grid(*_parse(path, reader.build))]
    except RecursionError as error:
        raise UserError(f"{path} is nested too deeply to be a list of turns or dialogues.") from error
    except UnicodeEncodeError as error:
        raise UserError(f"{path} holds half of a character, {error.object[error.start]!a}. Remove it.") from error


def _parse(path: Path, build: Callable[[list[tuple[str, Any]]], Any]) -> tuple[Any, list[int] | None]:
    """The content and, where it is a value per line, their numbers. Either form is found under either suffix."""
    text, decoder = read_text(path), json.JSONDecoder(object_pairs_hook=build)
    values: list[Any] = []
    lines, skipped = [], 0
    try:
        first, end = decoder.raw_decode(text, len(text) - len(text.lstrip()))
        if not text[end:].strip() and (inner(path).suffix.lower() == ".json" or "\n" in text.strip()):
            return first, None
        for skipped, line in enumerate(io.StringIO(text, newline=None)):
            if line.strip():
                values.append(decoder.decode(line.rstrip()))
                lines.append(skipped + 1)
                check_row_limit(len(values))
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {skipped + error.lineno}, character {error.colno}: not valid JSON ({error.msg}), "
            "or the file is truncated."
        ) from error
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}") from error
    return values, lines


def _holds_objects(value: Any) -> bool:
    while isinstance(value, list) and value:
        value = value[0]
    return isinstance(value, dict)


def _flat(turn: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in turn.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        else:
            cells[prefix + key] = value
    return cells


class _Reader:
    def __init__(self, path: Path, wanted: Wanted) -> None:
        self.path, self.wanted = path, wanted
        self.role_of = functools.cache(wanted.role_of)
        self.texts = 0

    def build(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Each object as it is parsed, so that too many turns are refused early."""
        if len(found := dict(pairs)) < len(pairs):
            twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise UserError(f"{self.path} has the key {twice!r} twice in one object. Give each its own.")
        self.texts += "text" in map(self.role_of, found)
        check_row_limit(self.texts)
        return found

    def _is_turn(self, node: dict[str, Any]) -> bool:
        nested = {key: value for key, value in node.items() if type(value) in (list, dict) and _holds_objects(value)}
        if not nested:
            return True
        roles = {self.role_of(key) for key in node if key not in nested}
        return "text" in roles or (bool(roles & CONTENT) and all(isinstance(value, dict) for value in nested.values()))

    def _by_column(self, node: Any) -> list[dict[str, Any]] | None:
        """The rows of a table that is stored as a list or a dictionary per column, as pandas does."""
        if not isinstance(node, dict) or not CONTENT & set(map(self.role_of, node)):
            return None
        if not all(isinstance(column, list | dict) for column in node.values()):
            return None
        columns = {key: cells if isinstance(cells, dict) else dict(enumerate(cells)) for key, cells in node.items()}
        first = next(iter(columns.values()))
        if any(cells.keys() != first.keys() or _holds_objects([*cells.values()]) for cells in columns.values()):
            return None
        return [{key: cells[row] for key, cells in columns.items()} for row in first]

    def _runs(self, node: Any, trail: Trail, inherited: dict[str, Any]) -> Iterator[Run]:
        children = list(node.items() if isinstance(node, dict) else enumerate(node))
        if isinstance(node, dict):
            inherited = inherited | {key: value for key, value in node.items() if not isinstance(value, list | dict)}
        run = Run(trail, inherited, [])
        for key, child in children:
            if isinstance(child, dict) and self._is_turn(child):
                run.turns.append((key, child))
            elif _holds_objects(child):
                yield from self._runs(child, (*trail, key), inherited)
            elif isinstance(node, list) and child != []:
                raise UserError(
                    f"{self.path}, at {'/'.join(map(str, (*trail, key)))}: {json.dumps(child)[:40]} is no turn. "
                    'Write each as an object, such as {"text": "...", "label": "joy"}.'
                )
        if run.turns:
            yield run

    def _dialogues(self, runs: list[Run]) -> list[str] | None:
        """A name for each run, if they are dialogues: its own id where that tells it from the others."""
        trails = [[key for key in run.trail if str(key).casefold() not in WRAPPERS] for run in runs]
        if not any(str(key).casefold() not in SPLIT_NAMES for trail in trails for key in trail):
            return None
        for role in ("dialogue", "scene", "id"):
            ids = [next((str(v) for key, v in run.inherited.items() if self.role_of(key) == role), "") for run in runs]
            if all(ids) and len(set(ids)) == len(ids):
                return ids
        # Positions restart in each file, so the file's name goes first.
        named = [trail if trail and isinstance(trail[0], str) else [inner(self.path).stem, *trail] for trail in trails]
        return ["/".join(map(str, trail)) for trail in named]

    def _outer(self, run: Run, name: str | None) -> dict[str, Any]:
        """What the objects around a run give each of its turns. A dialogue's own label or id is not a turn's."""
        cells = {}
        for key, value in run.inherited.items():
            role = self.role_of(key)
            is_named = plain(key) in self.wanted.roles and (role != "label" or role in self.wanted.named)
            if is_named or role not in ("label", "id", "dialogue", "scene", *MEDIA):
                cells[key] = value
            elif str(value) != name:
                cells[f"(outer) {key}"] = value
        return cells

    def grid(self, content: Any, lines: list[int] | None) -> Grid:
        content = self._by_column(content) or content
        if not isinstance(content, list | dict) or (isinstance(content, dict) and self._is_turn(content)):
            content = [content]
        found = list(self._runs(content, (), {}))
        has_content = [any(self.role_of(key) in CONTENT for _, turn in run.turns for key in turn) for run in found]
        runs = [run for run, has in zip(found, has_content, strict=True) if has or not any(has_content)]
        passed = [run.trail for run, has in zip(found, has_content, strict=True) if not has and any(has_content)]
        check_row_limit(sum(len(run.turns) for run in runs))
        names = self._dialogues(runs)

        rows, places = [], []
        for index, run in enumerate(runs):
            splits = [key for key in run.trail if str(key).casefold() in SPLIT_NAMES]
            given = {"split": splits[0]} if splits else {}
            given |= {"dialogue": names[index]} if names else {}
            outer = self._outer(run, names[index] if names else None)
            for key, turn in run.turns:
                cells = outer | _flat(turn)
                roles = set(map(self.role_of, cells))
                derived = given | ({"id": key} if isinstance(key, str) else {})
                rows.append({role: value for role, value in derived.items() if role not in roles} | cells)
                places.append(lines[int((*run.trail, key)[0])] if lines else len(rows))
        header = list(dict.fromkeys(key for row in rows for key in row))
        if len(header) * len(rows) > SPARE_CELLS + SPARSEST * sum(map(len, rows)):
            raise UserError(f"{self.path} has {len(header):,} different keys. Give every turn the same ones.")
        columns = [series(key, [row.get(key) for row in rows]) for key in header]
        grid = Grid.of(self.path.name, self.path.resolve().parent, columns, "line" if lines else "turn")
        grid.lines = places
        keys = (next((key for key in trail[::-1] if isinstance(key, str)), "(top level)") for trail in passed)
        grid.unread = {"columns": list(dict.fromkeys(keys))}
        return grid
