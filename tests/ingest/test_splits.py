"""The cut and the folds keep together what belongs together, and what still leaks is counted."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.dataset import Info
from harness.support.errors import UserError
from tests.ingest.tables import TURNS, as_csv, kinds, load, only, read, sizes, values_by_split, write


def samples(count, **columns):
    cells = {"text": "t{}".format, "label": lambda k: "xy"[k % 2]} | columns
    return pl.DataFrame({name: [cell(k) for k in range(count)] for name, cell in cells.items()})


def are_apart(sets):
    return sum(map(len, sets)) == len(set().union(*sets))


def test_the_cut_and_hash_of_release_0_1_hold_where_nothing_recurs(tmp_path):
    alone = load(tmp_path, samples(30).write_csv())
    talks = load(tmp_path, samples(60, dialogue=lambda k: k // 3, speaker=lambda k: "AB"[k % 2]).write_csv())
    assert (alone.info.hash, talks.info.hash) == ("4686afd7f1a8acee3e98", "de667e13205a0b64180e")


def test_speakers_stay_together():
    dataset = read(samples(30, speaker=lambda k: f"s{k // 6}"))
    assert (sizes(dataset), list(map(len, values_by_split(dataset, "speaker")))) == ([18, 6, 6], [3, 1, 1])
    assert dataset.info.method()[0] == (
        "The data had no test split, so 20% of the training data was set aside, by speaker."
    )


def test_copies_stay_together():
    dataset = read(samples(90, text=lambda k: f"T{k % 30}" if k < 30 else f"t{k % 30}"))
    assert are_apart([{text.lower() for text in found} for found in values_by_split(dataset, "text")])
    assert (sizes(dataset), dataset.info.notes()) == ([57, 15, 18], [])


def test_copies_of_a_clip_stay_together(tmp_path):
    dataset = read(write(tmp_path, {f"{'xy'[k % 2]}/{k}.wav": f"sound {k % 20}" for k in range(60)}))
    sounds = np.array([int(clip.path.split("/")[-1][:-4]) % 20 for clip in dataset.clips("audio")])
    assert are_apart([set(sounds[dataset.in_split(split)]) for split in ("train", "val", "test")])


def test_what_cannot_be_kept_apart_is_counted():
    everybody_says_yes = read(samples(50, speaker=lambda k: k // 5, text=lambda k: f"t{k}" if k % 5 else "yes"))
    assert are_apart(values_by_split(everybody_says_yes, "speaker"))
    assert everybody_says_yes.info.notes()[0] == "Test samples that also occur in training: 2 of 10."
    assert read(samples(20, speaker=lambda k: "Ann")).info.notes() == [
        "Test speakers that also occur in training: 1 of 1.",
        "Validation speakers that also occur in training: 1 of 1.",
    ]


def test_leaks_are_counted_in_every_fold():
    dataset = read(samples(40, fold=lambda k: k // 10, text=lambda k: "same" if k in (25, 35) else f"t{k}"))
    assert dataset.info.folds == 4 and dataset.in_split("test", 2).nonzero()[0].tolist() == list(range(20, 30))
    found = [remark for remark in dataset.info.remarks if remark.kind == "copies" and remark.split == "test"]
    assert sum(remark.count for remark in found) == 2


@given(st.lists(st.integers(1, 6), min_size=8, max_size=14), st.integers(2, 4))
def test_folds_test_each_group_once_and_cut_validation_by_the_same_groups(dialogues_per_film, folds):
    films = [film for film, count in enumerate(dialogues_per_film) for _ in range(2 * count)]
    frame = samples(len(films), dialogue=lambda k: k // 2, film=films.__getitem__)
    dataset = read(frame, folds=folds, group_by="Film")
    assert ((dataset.splits == 2).sum(0) == 1).all() and len(dataset.splits) == folds
    for fold in range(folds):
        found = [set(np.array(films)[dataset.in_split(split, fold)]) for split in ("train", "val", "test")]
        assert all(found) and are_apart(found)


def test_folds_go_by_speaker_unless_told_otherwise_and_replace_given_splits():
    frame = samples(60, speaker=lambda k: k // 10, split=lambda k: ["train", "val", "test"][k % 3], id=int)
    dataset = read(frame, folds=3)
    assert all(are_apart(values_by_split(dataset, "speaker", fold)) for fold in range(3))
    assert dataset.info.method()[:2] == [
        "The data was divided into 3 folds by speaker; each is the test split once.",
        "The folds replace the splits that came with the data.",
    ]
    assert "Test speakers that also occur in training: 6 of 6." in read(frame, folds=3, group_by="id").info.notes()


def test_folds_mend_a_dialogue_that_the_given_splits_divide():
    frame = samples(40, dialogue=lambda k: k // 4, turn=int, split=lambda k: ["train", "train", "val", "test"][k % 4])
    assert read(frame).info.notes() == ["Dialogues divided between splits, each part standing alone: 10."]
    assert all(are_apart(values_by_split(read(frame, folds=2), "dialogue", fold)) for fold in range(2))


def test_ids_that_restart_in_each_split_are_no_leak(tmp_path):
    rows = [turn | {"dialogue": k // 2 if k < 8 else 0} for k, turn in enumerate(TURNS)]
    assert load(tmp_path, as_csv(rows)).info.notes() == []


def test_a_fold_column_beside_a_split_column_is_pointed_out():
    frame = samples(30, fold=lambda k: k % 5, split=lambda k: ["train", "val", "test"][k % 3])
    assert (read(frame).info.folds, read(frame, column={"fold": "fold"}).info.folds) == (1, 5)
    assert "--column fold=fold" in str(read(frame).info.remarks[0])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (pl.DataFrame(TURNS), {"folds": 2, "group_by": "speaker"}, "has 1 by speaker. A dialogue is never divided"),
        (pl.DataFrame(TURNS), {"group_by": "film"}, "no such column"),
        (samples(9, film=lambda k: "ab"[: k % 3]), {"group_by": "film"}, "row 0: film is empty"),
        (samples(12, dialogue=lambda k: k // 2, fold=lambda k: k % 3), {}, "dialogue '0' is in folds 0 and 1"),
        (samples(12, fold=lambda k: k % 3), {"folds": 4}, "comes with 3 folds"),
    ],
    ids=range(5),
)
def test_folds_that_cannot_be_made_are_refused(frame, options, message):
    with pytest.raises(UserError, match=message):
        read(frame, **options)


def test_options_apply_to_the_demo_or_are_refused():
    dataset = read("demo", folds=3, unlabelled=["neutral"])
    assert (dataset.info.folds, dataset.info.classes) == (3, ["joy", "anger", "sadness", "surprise"])
    for source, options in (
        ("demo", {"column": {"text": "a"}}),
        ("demo", {"media_root": "."}),
        (dataset.folder, {"folds": 2}),
    ):
        with pytest.raises(UserError, match=f"--{next(iter(options)).replace('_', '-')}"):
            read(source, **options)


def test_ids_that_restart_within_a_split(tmp_path):
    rows = [{"film": k // 4, "dialogue": k // 2 % 2} | turn for k, turn in enumerate(only(TURNS, "text", "label"))]
    rows += [{"film": 9, "dialogue": 2, "text": "a", "label": "joy"}]
    assert "Dialogue 0 starts again at data.csv, line 6" in str(load(tmp_path, as_csv(rows)).info.remarks[0])
    dataset = load(tmp_path, as_csv(rows), column={"dialogue": "film+dialogue"})
    assert dataset.lengths.tolist() == [2] * 6 + [1] and "resumed" not in kinds(dataset)


def test_remarks_of_format_1_become_facts():
    sentences = [
        "No val split was given: 20% of train was cut off, by dialogue.",
        "The same dialogue occurs in two splits: 1 (train) = 3 (test), 2 (train) = 4 (val) and 7 more.",
        "Missing from the training split, so no model can learn it: z.",
    ]
    stored = read(samples(9)).info.model_dump(exclude={"columns", "dropped", "unread", "media_root"})
    info = Info.model_validate(stored | {"format": 1, "remarks": sentences})
    assert info.method() == [
        "The data had no validation split, so 20% of the training data was set aside, by dialogue."
    ]
    assert info.notes() == ["Dialogues that occur in two splits: 9.", sentences[2]]
    assert info.format == 2 and Info.model_validate_json(info.model_dump_json()) == info
