"""The table is the author's, and still says what the harness knows."""

import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness import api
from harness.analysis import layout
from harness.analysis.figures import curves, embeddings, scores, style
from harness.analysis.render import latex
from harness.analysis.results import Results
from harness.analysis.tables import comparison, published, setups
from harness.analysis.tables.table import Table, cells
from harness.study.folder import Study
from tests.analysis.models import write_model
from tests.commands import harness, in_process, read_rows, write_table

SWEEP = "sweep --model linear.py --dataset data.csv --epochs 3 --seeds 3 --trials 0"
FILE = Path("runs/data/layout.yaml")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    with in_process(root := tmp_path_factory.mktemp("layout")):
        write_table("data.csv", 40)
        write_model(lr=0.1)
        for row, setting in {"mine": "lr=0.02", "no": "deaf=true", "best": "lr=0.1", "1.10": "lr=0.001"}.items():
            harness(f"{SWEEP} --as {row} --set {setting}")
    return root


@pytest.fixture(autouse=True)
def here(root, no_figures):
    with in_process(root):
        FILE.unlink(missing_ok=True)
        yield


def told(file="results.md"):
    return Path("reports/data", file).read_text()


def table(name="results"):
    return {row["Model"]: row for row in read_rows(f"reports/data/tables/{name}.csv")}


def test_ours_goes_last_is_tested_against_the_rest_and_outlives_a_sweep():
    api.report("data")
    assert list(table("significance")) == ["mine", "no", "1.10"] and not FILE.exists()
    api.load("data").report(ours="MINE")
    harness(f"{SWEEP} --as no --set deaf=true")
    assert list(table())[1:] == ["no", "best", "1.10", "mine"] and list(table("significance")) == ["no", "best", "1.10"]
    assert re.search(r"\\midrule\nmine.*\n\\bottomrule", told("results.tex")) and "from mine at p" in told()
    assert float(table("significance")["best"]["Difference"]) > 0

    FILE.write_text(re.sub(r"^# (?=\w+:| )", "", FILE.read_text(), flags=re.MULTILINE))  # as the file invites
    assert layout.read(Study.find("data")).titles == {"no": "A title"}


def test_a_hidden_row_stays_in_the_family_and_in_the_runs_and_is_named():
    harness("report data --ours mine")
    before = table("significance"), told("results.csv")
    FILE.write_text("ours: mine\nhidden: best, 1.10\n")
    harness("report data")
    assert table("significance") == {"no": before[0]["no"]} and told("results.csv") == before[1]
    assert all("best" not in table(name) for name in ("results", "classes", "cost", "ensemble", "calibration"))
    said = told("results.tex")
    assert "the 3 other models, 2 of them not shown" in said and "Not shown: best and 1.10; best has the best" in said


def test_order_titles_groups_columns_and_caption():
    FILE.write_text(
        "\ufefforder: [1.10]\ntitles:\n  no: No\n  best: '\\bf 50% & <i>: #1'\ngroups:\n  A_b: [best, mine]\n"
        "columns: [W-F1, uar]\ncaption: >\n  Ours wins,\n  by 5%.\ndataset: Chats & co\n"
    )
    harness("report data")
    assert list(table()) == ["Majority class", "1.10", "No", r"\bf 50% & <i>: #1", "mine"]
    assert list(table()["No"]) == ["Model", "W-F1", "UAR"] and "Acc." in table("all-metrics")["No"]
    said = told("results.tex")
    assert r"\caption{Ours wins, by 5\%.}" in said and r"\emph{A\_b}" in said and r"\textbackslash{}bf 50\% \&" in said
    assert (
        r"Test scores on Chats \& co in percent" in said and "over 3 seeds" in said and "<i>" not in told("index.html")
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("hiden: [no]", "line 1: Unknown key 'hiden'. Did you mean 'hidden'?"),
        ("\norder:\n- mine\n- bets", "line 4: Unknown row 'bets'. Did you mean 'best'?"),
        ("hidden: [no]\nhidden: [best]", "line 2: 'hidden' is given twice"),
        ("caption: Results: ours", "single quotes"),
        ("caption: We are #1 here", "lost as a comment"),
        ('caption: "\\textbf{a}"', "backslash"),
        ("caption: &c more", "single quotes"),
        ("caption: [draft]", "single quotes"),
        ("titles: {mine: Ours, large}", "'large' has no title"),
        ("titles: {mine: best}", "Two rows would be called 'best'"),
        ("titles:\n\tmine: Ours", "Indent with spaces"),
        ("ours: mine\ntitles:\n    no: A\n  best: B", "line 4: expected"),
        ("ours:mine", "a space after each colon"),
        ("ours: mine\nhidden: mine", "cannot be hidden"),
        ("groups: {a: [no], b: [no]}", "no is in two groups"),
        ("columns: [accuracy]", "Add weighted_f1"),
        ("columns: [weighted_f1, f2]", "Unknown column 'f2'"),
        ("hidden: [mine, no, best, 1.10]", "hides every row"),
        ("caption: caf\xe9", "UTF-8"),
    ],
)
def test_a_mistake_is_named_and_nothing_changes(text, problem):
    FILE.write_bytes(text.encode("latin-1"))
    before = told()
    assert problem in harness("report data", status=2)
    assert told() == before and FILE.read_bytes() == text.encode("latin-1")


def test_a_sweep_refuses_a_broken_file_at_once_and_passes_over_a_row_that_is_not_there():
    FILE.write_text("hiden: [no]")
    assert "Unknown key" in harness(f"{SWEEP} --as late", status=2) and "late" not in api.load("data").rows
    FILE.write_text("hidden: [gone]")
    assert "Unknown row 'gone'" in harness(f"{SWEEP} --as no --set deaf=true")


@given(
    ours=st.sampled_from(
        ["", "ours: no  # c0", "ours:  # c0", "ours:\n  - no  # c0\n  - best # c1", "ours: [no,\n  best]"]
    ),
    others=st.permutations(["# c2", "order:  # c3\n- no\n# c4\n- best", "caption: |\n  a\n  ours: b", ""]),
    place=st.integers(0, 4),
    end=st.sampled_from(["\n", "\r\n"]),
    asked=st.sampled_from([["mine"], ["1.10", "no"]]),
)
def test_ours_is_saved_and_every_other_line_and_comment_is_kept(ours, others, place, end, asked):
    typed = "\n".join([*others[:place], ours, *others[place:]]).replace("\n", end)
    FILE.write_bytes(typed.encode())
    layout.save(study := Study.find("data"), layout.with_ours(study, asked))
    saved = FILE.read_bytes().decode()
    assert layout.read(study).ours == asked and re.findall(r"# c\d", saved) == re.findall(r"# c\d", typed)
    assert all(part.replace("\n", end) in saved for part in others) and saved.count("\n") == saved.count(end)
    assert yaml.safe_load(saved).keys() == {"ours", "order", "caption"}


def test_an_ablation_on_fewer_seeds_says_so():
    harness("ablate data --model mine --only text --seeds 2")
    said = told("tables/ablation-mine-modalities.md")
    assert "Whole modelᵃ" in said and "ᵃOn 2 of the main table's 3 seeds" in said
    assert table()["mine"]["W-F1"].rstrip("†") in said
    harness("ablate data --model mine --only text")
    assert "ᵃ" not in told("tables/ablation-mine-modalities.md")


def marked(results, fact):
    """The rows that carry the mark of a fact."""
    shown = comparison.main(results)
    marks = [note[0] for note in shown.notes if note[1:].startswith(fact)]
    return [row[0].text for row in shown.rows if marks and marks[0] in row[0].notes]


def test_rows_that_see_later_turns_are_marked_unless_there_are_no_dialogues():
    results = Results(Study.find("data"))
    _, *blind = (result.row.record for result in results.rows)
    for record in blind:
        record.card = record.card.model_copy(update={"sees_later_turns": False})
    blind[0].features["text"].context, blind[1].features["text"].context = "past", "dialogue"
    assert marked(results, "Sees later turns") == ["mine", "best"]
    results.info.conversational = False
    assert marked(results, "Sees later turns") == []


def test_many_facts_of_a_kind_share_one_mark():
    results = Results(Study.find("data"))
    for count, result in enumerate(results.rows[:3]):
        result.row.record.notes += [f"had {count} layers", f"had {count} heads"]
    assert marked(results, "Ran in a limited") == ["mine", "no", "best"]
    assert "layers" not in " ".join(comparison.main(results).notes)
    assert "no" in marked(results, "Ran with other settings")  # which is not lost among the models' own notes


def test_published_scores_are_those_of_the_studys_own_corpus():
    results = Results(Study.find("data"))
    assert published.published(results) == []
    results.info.family, results.info.classes = "meld", list("abcdefg")
    assert published.published(results) == []  # a small part of it
    results.study.record.sizes = [{"train": 9989, "val": 1109, "test": 2610}]
    (found,) = published.published(results)
    scores = {row[0].text: row[1].text for row in found.rows}
    assert scores["DER-GCN"] == "66.1" and "CMN" not in scores
    results.info.classes = list("abc")  # its sentiment
    assert published.published(results) == []


def test_equal_inputs_and_budgets_are_left_to_the_table_of_setups_and_unequal_ones_are_marked():
    results = Results(Study.find("data"))
    assert "Every model had no search" in " ".join(comparison.main(results).notes)
    for result in results.rows:
        result.row.record.trials = 20
    said, listed = " ".join(comparison.main(results).notes), " ".join(map(str, setups.setups(results).rows[0]))
    assert all(fact in listed and fact not in said for fact in ("20 TPE trials", "as given"))
    results.rows[-1].row.record.trials = 5
    assert marked(results, "Had 5 random trials") == ["1.10"]
    assert "Unless marked, a model had 20 TPE trials" in " ".join(comparison.main(results).notes)


def test_our_row_does_not_seem_to_belong_to_the_last_group():
    FILE.write_text("ours: mine\ngroups: {Others: [no, best, 1.10]}")
    harness("report data")
    assert re.search(r"\| 1\.10.*\n[| ]+\n\| mine", told())


def test_a_row_has_one_colour_in_every_figure_and_a_file_of_its_own_name(monkeypatch):
    colours = {}

    def legend(figure, axes, titles):
        for line, title in zip(axes.lines, titles, strict=False):
            colours.setdefault(title.split()[-1], set()).add(line.get_color())

    monkeypatch.setattr(style, "legend", legend)
    results = Results(Study.find("data"), layout=layout.Layout(ours=["mine"]))
    assert len([*scores.against_cost(results), *curves.roc(results)]) == 2
    assert colours["mine"] == {style.COLOURS[0]} and [len(each) for each in colours.values()] == [1] * 4
    assert style.finish(results, style.canvas(1), "confusion-Cue_CRN", "").name == "confusion-Cue_CRN"


def test_a_caption_names_our_row_only_if_it_is_drawn(monkeypatch):
    def array(result, run, name):
        return results.sample.outputs if result.name == "best" and name == "embeddings" else None

    results = Results(Study.find("data"), layout=layout.Layout(ours=["mine"]))
    monkeypatch.setattr(embeddings.stored, "array", array)
    monkeypatch.setattr(embeddings, "_project", lambda vectors: vectors[:, :2])
    (figure,) = embeddings.embeddings(results)
    assert "best on validation" in figure.caption and "mine" not in figure.caption


def test_negative_scores_get_a_minus_sign_and_names_keep_their_hyphens():
    text = latex.table(Table("t", "", list("abc"), [[cells("GPT-2", "-0.5", "[-0.7, -0.1]")]]), "s")
    assert "GPT-2 & $-$0.5 & {[}$-$0.7, $-$0.1{]}" in text
