"""Corpora as shared tasks and rating studies give them: hidden labels, placeholders, labels beside features."""

import numpy as np
import pandas as pd
import pytest

from harness.support.errors import UserError
from tests.ingest.tables import TURNS, as_csv, kinds, load, of_split, only, read, sizes, values_by_split, write


def rated(**columns):
    return as_csv({key: values[k % len(values)] for key, values in columns.items()} | {"f0": k} for k in range(30))


def test_a_pattern_of_features_never_takes_the_label_or_the_folds(tmp_path):
    table = rated(fear=[0.5, 1.5], fold=[1, 2, 3], f1=[7, 8])
    dataset = load(tmp_path, table, column={"label": "fear", "audio_features": "f*"})
    assert (dataset.info.columns["audio_features"], dataset.info.folds) == ("f0,f1", 3)
    with pytest.raises(UserError, match="fear cannot be both the label and audio_features"):
        load(tmp_path, table, column={"label": "fear", "audio_features": "f0,fear"})


def test_intensities_are_not_taken_for_votes_and_turns_without_a_vote_are_counted(tmp_path):
    table, columns = rated(joy=[0, 3, 1], fear=[0, 2, 0]), {"label": "joy,fear", "audio_features": "f0"}
    with pytest.raises(UserError, match="--task regression for ratings"):
        load(tmp_path, table, column=columns)
    assert load(tmp_path, table, column=columns, task="regression").labelled.all()
    notes = load(tmp_path, table, column=columns, task="distribution").info.notes()
    assert notes == ["Turns with no vote, which are neither learned nor scored: 10."]
    table = rated(valence_mean=[0, 3], arousal_mean=[4, 2])
    assert load(tmp_path, table, column=columns | {"label": "valence_mean,arousal_mean"}).info.task == "regression"


@pytest.mark.parametrize("form", ["empty", "minus one", "no column"])
def test_a_test_split_with_hidden_labels_is_left_out(tmp_path, form):
    turns = [turn | {"label": k % 2} for k, turn in enumerate(TURNS)]
    hidden = [turn | {"label": -1 if form == "minus one" else ""} for turn in of_split("test")]
    keys = ["dialogue", "text", "label"]
    files = {"train.csv": as_csv(only(turns[:8], *keys)), "dev.csv": as_csv(only(turns[8:10], *keys))}
    write(tmp_path, files | {"test.csv": as_csv(only(hidden, *keys[: 2 if form == "no column" else 3]))})
    if form == "minus one":
        with pytest.raises(UserError, match="--unlabelled=-1"):
            read(tmp_path)
    dataset = read(tmp_path, unlabelled=["-1"] if form == "minus one" else [])
    assert sizes(dataset) == [6, 2, 2] and dataset.labelled.all() and "d5" not in dataset.rows["dialogue"]
    assert "Test turns that came without labels, and were left out: 2." in dataset.info.notes()


def test_placeholders_that_fill_the_test_split_are_noted(tmp_path):
    splits = ["train"] * 40 + ["val"] * 10 + ["test"] * 70
    rows = [{"text": f"w {k}", "split": split, "label": 0.0 if k >= 60 else k / 61} for k, split in enumerate(splits)]
    assert load(tmp_path, as_csv(rows)).info.notes() == ["Test turns labelled 0: 60 of 70, far more than in training."]


def test_a_small_split_of_one_class_is_noted(tmp_path):
    splits = ["train"] * 60 + ["val"] * 12 + ["test"] * 12
    rows = [
        {"text": f"w {k}", "split": split, "label": "a" if split == "val" else "abc"[k % 3]}
        for k, split in enumerate(splits)
    ]
    notes = load(tmp_path, as_csv(rows)).info.notes()
    assert notes == ["Validation turns labelled a: 12 of 12, far more than in training."]


@pytest.mark.parametrize("header", ["Name", "spk_code"])
def test_unread_speakers_are_pointed_out_beside_dialogues(tmp_path, header):
    rows = [{"dialogue": k // 4, header: "AB"[k % 2], "text": f"w {k}", "label": "abc"[k % 3]} for k in range(40)]
    assert any(f"--column speaker={header}" in str(remark) for remark in load(tmp_path, as_csv(rows)).info.remarks)


def test_the_cut_takes_no_copy_of_a_turn_in_a_given_split(tmp_path):
    rows = [{"text": f"w {k}", "split": "train", "label": "ab"[k % 2]} for k in range(40)]
    dataset = load(tmp_path, as_csv(rows + [row | {"split": "val"} for row in rows[:25]]))
    _, val, test = values_by_split(dataset, "text")
    assert len(test) == 8 and not val & test


def test_a_reordered_frame_is_not_matched_to_a_matrix_by_guess(tmp_path):
    np.save(path := tmp_path / "a.npy", np.arange(12.0)[:, None])
    shuffled = pd.DataFrame(only(TURNS, "text", "label", "split")).sample(frac=1, random_state=0)
    with pytest.raises(UserError, match="sort_index"):
        read(shuffled, features={"audio": str(path)})
    assert read(shuffled.sort_index(), features={"audio": str(path)}).rows["text"] == [turn["text"] for turn in TURNS]


@pytest.mark.parametrize(
    ("cells", "task"),
    [(["A:D", "A", "D"], "multi"), (["A D", "A", "D"], "multi"), (["{'A', 'D'}", "{'A'}", "set()"], None)],
)
def test_other_ways_to_join_labels(tmp_path, cells, task):
    dataset = load(tmp_path, rated(label=cells, text=["w"]), task=task, column={"audio_features": "f0"})
    assert (dataset.info.classes, dataset.labels[:2].tolist()) == (["A", "D"], [[1, 1], [1, 0]])


def test_a_stances_target_beside_a_sentiment_is_pointed_out(tmp_path):
    dataset = load(tmp_path, as_csv({"text": k, "Target": "xy"[k % 2], "Sentiment": "ab"[k % 2]} for k in range(9)))
    assert "unread_role" in kinds(dataset) and "--column label=Sentiment" in str(dataset.info.remarks[0])
