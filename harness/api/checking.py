"""Run the battery on a user's model, and say what it finds."""

import textwrap

from harness import registry
from harness.api.battery import checks
from harness.api.battery.samples import Samples
from harness.api.battery.subject import Subject
from harness.api.data import Data
from harness.api.setup import Setup, resolve
from harness.data.dataset import Dataset
from harness.specs.checking import Checking
from harness.support.console import out
from harness.support.errors import RunError, UserError, some
from harness.tasks import TASKS
from harness.training import device

RATES = (3e-3, 1e-2, 3e-4)  # the demo is learned in a few dozen steps, which takes more than a paper's rate
BATCH_SIZES = {"dialogue": 10, "turn": 64}
STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}
INDENT = 9


def _subject(entry: registry.Entry, asked: Checking) -> Subject:
    task = next((name for name in TASKS if name in entry.model.tasks), None)
    if task is None:
        raise UserError(f"The `tasks` of {entry.name} must be a tuple of some of: {', '.join(TASKS)}.")
    gpu = not asked.cpu and device.usable_gpus() > 0
    rates = () if "lr" in asked.set else RATES[1:]
    fixed = {"lr": RATES[0], "batch_size": BATCH_SIZES[entry.model.unit]} | asked.set

    def prepare(dataset: Dataset) -> Setup:
        data = Data.of(dataset, {}, None)
        return Setup.of(entry, data, resolve(entry, data, fixed, gpu=gpu))

    subject = Subject(entry, prepare, Samples(task), device.setup(device.default_threads(), gpu), rates)
    subject.setup(10).fetch()  # a mistake in the space or the request is no finding
    return subject


def check(entry: registry.Entry, asked: Checking) -> list[checks.Finding]:
    found = []
    for finding in checks.findings(_subject(entry, asked)):
        found.append(finding)
        word = finding.verdict.upper() if finding.verdict == "failed" else finding.verdict
        out.print(word.ljust(INDENT), style=STYLES[finding.verdict], end="")
        out.print(finding.claim)
        for line in textwrap.wrap(finding.explanation, 100, break_long_words=False, break_on_hyphens=False):
            out.print(" " * INDENT + line)
    if failed := [finding for finding in found if finding.verdict == "failed"]:
        error = RunError(f"{entry.name} failed these checks: {some([each.check for each in failed], len(found))}.")
        for finding in failed:
            error.add_note(f"{finding.check}: {finding.explanation}")
        raise error
    out.print(f"{entry.card.title} passed all {len(found)} checks.")
    return found
