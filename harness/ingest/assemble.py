"""Check a source and write it as a prepared folder."""

from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from harness.data.dataset import SPLITS, Dataset, Info, is_prepared
from harness.data.events import KINDS
from harness.data.feature import Recipe, save_arrays
from harness.data.remarks import Remark
from harness.ingest import corpora, dialogues, leaks
from harness.ingest.label_values import Labels
from harness.ingest.labels import read_labels, unify
from harness.ingest.source import MAX_CELL, Source, check_row_limit, fold_case
from harness.ingest.splits import Splitter
from harness.specs.inputs import STORED, Encoders
from harness.specs.reading import Reading
from harness.support.errors import UserError
from harness.support.files import atomic, cache_folder, digest, digest_files, write_json, write_text
from harness.tasks import TASKS

GENDERS = {"": -1, "f": 0, "female": 0, "woman": 0, "m": 1, "male": 1, "man": 1}
LOPSIDED_TURNS, LOPSIDED_SHARE = 10, 0.5  # at least so many, and a share that is larger by so much
# Windows punctuation that was once decoded as Latin-1, as in older copies of MELD: U+0092 for ’.
MISREAD_PUNCTUATION = {code: bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}


def assemble(source: Source, reading: Reading | None = None) -> Dataset:
    """The source as a prepared dataset, in the cache."""
    reading = reading or Reading()
    labels, remarks = read_labels(source, reading)
    _check_inputs(source, "nothing to learn from")
    grouped, order_remarks = dialogues.group(source)
    grouped, hidden_remarks = _without_hidden_splits(grouped, _labelled(labels.values))
    ties = leaks.Ties.of(source, grouped)
    splits, split_remarks = Splitter(source, grouped, ties).assign(reading.folds)
    remarks += order_remarks + hidden_remarks + split_remarks + leaks.find(source, grouped, ties, splits)
    row_splits = np.repeat(splits, [len(dialogue.rows) for dialogue in grouped], axis=1)
    values = labels.values[_order(grouped)]
    remarks += _check_splits(labels, values, row_splits) + _lopsided(labels, values, row_splits[0])
    return _write(source, reading, grouped, labels, splits, remarks, cache_folder("datasets"))


def assemble_unlabelled(source: Source, like: Info, parent: Path) -> Dataset:
    """The source as one test split with no labels, for a model that was trained on `like`."""
    _check_inputs(source, "nothing that a model could read")
    grouped, remarks = dialogues.group(source)
    blank = TASKS[like.task].blank(len(source.places), len(like.classes))
    splits = np.full((1, len(grouped)), dialogues.TEST, dtype=np.int8)
    return _write(source, Reading(), grouped, Labels(like.task, like.classes, blank), splits, remarks, parent)


def _order(grouped: list[dialogues.Dialogue]) -> list[int]:
    return [row for dialogue in grouped for row in dialogue.rows]


def _labelled(values: np.ndarray) -> np.ndarray:
    return values >= 0 if values.ndim == 1 else ~np.isnan(values[:, 0])


def _check_inputs(source: Source, lack: str) -> None:
    check_row_limit(len(source.places))
    texts = source.column("text")
    if len(longest := max(texts, key=len)) > MAX_CELL:
        place = source.places[texts.index(longest)]
        raise UserError(f"{place}: the text has more than {MAX_CELL:,} characters, which is the limit. Shorten it.")
    has_clips = any(any(clips) for clips in source.clips.values())
    if not (longest or has_clips or source.vectors or any(source.column("events"))):
        if "text" in source.headers:
            raise UserError(
                f"{source.name} has {lack}: its column {source.headers['text']} is empty.{source.inventory()}"
            )
        raise UserError(
            f"{source.name} has {lack}. It needs text, media or features: name a column, as in --column text=NAME, "
            f"audio=NAME or audio_features=A,B, or give --features MODALITY=FILE.{source.inventory()}"
        )


def _without_hidden_splits(
    grouped: list[dialogues.Dialogue], labelled: np.ndarray
) -> tuple[list[dialogues.Dialogue], list[Remark]]:
    """A shared task withholds its test labels. Such a split can be given to `predict`, but cannot be scored."""
    remarks = []
    for split in (dialogues.VAL, dialogues.TEST):
        rows = [row for dialogue in grouped if dialogue.split == split for row in dialogue.rows]
        if rows and not labelled[rows].any():
            grouped = [dialogue for dialogue in grouped if dialogue.split != split]
            remarks.append(Remark(kind="hidden_split", split=SPLITS[split], count=len(rows)))
    return grouped, remarks


def _lopsided(labels: Labels, values: np.ndarray, splits: np.ndarray) -> list[Remark]:
    """One label that fills a split far more than it does training, as placeholders do."""
    if values[0].size > 1:
        return []
    train, *others = (values[_labelled(values) & (splits == code)].ravel() for code in range(len(SPLITS)))
    remarks = []
    for name, found in zip(SPLITS[1:], others, strict=True):
        distinct, counts = np.unique(found, return_counts=True)
        value, count = distinct[counts.argmax()], int(counts.max())
        if count >= LOPSIDED_TURNS and count / len(found) > LOPSIDED_SHARE + np.mean(train == value):
            subject = labels.classes[value] if values.ndim == 1 else f"{value:g}"
            remarks.append(Remark(kind="lopsided", split=name, subject=subject, count=count, total=len(found)))
    return remarks


def _check_splits(labels: Labels, values: np.ndarray, row_splits: np.ndarray) -> list[Remark]:
    labelled = _labelled(values)
    missing: set[int] = set()
    for fold in row_splits:
        for code, name in enumerate(SPLITS):
            if not labelled[fold == code].any():
                raise UserError(
                    f"The {name} split has no labelled row. Label more rows, or give splits that each have some."
                )
        train = values[labelled & (fold == dialogues.TRAIN)]
        seen = np.unique(train) if values.ndim == 1 else np.flatnonzero(train.any(0))
        missing |= set(range(len(labels.classes))) - set(seen.tolist())
    return [Remark.on("missing_classes", [labels.classes[index] for index in sorted(missing)])] if missing else []


def _hash(
    labels: Labels, rows: dict[str, list[Any]], offsets: np.ndarray, values: np.ndarray, splits: np.ndarray
) -> str:
    """Studies store it, so it must stay what it is for the same rows, labels and splits."""
    names = [[name.casefold() for name in column] for column in (labels.classes, rows["speaker"])]
    parts = [names, rows["text"], rows["gender"], offsets, values, splits]
    like_shares = labels.task == "multi" and (values[_labelled(values)].sum(1) == 1).all()
    if like_shares or labels.task == "regression":  # the values alone do not tell these tasks
        parts.append(labels.task)
    return digest(*parts)


def _events(cell: str, place: str) -> list[str]:
    events = set()
    for item in filter(str.strip, cell.split(";")):
        kind, _, element = map(fold_case, item.partition(":"))
        if kind not in KINDS or not element:
            raise UserError(
                f"{place}: cannot read the event {item.strip()!r}. "
                "Write events as entity:Ann;location:Rome;keyword:wedding."
            )
        events.add(f"{kind}:{element}")
    return sorted(events)


def _rows(source: Source, grouped: list[dialogues.Dialogue]) -> dict[str, list[Any]]:
    order = _order(grouped)
    speakers, genders, texts = unify(source.column("speaker")), source.column("gender"), source.column("text")
    rows: dict[str, list[Any]] = {
        "dialogue": [dialogue.name for dialogue in grouped for _ in dialogue.rows],
        "turn": [turn for dialogue in grouped for turn in range(len(dialogue.rows))],
        "speaker": [speakers[row] for row in order],
        "gender": [GENDERS.get(fold_case(genders[row]), -1) for row in order],
        "text": [" ".join(texts[row].translate(MISREAD_PUNCTUATION).split()) for row in order],
        "source_row": order,
    }
    if "turn" in source.columns:
        given = [source.columns["turn"][row] for row in order]
        if all(turn.isdecimal() and len(turn) < 19 for turn in given):
            rows["turn"] = [int(turn) for turn in given]
    if "events" in source.columns:
        rows["events"] = [_events(source.columns["events"][row], source.places[row]) for row in order]
    return rows


def _write(
    source: Source,
    reading: Reading,
    grouped: list[dialogues.Dialogue],
    labels: Labels,
    splits: np.ndarray,
    remarks: list[Remark],
    parent: Path,
) -> Dataset:
    rows = _rows(source, grouped)
    order = rows["source_row"]
    offsets = np.cumsum([0, *(len(dialogue.rows) for dialogue in grouped)])
    values = labels.values[order]
    vectors = {name: array[order] for name, array in source.vectors.items()}
    clips = {kind: [column[row] for row in order] for kind, column in source.clips.items() if any(column)}

    contents = {f"{STORED}_{name}": digest(array) for name, array in vectors.items()}
    contents |= {name: digest(rows[name]) for name in ("text", "events") if any(rows.get(name, []))}
    for kind, column in clips.items():
        files = digest_files([Path(clip.path) for clip in column if clip])
        contents[kind] = digest(files, [clip and clip[1:] for clip in column])

    ready = set(vectors) - ({"text"} if source.text_vectors_saw_labels and "text" in contents else set())
    info = Info(
        name=source.name,
        family=corpora.family(source, labels.classes, int(_labelled(values).sum())),
        hash=_hash(labels, rows, offsets, values, splits),
        task=labels.task,
        classes=labels.classes,
        folds=len(splits),
        synthetic=source.synthetic,
        conversational=len(grouped) < len(order),
        contents=contents,
        encoders=Encoders.for_new_data(ready),
        remarks=source.remarks + remarks,
        columns=source.headers
        if source.tables
        else {role: role for role in (*source.columns, *clips)} | source.headers,
        dropped=[role.casefold() for role, name in reading.column.items() if not name.strip()],
        unread={kind: names for kind, names in source.unread.items() if names},
        media_root=reading.media_root and str(Path(reading.media_root).expanduser().resolve()),
    )
    folder = parent / digest(info.model_dump(), rows, clips)
    with FileLock(folder.with_suffix(".lock")):
        if not is_prepared(folder):
            with atomic(folder) as draft:
                save_arrays(draft, offsets=offsets, labels=values, splits=splits)
                write_json(draft / "rows.json", rows)
                write_json(draft / "clips.json", clips)
                write_text(draft / "dataset.json", info.model_dump_json(indent=1))
                for name, array in vectors.items():
                    feature = draft / "features" / f"{name}-{contents[f'{STORED}_{name}']}"
                    save_arrays(feature, values=np.nan_to_num(array), present=~np.isnan(array[:, 0]))
                    Recipe(name=name, encoder=STORED).save(feature)
    return Dataset(folder)
