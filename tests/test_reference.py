"""The committed benchmark can be made again, and the pages that quote it agree with it."""

import csv
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer

from harness import registry
from harness.cli import main
from harness.specs import settings
from harness.specs.configuration import Configuration

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "reports/reference"
STUDIES = sorted(path.parent.name for path in REFERENCE.glob("*/results.csv"))


def read(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def table(page):
    """The rows of a page's first table."""
    lines = re.search(r"(?:^\|.*\n)+", page.read_text(encoding="utf-8").replace("*", ""), re.MULTILINE)[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("study", STUDIES)
def test_remake_asks_for_every_row_with_options_that_exist(study, tmp_path):
    (tmp_path / "python").write_text('#!/usr/bin/env bash\nprintf "%q " "$@"; echo')
    (tmp_path / "python").chmod(0o755)
    path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    lines = subprocess.check_output([REFERENCE / "remake", study], env=path, cwd=tmp_path, text=True).splitlines()
    commands, asked = typer.main.get_command(main.application()).commands, {}
    for _, module, *words in map(shlex.split, lines):
        options = commands[module.removeprefix("harness.")].make_context(module, words).params
        if module == "harness.sweep":
            names = (options["as_"] or options["model"]).split(",")
            asked |= dict.fromkeys(names, (options["trials"], options["seeds"]))
    trials, finals = (
        [row["model"] for row in read(REFERENCE / study / name)] for name in ("trials.csv", "results.csv")
    )
    assert asked == {name: (trials.count(name), finals.count(name)) for name in finals}


@pytest.mark.parametrize("study", STUDIES)
def test_each_row_has_a_configuration_that_its_model_accepts(study):
    for name in {row["model"] for row in read(REFERENCE / study / "results.csv")}:
        frozen = Configuration.load(REFERENCE / study / "configs" / f"{name}.yaml")
        accepted = settings.check(registry.find(frozen.model).config, frozen.config, name)
        assert accepted.items() >= frozen.config.items()  # a later setting has its default


def test_meld_has_the_models_that_the_manual_says_it_covers():
    page = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    lacking = re.findall(r"`(\w+)`", re.search(r"has all of these models but ([^.]+)", page)[1])
    scored = {row["model"] for row in read(REFERENCE / "meld/results.csv")}
    covered = {Configuration.load(REFERENCE / f"meld/configs/{name}.yaml").model for name in scored}
    assert set(registry.builtin()) - covered == set(lacking)


@pytest.mark.parametrize("page", [ROOT / "README.md", REFERENCE / "README.md"], ids=["top", "reference"])
def test_every_quoted_mean_and_spread_is_in_a_reference_table(page):
    def scores(text):
        return set(re.findall(r"\d+\.\d+ ± \d+\.\d+", text.replace("*", "")))

    quoted = scores(page.read_text(encoding="utf-8"))
    tables = "\n".join(path.read_text(encoding="utf-8") for path in REFERENCE.glob("*/tables/*.md"))
    assert quoted and quoted <= scores(tables)


def test_each_row_of_the_readmes_table_is_its_own_models():
    quoted = {row["Model"]: [row["Validation"], row["Test"], row["Seeds"]] for row in table(ROOT / "README.md")}
    published = {
        row["Model"].rstrip("ᵃᵇᶜᵈᵉ"): [row["Val."], row["W-F1"].removesuffix("†"), row["n"]]
        for row in table(REFERENCE / "meld/results.md")
        if row["n"].isdigit()
    }
    assert quoted == published
    marked = {row["Model"].rstrip("ᵃᵇᶜᵈᵉ") for row in table(REFERENCE / "meld/results.md") if "ᵃ" in row["Model"]}
    assert {row["Model"] for row in table(ROOT / "README.md") if row["Sees later turns"] == "yes"} == marked
