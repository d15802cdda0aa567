"""What makes a table trustworthy."""

import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import f1_score

from harness import registry
from harness.execution.executors import Local
from harness.study.folder import Study
from tests.commands import harness, read_rows, write_table
from tests.sweeps.test_pool import interleaved

SWEEP = "sweep --model bclstm --dataset data.csv --set hidden=8 --epochs 7 --seeds 2"


@pytest.fixture(autouse=True)
def table(here):
    write_table(here / "data.csv")


def trials(study="data"):
    return read_rows(f"reports/{study}/trials.csv", without=["seconds"])


def test_neither_test_labels_nor_timing_change_any_trial_or_choice(monkeypatch):
    Path("fast.yaml").write_text("ranges: {lr: {low: 0.01, high: 1, log: true}}")  # so that some peak early
    harness(f"{SWEEP} --trials 14 --space fast.yaml")
    write_table("data.csv", shuffle_test=True)
    monkeypatch.setattr(Local, "run", interleaved(0))
    harness(f"{SWEEP} --trials 14 --space fast.yaml --name shuffled")
    assert trials() == trials("shuffled")
    assert {trial["state"] for trial in trials()} == {"complete", "pruned"} and trials()[0]["state"] == "complete"
    first, second = (read_rows(f"reports/{name}/results.csv") for name in ("data", "shuffled"))
    assert [(run["epoch"], run["val_score"]) for run in first] == [(run["epoch"], run["val_score"]) for run in second]
    assert first != second


def test_the_frozen_configuration_gives_the_winning_score_and_stored_metrics_are_right():
    harness(f"{SWEEP} --trials 4")
    alone = json.loads(harness("train --config runs/data/bclstm/best.yaml --json").splitlines()[-1])
    assert alone["val_score"] == max(float(trial["val_score"]) for trial in trials())
    for run in read_rows("reports/data/results.csv"):
        assert run["seed"] not in {trial["seed"] for trial in trials()}
        stored = pl.read_parquet(f"runs/data/bclstm/seed-{run['seed']}/predictions.parquet")
        assert stored.columns[:8] == ["model", "seed", "fold", "dialogue", "turn", "speaker", "label", "predicted"]
        assert float(run["weighted_f1"]) == pytest.approx(
            f1_score(stored["label"], stored["predicted"], average="weighted")
        )


def test_a_study_extends_to_what_one_longer_sweep_gives():
    harness(f"{SWEEP} --trials 1")
    harness(f"{SWEEP} --trials 12")
    harness(f"{SWEEP} --trials 12 --name whole")
    assert trials() == trials("whole")
    assert len({trial["params"] for trial in trials()}) == 12
    assert read_rows("reports/data/results.csv") == read_rows("reports/whole/results.csv")
    assert "scored for 1 earlier winner of" in Path("reports/data/results.md").read_text()
    assert " to go" not in harness(f"{SWEEP} --trials 3")


def test_no_test_leaves_the_test_split_for_later_and_trains_nothing_twice():
    assert "test split was not scored" in harness(f"{SWEEP} --trials 1 --no-test")
    assert not list(Path("runs").rglob("predictions.parquet"))
    before = Study.find("data").rows()[0].finals(0)
    harness(f"{SWEEP} --trials 1")
    after = Study.find("data").rows()[0].finals(0)
    assert [run.curve for run in before] == [run.curve for run in after] and all(run.test for run in after)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("--epochs 3", "epochs"),
        ("--set lr=0.01", "settings, search ranges"),
        ("--modalities text", "inputs"),
        ("--seed 5", "seed"),
    ],
)
def test_a_changed_row_is_refused_and_loses_nothing(change, named):
    harness(f"{SWEEP} --trials 1")
    before = trials()
    assert f"differs in its {named}" in harness(f"{SWEEP} --trials 1 {change}", status=2)
    harness(f"{SWEEP} --trials 1 {change} --as other")
    assert trials()[:1] == before and [trial["model"] for trial in trials()] == ["bclstm", "other"]
    harness(f"{SWEEP} --trials 1 {change} --redo")
    assert trials()[1] == trials()[0] | {"model": "bclstm"}


def test_other_data_cannot_join_a_study():
    harness(f"{SWEEP} --trials 1")
    write_table("data.csv", shuffle_test=True)
    assert "other rows, labels or splits" in harness(f"{SWEEP} --trials 1 --redo", status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model dergnc", "Did you mean 'dergcn'"),
        ("--model bclstm --dataset nowhere.csv", "no file or folder"),
        ("--model bclstm --set hiden=3", "Did you mean 'hidden'"),
        ("--model bclstm --set dropout=2", "less than 1"),
        ("--model bclstm --set dropout", "KEY=VALUE"),
        ("--model bclstm --modalities smell", "Choose from: text, audio, visual"),
        ("--model bclstm,lmf --as x", "names one row"),
        ("--model bclstm --gpus-per-trial 1", "2 CPUs and no GPU"),
        ("--model bclstm --concurrency 3", "fit 2 trials"),
        ("--model textcnn --modalities audio", "TextCNN cannot run on demo: it needs the words"),
        ("--model bclstm --space none.yaml", "Cannot read none.yaml"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(options, message):
    assert message in harness(f"sweep {options}", status=2)
    assert not Path("runs").exists()


def test_all_skips_and_lists_what_cannot_run():
    write_table("data.csv", 5, without=("text", "events"))
    output = harness("sweep --model all --dataset data.csv --trials 1 --seeds 1 --epochs 1 --set cogmen.layers=1")
    assert all(f"Skipped: {title} cannot run" in output for title in ("TextCNN", "CoMPM", "EmoBERTa"))
    assert len(read_rows("reports/data/results.csv")) == len(registry.builtin()) - len(
        set(re.findall(r"Skipped: \S+", output))
    )


def test_a_failing_model_stops_no_other_and_shows_its_error():
    source = "from harness.contract import Model\nclass Mine(Model):\n    def fit(self, batches):\n        1 / 0\n"
    Path("mine.py").write_text(source)
    output = harness("sweep --model mine.py,lmf --dataset data.csv --trials 2 --seeds 1 --epochs 1", status=1)
    assert "every trial failed" in output and "ZeroDivisionError: division by zero (mine.py, line 4)" in output
    assert [run["model"] for run in read_rows("reports/data/results.csv")] == ["lmf"]


def test_a_diverged_trial_is_recorded_and_cannot_win():
    Path("space.yaml").write_text("defaults: {lr: 1e30}\nranges: {lr: [0.01]}")
    harness("sweep --model lmf --dataset data.csv --space space.yaml --trials 2 --seeds 1 --epochs 2")
    assert [trial["state"] for trial in trials()] == ["failed", "complete"] and "diverged" in trials()[0]["error"]
    assert Study.find("data").rows()[0].winner(0).trial == 1


def test_a_row_is_run_by_one_sweep_at_a_time():
    harness(f"{SWEEP} --trials 1")
    with Study.find("data").claim("bclstm"):
        assert "already running" in harness(f"{SWEEP} --trials 2", status=2)
        harness(f"{SWEEP} --trials 1 --as other")


def test_folds_are_tuned_apart_and_pooled(here, tiny_encoder):
    from tests.ingest.media import write_iemocap

    write_iemocap(here / "release")
    harness(f"prepare release --leave-session-out --modalities text --text-encoder {tiny_encoder} --out folds")
    assert "pooled over 5 folds" in harness(
        "sweep --model lmf --dataset folds --modalities text --trials 2 --seeds 2 --epochs 1"
    )
    assert len(list(Path("runs").glob("iemocap-sessions/lmf/fold-*/best.yaml"))) == 5
    pooled = pl.read_parquet("runs/iemocap-sessions/lmf/*/*/predictions.parquet").filter(seed=1)
    assert len(pooled.unique(["dialogue", "turn"])) == len(pooled) == 60
    assert read_rows("reports/iemocap-sessions/tables/classes.csv")[-1]["Average (w) F1"] == "60"


def test_the_record_holds_no_path_of_its_own_and_reports_after_a_move(here):
    harness(f"{SWEEP} --trials 1")
    assert not any(bytes(here.parent) in path.read_bytes() for path in Path("runs").rglob("*") if path.is_file())
    shutil.move("runs/data", "elsewhere")
    harness("report elsewhere --out again")
    assert Path("again/results.tex").read_text() == Path("reports/data/results.tex").read_text()


def test_other_ready_features_are_another_row_and_the_table_says_so():
    harness(f"{SWEEP} --trials 1")
    write_table("data.csv", without=("audio_15",))
    assert "inputs or their features" in harness(f"{SWEEP} --trials 1", status=2)
    output = harness(f"{SWEEP} --trials 1 --as other")
    assert "Read other inputs" in output and "audio (as given, version" in Path("reports/data/index.html").read_text()


def test_a_small_space_is_used_up_and_no_point_is_trained_twice():
    Path("space.yaml").write_text("defaults: {rank: 2, text: 4}\nranges: {rank: {low: 1, high: 2}, text: [4, 8]}")
    line = "sweep --model lmf --dataset data.csv --space space.yaml --seeds 1 --epochs 1"
    harness(f"{line} --trials 2")
    assert "used up after 4 trials" in harness(f"{line} --trials 12")
    points = [json.loads(trial["params"]) for trial in trials()]
    assert sorted((point["rank"], point["text"]) for point in points) == [(1, 4), (1, 8), (2, 4), (2, 8)]
    notes = Path("reports/data/results.md").read_text()
    assert all(fact in notes for fact in ("every point of its space", "other ranges than its own"))
    assert "4 random trials" in Path("reports/data/tables/setups.md").read_text()


def test_trials_are_called_tpe_only_once_they_differ_from_random_ones():
    line = "sweep --model linear --dataset data.csv --seeds 1 --epochs 1 --no-test"
    harness(f"{line} --trials 10 --sampler random --name blind")
    blind = [trial["params"] for trial in trials("blind")]
    for count, kind in ((9, "random"), (10, "TPE")):
        harness(f"{line} --trials {count}")
        assert f"{count} {kind} trials" in Path("reports/data/protocol.tex").read_text()
        assert ([trial["params"] for trial in trials()] == blind[:count]) == (kind == "random")


def test_a_model_file_without_its_suffix_is_pointed_out():
    Path("mine.py").touch()
    assert "by its file: mine.py" in harness("sweep --model mine --dataset data.csv", status=2)


def test_a_changed_baseline_is_named_under_the_table():
    harness(
        "sweep --model dialoguegcn,lmf --dataset data.csv --set dialoguegcn.hidden=8 --trials 0 --seeds 1 --epochs 1"
    )
    notes = Path("reports/data/results.md").read_text()
    assert "DialogueGCNᵃᵇ |" in notes and "ᵇWas set to hidden = 8" in notes and "LMF |" in notes


def test_a_class_respelt_after_a_sweep_is_the_same_class():
    harness(f"{SWEEP} --trials 1")
    write_table("data.csv", classes={"joy": "Joy"})
    harness(f"{SWEEP} --trials 1 --seeds 3")
    first, last = (pl.read_parquet(f"runs/data/bclstm/seed-{seed}/predictions.parquet") for seed in (1, 3))
    assert first.columns == last.columns and first["label"].equals(last["label"])
    assert len(read_rows("reports/data/results.csv")) == 3


def test_the_objective_is_the_studys_own():
    harness(f"{SWEEP} --trials 2 --metric macro-f1 --ignore-class neutral")
    harness("sweep --model lmf --dataset data.csv --trials 0 --seeds 1 --epochs 2")
    for run in read_rows("reports/data/results.csv"):
        stored = pl.read_parquet(f"runs/data/{run['model']}/seed-{run['seed']}/validation.parquet")
        emotions = sorted({*stored["label"], *stored["predicted"]} - {"neutral"})
        expected = f1_score(stored["label"], stored["predicted"], labels=emotions, average="macro")
        assert float(run["val_score"]) == pytest.approx(expected)
    alone = json.loads(harness("train --config runs/data/bclstm/best.yaml --json").splitlines()[-1])
    assert alone["val_score"] == max(float(trial["val_score"]) for trial in trials())
    assert "is tuned for macro_f1 without neutral" in harness(f"{SWEEP} --trials 2 --metric accuracy", status=2)


def test_a_row_keeps_its_threads_and_lag_on_another_machine(monkeypatch):
    harness(f"{SWEEP} --trials 6 --seeds 1")
    monkeypatch.setattr("harness.support.allocation.cpus", lambda: 16)
    harness(f"{SWEEP} --trials 6 --seeds 2 --concurrency 8")
    row = Study.find("data").rows()[0]
    assert row.record.lag == 4 and [run.threads for run in row.finals(0)] == [1, 1]


def test_a_dry_run_counts_what_is_left_and_writes_nothing():
    output = harness(f"{SWEEP} --trials 5 --dry-run")
    assert re.search(r"bclstm +5 +0 +2 .* s +\d\.\d GB", output) and not Path("runs").exists()
    harness(f"{SWEEP} --trials 2")
    assert re.search(r"bclstm +3 +0 +2 ", harness(f"{SWEEP} --trials 5 --dry-run"))
    assert re.search(r"bclstm +0 +0 +1 ", harness(f"{SWEEP} --trials 2 --seeds 3 --dry-run"))
    assert len(trials()) == 2


def test_status_shows_rows_and_removes_one():
    assert "no study" in harness("status")
    harness(f"{SWEEP} --trials 2 --model bclstm,lmf")
    best = max(float(trial["val_score"]) for trial in trials() if trial["model"] == "lmf")
    assert re.search(r"data +data +2 +2 +0", harness("status"))
    with Study.find("data").claim("bclstm"):
        output = harness("status data")
        assert "already running" in harness("status data --remove bclstm", status=2)
    assert re.search(r"bclstm +running", output) and re.search(rf"lmf +finished +2/2 +0 +2/2 +{100 * best:.1f}", output)
    harness("status data --remove bc-LSTM")
    assert {run["model"] for run in read_rows("reports/data/results.csv")} == {"lmf"}
    assert not Path("runs/data/bclstm").exists()


def test_a_setting_that_does_nothing_on_the_data_is_not_searched():
    write_table("lone.csv", without=("dialogue",))
    for name in ("data", "lone"):
        harness(f"sweep --model cmn --dataset {name}.csv --set hidden=4 --trials 1 --seeds 1 --epochs 1")
    assert ["history" in json.loads(trials(name)[0]["params"]) for name in ("data", "lone")] == [True, False]
    assert "other ranges" not in Path("reports/lone/results.md").read_text()


def test_rows_never_join_a_study_of_other_data():
    harness(f"{SWEEP} --trials 1")
    before = read_rows("reports/data/results.csv")
    write_table("other.csv", shuffle_test=True)
    Path("runs/data/study.json").unlink()
    assert "has lost its study.json" in harness(f"{SWEEP} --trials 1 --dataset other.csv --name data", status=2)
    harness(f"{SWEEP} --trials 1")
    assert read_rows("reports/data/results.csv") == before
    harness(f"{SWEEP} --trials 1 --dataset other.csv --as moved")
    shutil.move("runs/other/moved", "runs/data")
    assert "moved was run on other data" in harness("report data", status=2)


def test_a_folder_that_is_no_row_is_left_alone():
    harness(f"{SWEEP} --trials 1")
    Path("runs/data/bclstm/row.json").unlink()
    for options in ("", "--redo"):
        assert "is no row of the study" in harness(f"{SWEEP} --trials 1 {options}", status=2)
    assert Path("runs/data/bclstm/seed-1/model.safetensors").exists()


def test_a_copy_of_a_study_has_a_report_of_its_own():
    harness(f"{SWEEP} --trials 1")
    shutil.copytree("runs/data", "runs/old")
    harness(f"{SWEEP} --trials 1 --seeds 3")
    harness("status old --remove bclstm")
    assert len(read_rows("reports/data/results.csv")) == 3 and Path("reports/old/trials.csv").exists()
