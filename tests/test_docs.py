"""The manual's commands run, its links lead somewhere, and what it says of the models is what their cards say."""

import re
import shutil
from pathlib import Path

import pytest

from harness import registry
from harness.cli import main
from harness.specs import space
from tests.commands import harness, in_process, write_table

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "reports/reference"
PAGES = [ROOT / "README.md", REFERENCE / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    return re.findall(r"^python -m harness\.(.*?)(?: +#.*)?$", "".join(blocks(page, "sh")), re.MULTILINE)


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


# The tutorial has a test of its own, which runs it unchanged.
@pytest.mark.slow
@each([page for page in PAGES if page.name == "python.md" or (commands(page) and page.name != "tutorial.md")])
def test_commands_run(page, tmp_path, tiny_encoder):
    with in_process(tmp_path):
        for name in ("dialogues.csv", "new.csv"):
            write_table(name, 10)
        shutil.copytree(REFERENCE / "meld/configs", "reports/reference/meld/configs")
        Path("my_model.py").write_text(blocks(ROOT / "docs/extending.md", "python")[0])
        for line in commands(page):
            # One epoch, and in place of a download the demo.
            quick = re.sub(r" meld\b(?!/)", " demo", line) + " --epochs 1" * line.startswith("sweep")
            quick += f" --set encoder={tiny_encoder}" * ("--model finetuned" in line)
            quick += f" --text-encoder {tiny_encoder}" * (
                "--config reports/reference" in line or "--text-context" in line
            )
            harness(quick.replace("--model all", "--model lmf"))
        if page.name in ("predicting.md", "python.md"):
            exec(blocks(page, "python")[0], found := {})
            assert "predicted" in found["table"].columns


@each(PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for link, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / link if link else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert set(re.findall(r"\(docs/(\w+\.md)\)", table)) == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_example_space_is_valid(tmp_path):
    (path := tmp_path / "space.yaml").write_text(blocks(ROOT / "docs/searching.md", "yaml")[0])
    entry = registry.find("dergcn")
    resolved = space.resolve(space.load([entry.space_file, path]), entry.config, {}, name="", family="", gpu=False)
    assert list(resolved.ranges) == ["lr", "window", "width"]


@pytest.mark.parametrize("name", registry.builtin())
def test_the_models_page_agrees_with_the_card(name):
    page, card = " ".join((ROOT / "docs/models.md").read_text().split()), registry.find(name).card
    assert all(text in page for text in (card.paper, *card.departures))
    assert re.search(rf"\| `{name}` \|[^|]*\|[^|]*\| {'yes' if card.sees_later_turns else 'no'} \|", page)


@pytest.mark.parametrize("verb", main.COMMANDS)
def test_help_has_an_example(verb):
    assert f"Example: python -m harness.{verb}" in harness(f"{verb} --help")
