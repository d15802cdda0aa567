"""What users stored with a released version still opens, whole. make.py wrote the archive."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from harness.predict import predict
from tests.commands import finish, harness, in_process, launch, read_rows

HERE = Path(__file__).parent
ARCHIVE = HERE / "format-1.tar.xz"
TABLES = {"three": "three", "text": "text", "tuned": "text", "cut": "cut", "multi": "multi", "shares": "shares"}
TABLES |= {"folds": "text"}
with tarfile.open(ARCHIVE) as listing:
    ROWS = [match.groups() for name in listing.getnames() if (match := re.fullmatch(r"predicted/(.+)/(.+)\..*", name))]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The release's working folder, in another place and without its cache."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    with in_process(tmp_path):
        yield tmp_path


def scores(folder):
    """Every cell of the tables of scores, and every run."""
    names = ["results.csv", "trials.csv", "tables/results.csv", "tables/classes.csv", "tables/significance.csv"]
    paths = [*(folder / name for name in names), *folder.glob("tables/ablation-*.csv")]
    return {path.relative_to(folder): read_rows(path) for path in paths if path.exists()}


def assert_holds(now, released):
    """Columns may be added."""
    for name, rows in released.items():
        assert [{key: new[key] for key in old} for new, old in zip(now[name], rows, strict=True)] == rows, name


@pytest.mark.parametrize("study", TABLES)
def test_a_study_reports_the_same_scores(stored, study):
    released = scores(stored / "reports" / study)
    harness(f"report {study}")
    assert_holds(scores(stored / "reports" / study), released)


def test_the_main_table_is_as_in_the_reference_file(stored):
    harness("report three --out again")
    assert Path("again/results.tex").read_text() == (HERE / "results.tex").read_text()


@pytest.mark.parametrize(("study", "row"), ROWS)
def test_a_row_predicts_the_same_probabilities(stored, study, row):
    released = pl.read_parquet(f"predicted/{study}/{row}.parquet")
    found = predict(study, f"{TABLES[study]}.csv", row).select(released.columns)
    np.testing.assert_allclose(found.drop("predicted"), released.drop("predicted"), atol=2e-5)
    assert (found["predicted"] == released["predicted"]).mean() > 0.98  # rounding may break a tie


@pytest.mark.parametrize(
    ("study", "data"),
    [
        ("three", "three.csv"),
        ("three", "prepared"),
        ("cut", "cut.csv"),
        ("multi", "multi.csv"),
        ("shares", "shares.csv"),
        ("folds", "prepared-folds --modalities text"),
        ("tuned", "text.csv --text-encoder runs/tuned/emoberta"),
    ],
)
def test_a_study_takes_a_further_row(stored, study, data):
    released = read_rows(f"reports/{study}/results.csv")
    harness(f"sweep --model cmn --name {study} --dataset {data} --set hidden=4 --trials 1 --seeds 1 --epochs 1")
    now = read_rows(f"reports/{study}/results.csv")
    assert_holds({study: now[: len(released)]}, {study: released})
    assert {run["model"] for run in now[len(released) :]} == {"cmn"}
    assert "Ran under another version" in Path(f"reports/{study}/results.md").read_text()
    method = Path(f"reports/{study}/protocol.tex").read_text()
    assert study != "three" or ("upper quartile" in method and "of CMN was pruned once neither its" in method)


def test_an_edit_to_a_released_report_is_kept(stored):
    Path("reports/three/results.tex").write_text("My caption.")
    assert "results.tex would be overwritten" in harness("report three", status=2)
    assert Path("reports/three/results.tex").read_text() == "My caption."


def test_a_best_yaml_keeps_the_form_that_its_model_had_then(stored):
    harness("sweep --config runs/cut/dialoguegcn/best.yaml --as again --seeds 1")
    then, now = (json.loads(Path(f"runs/cut/{row}/seed-1/run.json").read_text()) for row in ("dialoguegcn", "again"))
    assert now["config"] == then["config"] | {"form": "release", "input_dropout": 0.0, "weight_averaging": 0.0}
    assert now["curve"]["epochs"][0]["val_loss"] == pytest.approx(then["curve"]["epochs"][0]["val_loss"], abs=1e-4)


@pytest.mark.parametrize("row", ["lmf", "mine"])
def test_a_best_yaml_trains_to_its_score(stored, row):
    best = max(float(trial["val_score"]) for trial in read_rows("reports/three/trials.csv") if trial["model"] == row)
    alone = json.loads(harness(f"train --config runs/three/{row}/best.yaml --json").splitlines()[-1])
    assert alone["val_score"] == pytest.approx(best, abs=0.02)  # another processor may round differently


@pytest.mark.slow
def test_mlflow_is_rebuilt(stored):
    from tests.sweeps.test_with_ray import mlflow_runs

    finish(launch(stored, "report three folds --mlflow"))
    assert len(mlflow_runs(stored, "three")[1]) == 3 * (1 + 4 + 2)
    assert len(mlflow_runs(stored, "folds")[1]) == 1 + 5 * (2 + 2)


@pytest.mark.parametrize(
    ("file", "line"),
    [("runs/three/study.json", "report three"), ("prepared/dataset.json", "train --model lmf --dataset prepared")],
)
def test_a_newer_format_asks_for_an_upgrade(stored, file, line):
    Path(file).write_text(json.dumps({"format": 99, "unheard of": True}))
    assert "newer emotion-harness. Upgrade" in harness(line, status=2)


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("runs/three/study.json", "report three"),
        ("runs/three/lmf/row.json", "report three"),
        ("runs/three/lmf/trials/1.json", "report three"),
        ("runs/three/lmf/seed-1/run.json", "report three"),
        ("prepared/dataset.json", "train --model lmf --dataset prepared"),
        ("prepared/labels.npy", "train --model lmf --dataset prepared"),
    ],
)
def test_a_truncated_file_is_named_as_damaged(stored, file, line):
    Path(file).write_bytes(Path(file).read_bytes()[:100])
    output = harness(line, status=2)
    assert "is damaged" in output and (file if file.startswith("runs") else "prepared") in output


@pytest.mark.parametrize("line", ["sweep --model mine.py --dataset three.csv --trials 6 --epochs 6", "ablate three"])
def test_a_row_of_the_earlier_protocol_is_not_extended(stored, line):
    before = Path("runs/three/mine/row.json").read_bytes()
    output = harness(line, status=2)
    assert all(words in output for words in ("protocol", "--as", "--redo"))
    assert Path("runs/three/mine/row.json").read_bytes() == before


def test_a_study_that_cannot_be_written_to_is_reported_elsewhere(stored, monkeypatch):
    shutil.rmtree("runs/three/_locks")
    before = sorted(Path("runs").rglob("*"))
    monkeypatch.setattr("os.access", lambda path, mode: False)  # root may write anywhere
    harness("report runs/three --out elsewhere")
    harness("status three")
    assert Path("elsewhere/results.tex").exists() and sorted(Path("runs").rglob("*")) == before
