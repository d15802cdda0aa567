"""Columns, clips and features can be named without editing a file, and `predict` remembers how."""

import json
import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
import safetensors.numpy
import torch

from harness.ingest.unlabelled import open_unlabelled
from harness.specs.reading import Reading
from harness.support.errors import UserError
from tests.commands import finish, harness, in_process, launch
from tests.ingest.tables import TURNS, as_csv, kinds, load, only, read, write

VECTORS = np.arange(36, dtype=np.float32).reshape(12, 3)
IDS = [f"u{k}" for k in range(12)]
FRAME = pl.DataFrame(TURNS).with_columns(id=pl.Series(IDS))
BY_ID = dict(zip(IDS[::-1], VECTORS[::-1].copy(), strict=True))


def stored(dataset, modality="audio"):
    return np.load(next(dataset.folder.glob(f"features/{modality}-*/values.npy"))).tolist()


def test_any_column_takes_any_role_and_is_remembered(tmp_path):
    names = {"dialogue": "Talk", "text": "Said, in English", "label": "Mood"}
    frame = pl.DataFrame(TURNS).rename(names).with_columns(text=pl.lit("original"))
    dataset = load(tmp_path, "A title\n" + frame.write_csv(), column=names | {"speaker": ""})
    assert dataset.info.hash == read(pl.DataFrame(TURNS).drop("speaker")).info.hash
    assert dataset.info.unread == {"columns": ["speaker", "text"]}
    new, table = open_unlabelled(frame.drop("Mood", "split").reverse(), dataset.info, Reading(), tmp_path)
    assert (new.rows["text"][0], set(new.rows["speaker"]), table.width) == ("turn number 11", {""}, 4)


def test_a_file_without_a_header(tmp_path):
    content = as_csv([[f"{turn['text']}, well", turn["label"], "q"] for turn in TURNS], delimiter="\t")
    with pytest.raises(UserError, match="'text=#1'"):
        load(tmp_path, content, "a.tsv")
    dataset = load(tmp_path, content, "a.tsv", column={"text": "#1", "label": "#2"})
    assert (len(dataset), dataset.info.unread) == (12, {"columns": ["#3"]})
    for name, new in {"b.tsv": "one, two\n", "c.csv": 'id,text\n7,"one, two"\n'}.items():
        found, _ = open_unlabelled(write(tmp_path, {name: new}) / name, dataset.info, Reading(), tmp_path)
        assert found.rows["text"] == ["one, two"]


def test_dialogues_of_one_turn_are_told_from_none(tmp_path):
    like = read(FRAME).info
    for frame, expected in ((FRAME[::2], True), (FRAME.drop("dialogue"), False)):
        assert ("dialogue" in open_unlabelled(frame, like, Reading(), tmp_path)[0].info.columns) == expected


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME.rename({"label": "Mood"}), {}, "no labels.*Not read: Mood"),
        (FRAME.rename({"text": "Tweet"}), {}, "nothing to learn from.*Not read: Tweet"),
        (FRAME.with_columns(text=pl.lit("")), {}, "nothing to learn from: its column text is empty"),
        (FRAME, {"column": {"lable": "id"}}, "Did you mean 'label'"),
        (FRAME, {"column": {"label": "Mood"}}, "no such column. It has dialogue, split"),
        (FRAME.rename({"split": "a"}).with_columns(b="a"), {}, "splits in several columns: a, b"),
    ],
    ids=range(6),
)
def test_a_message_lists_the_columns(frame, options, message):
    with pytest.raises(UserError, match=message):
        read(frame, **options)


def test_a_column_that_may_hold_dialogues_is_pointed_out():
    assert "--column dialogue='Talk no'" in str(read(FRAME.rename({"dialogue": "Talk no"})).info.remarks[0])
    assert read(FRAME.rename({"dialogue": "SCENE"})).info.conversational


def test_turn_ids_that_are_no_numbers_leave_file_order():
    dataset = read(FRAME.rename({"id": "utterance_id"}))
    assert (dataset.info.hash, kinds(dataset)) == (read(FRAME).info.hash, ["file_order"])


def test_clips_are_found_or_their_folder_is_asked_for(tmp_path):
    rows = [{"Filename": f"{k}.wav", "emo": turn["label"]} for k, turn in enumerate(TURNS)]
    write(tmp_path, {f"corpus/wav/{k}.wav": str(k) for k in range(12)})
    beside = load(tmp_path, as_csv(rows), "corpus/a.csv")
    with pytest.raises(UserError, match="--media-root"):
        load(tmp_path, as_csv(rows), "lists/a.csv")
    named = read(tmp_path / "lists/a.csv", media_root=str(tmp_path / "corpus/wav"))
    again, _ = open_unlabelled(tmp_path / "lists/a.csv", named.info, Reading(), tmp_path)
    assert {each.clips("audio")[3].path for each in (beside, named, again)} == {str(tmp_path / "corpus/wav/3.wav")}


SAVERS = {
    "rows.npy": lambda path: np.save(path, VECTORS.astype(np.float64)),
    "rows.npz": lambda path: np.savez(path, VECTORS),
    "keyed.npz": lambda path: np.savez_compressed(path, **BY_ID),
    "listed.npz": lambda path: np.savez(path, ids=IDS[::-1], vectors=VECTORS[::-1]),
    "splits.npz": lambda path: np.savez(path, test=VECTORS[10:], dev=VECTORS[8:10], train=VECTORS[:8]),
    "rows.pt": lambda path: torch.save(torch.tensor(VECTORS, dtype=torch.bfloat16), path),
    "keyed.pt": lambda path: torch.save({k: torch.tensor(v[None], requires_grad=True) for k, v in BY_ID.items()}, path),
    "keyed.safetensors": lambda path: safetensors.numpy.save_file(BY_ID, path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_features_from_a_file(tmp_path, name):
    SAVERS[name](tmp_path / name)
    dataset = read(FRAME, features={"text": str(tmp_path / name)})
    assert (stored(dataset, "text"), dataset.info.encoders.text) == (VECTORS.tolist(), "stored")


def test_features_serve_predict(tmp_path):
    np.savez(tmp_path / "a.npz", **BY_ID)
    reading = Reading(features={"audio": str(tmp_path / "a.npz")})
    dataset, _ = open_unlabelled(FRAME[4:6], read(FRAME, features=reading.features).info, reading, tmp_path)
    assert stored(dataset) == VECTORS[4:6].tolist()
    assert reading.with_paths(os.path.basename).features == {"audio": "a.npz"}


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("a.npy", lambda path: np.save(path, VECTORS[1:]), r"shape \(11, 3\), but data has 12 rows"),
        ("a.npy", lambda path: np.save(path, np.where(VECTORS == 7, np.inf, VECTORS)), "row 2: feature 1"),
        ("a.npy", lambda path: np.save(path, VECTORS[..., None]), "one vector of numbers per row"),
        ("a.npz", lambda path: np.savez(path, **dict(list(BY_ID.items())[1:])), "no vector for the id 'u11'"),
        ("a.npz", lambda path: np.savez(path, **BY_ID, other=VECTORS[0]), "ids that data lacks: other"),
        ("a.npz", lambda path: np.savez(path, **BY_ID | {"u0": np.ones(2)}), "different shapes"),
        ("a.npy", lambda path: np.save(path, np.array([Trap(f"{path}.ran")])), "could run code"),
        ("a.npz", lambda path: np.savez(path, np.array([Trap(f"{path}.ran")])), "could run code"),
        ("a.pt", lambda path: torch.save(Trap(f"{path}.ran"), path), "could run code"),
        ("a.safetensors", lambda path: path.write_text("cut short"), "is damaged"),
    ],
    ids=range(10),
)
def test_bad_features_are_refused(tmp_path, name, save, message):
    save(tmp_path / name)
    with pytest.raises(UserError, match=message):
        read(FRAME, features={"audio": str(tmp_path / name)})
    assert not list(tmp_path.glob("*.ran"))


def test_features_in_list_columns(tmp_path):
    frame = pd.DataFrame(TURNS).assign(audio=[*VECTORS[:11], np.nan])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.json", orient="records")
    frame.to_csv(tmp_path / "a.csv")
    expected = [*VECTORS[:11].tolist(), [0, 0, 0]]
    for source in (frame, *(tmp_path / name for name in ("a.parquet", "a.json", "a.csv"))):
        assert stored(read(source)) == expected
    assert stored(read(frame.rename(columns={"audio": "emb"}), column={"text_features": "emb"}), "text") == expected
    frame.at[3, "audio"] = np.ones(2, np.float32)
    with pytest.raises(UserError, match="row 3, column audio: 2 numbers, where other rows have 3"):
        read(frame)


def test_features_in_columns_of_any_name(tmp_path):
    frame = FRAME.hstack(pl.DataFrame(VECTORS, ["band a", "band b", "band c"]))
    dataset = read(frame, column={"audio_features": "band*"})
    new, _ = open_unlabelled(frame[:, ::-1], dataset.info, Reading(), tmp_path)
    assert stored(dataset) == stored(new) == VECTORS.tolist()


def test_a_dry_run_describes_and_extracts_nothing(tmp_path):
    rows = [turn | {"label": turn["label"] if k else "", "notes": ""} for k, turn in enumerate(TURNS)]
    write(tmp_path, {"a.csv": as_csv(only(rows, "dialogue", "split", "text", "label", "notes"))})
    with in_process(tmp_path):
        output = harness("prepare a.csv --dry-run --json --out prepared")
    assert json.loads(output.splitlines()[-1]) == {
        "task": "single",
        "classes": ["anger", "joy", "sadness"],
        "rows": {"train": 8, "val": 2, "test": 2},
        "labelled": {"train": 7, "val": 2, "test": 2},
        "dialogues": {"train": 4, "val": 1, "test": 1},
        "columns": {"dialogue": "dialogue", "split": "split", "text": "text", "label": "label"},
        "unread": ["notes"],
        "remarks": [],
    }
    assert "Unread columns: notes" in output and not (tmp_path / "prepared").exists()


def test_a_dry_run_does_not_wait_for_torch(tmp_path):
    write(tmp_path, {"a.csv": as_csv(TURNS)})
    output = finish(launch(tmp_path, "prepare a.csv --dry-run", PYTHONPROFILEIMPORTTIME="1"))
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert "polars" in imported and "torch" not in imported


def test_features_match_by_name_across_files(tmp_path):
    frame = FRAME.hstack(pl.DataFrame(VECTORS, ["f9", "f10", "f11"]))
    write(tmp_path, {"train.csv": frame[:10].write_csv(), "test.csv": frame[10:, ::-1].write_csv()})
    assert stored(read(tmp_path, column={"audio_features": "f*"})) == VECTORS.tolist()


def test_a_field_around_the_turns_can_be_named(tmp_path):
    scenes = [{"episode": k // 4, "turns": only(TURNS[k : k + 2], "text", "label")} for k in range(0, 12, 2)]
    dataset = load(tmp_path, json.dumps(scenes), "a.json", column={"dialogue": "episode"})
    new, _ = open_unlabelled(tmp_path / "a.json", dataset.info, Reading(), tmp_path)
    assert dataset.lengths.tolist() == new.lengths.tolist() == [4, 4, 4]
