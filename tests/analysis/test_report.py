"""Names stay text, and odd cells are right, in every format."""

import html
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.analysis.render import latex, plain
from harness.analysis.tables.table import DASH, Table, embolden, summary
from harness.tasks import TASKS
from tests.commands import harness, in_process, read_rows, write_table

MODEL, STUDY = r"=der_gcn & 50% <b>#1</b>", r"café {$x^2$} ~\y"
CLASSES = {"joy": "no_emotion", "anger": "=A1", "sadness": "$é&ü$", "surprise": "<i>驚"}
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with in_process(root := tmp_path_factory.mktemp("report")):
        write_table("data.csv", 40, CLASSES)
        sweep = f"sweep --dataset data.csv --name {shlex.quote(STUDY)} --epochs 3 --no-prune --set lr=0.02"
        harness(
            f"{sweep} --model dergcn --set width=32 --set batch_size=4 --trials 6 --seeds 3 --as {shlex.quote(MODEL)}"
        )
        harness(f"{sweep} --model lrgcn --set width=8 --set lr=1e-9 --trials 1 --seeds 3")
        harness(f"{sweep} --model lmf --trials 1 --seeds 1 --modalities audio")
        harness(f"{sweep} --model bclstm --trials 1 --seeds 1 --no-test")
        harness("sweep --model lmf --trials 1 --seeds 2 --epochs 1")
        harness(f"ablate {shlex.quote(STUDY)} --model {shlex.quote(MODEL)} --only no-mit,no-events")
    # Reports need neither torch, Ray nor the data.
    (root / "data.csv").unlink()
    script = (
        "import atexit, os, runpy, sys; atexit.register(lambda: os._exit(len({'torch', 'ray'} & set(sys.modules))));"
        "runpy.run_module('harness.report', run_name='__main__')"
    )
    subprocess.run([sys.executable, "-c", script, STUDY, "demo", "--out", "out"], cwd=root, check=True)
    return next((root / "out").glob("caf*"))


def test_the_main_table(folder):
    floor, ours, untrained, one_seed, untested = read_rows(folder / "tables/results.csv")
    assert (floor["Model"], ours["Model"]) == ("Majority class", f"'{MODEL}")
    assert re.fullmatch(r"\d+\.\d ± \d+\.\d", ours["W-F1"]) and untrained["W-F1"].endswith("†")
    assert re.fullmatch(r"\d+\.\d", one_seed["W-F1"]) and one_seed["n"] == "1"
    assert untested["W-F1"] == DASH != untested["Val."]
    notes = (folder / "results.md").read_text()
    for fact in ("Had 6 random trials", "Read other inputs.", "without the authors' code", "†Differs from"):
        assert fact in notes
    setup = {row["Model"]: row for row in read_rows(folder / "tables/setups.csv")}["LMF"]
    assert setup["Inputs"] == "audio (as given)" and "Had one modality" in setup["Remarks"]
    assert "0.0" in read_rows(folder / "tables/classes.csv")[1].values()  # a class that is never predicted


def test_a_table_without_a_mark_explains_none_and_its_folder_has_a_plain_name(tmp_path):
    with in_process(tmp_path):
        write_table("My calls.csv", dialogues=40)
        for label in "abc":
            shown = harness(f"sweep --dataset 'My calls.csv' --model lmf --trials 0 --seeds 2 --epochs 1 --as {label}")
        assert "labelled by" in harness("predict 'My calls' 'My calls.csv'")
    assert "None is shown to differ from a" in shown and "Holm-corrected" in shown
    assert "Holm's correction over the 2 other" in (tmp_path / "reports/My-calls/protocol.tex").read_text()
    assert "†" not in (tmp_path / "reports/My-calls/results.md").read_text()


def test_studies_side_by_side(folder):
    rows = read_rows(folder.parent / "tables/results.csv")
    assert [row["demo (synthetic data), test n"] for row in rows] == [DASH, DASH, DASH, "2", DASH]


def test_every_figure_is_written_and_the_page_stands_alone(folder):
    kinds = {path.stem.split("-")[0] for path in folder.glob("figures/*.pdf") if path.with_suffix(".png").exists()}
    assert kinds == {"scores", "shifts", "cost", "tuning", "embeddings", "attention", "importance", "confusion"} | {
        "training", "roc", "reliability"
    }  # fmt: skip
    assert len(list(folder.glob("figures/embeddings*.pdf"))) == 2  # with one for the ablation that lacks events
    assert (folder / "figures/attention-distances.pdf").exists()
    page = (folder / "index.html").read_text()
    assert html.escape(MODEL) in page and "<i>" not in page and "<b>#1" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))


def compile_latex(folder, name):
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", name], cwd=folder, capture_output=True
    )
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0 and "Overfull" not in log, log[-3000:]


@needs_latex
def test_the_report_compiles_and_the_table_fits_one_column(folder):
    compile_latex(folder, "report.tex")
    compile_latex(folder.parent, "report.tex")
    body = r"\input{macros}\input{protocol}\input{results}\input{tables/classes}\input{tables/setups}"
    (folder / "paper.tex").write_text(
        rf"\documentclass[twocolumn]{{article}}\usepackage{{booktabs,graphicx}}\sloppy\begin{{document}}{body}\end{{document}}"
    )
    compile_latex(folder, "paper.tex")


def test_latex_escapes():
    assert latex.escape(r"_&%#${}") == r"\_\&\%\#\$\{\}"
    assert latex.escape("é--[x]") == r"\'{e}-{}-{[}x{]}"


@given(st.text())
def test_no_text_can_become_a_latex_command(text):
    escaped = re.sub(r"\\[&%$#_{}]|\\.\{[A-Za-z]\}|\$[^$]*\$", "", latex.escape(text))
    assert not re.search("[&%$#_~^]", escaped) and escaped.count("{") == escaped.count("}")
    allowed = {
        *re.findall(r"\\[A-Za-z]+", " ".join(latex.SYMBOLS.values())),
        r"\ifx",
        r"\Umathchar",
        r"\undefined",
        r"\else",
        r"\fi",
    }
    assert set(re.findall(r"\\[A-Za-z]*", escaped)) <= allowed


def test_csv_disarms_formulas_and_nothing_else():
    assert (
        plain.csv_text([["=1", "@a", "+cmd|x", "-A1", "-1.5e-3", "- Hi", "--", -2]])
        == "'=1,'@a,'+cmd|x,'-A1,-1.5e-3,- Hi,--,-2\n"
    )


def test_cells_that_tie_after_rounding_are_both_bold():
    column = [summary(values, TASKS["single"].metrics["accuracy"]) for values in ([0.6149], [0.60, 0.6302], [0.5], [])]
    embolden(column, TASKS["single"].metrics["accuracy"])
    assert plain.markdown(Table("t", "a|b", ["x"], [[[cell] for cell in column]])).split("\n") == [
        r"a\|b", "", "| x |", "| :-- |", "| **61.5** |", "| **61.5 ± 2.1** |", "| 50.0 |", "| – |", "",
    ]  # fmt: skip
