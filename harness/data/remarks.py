"""What was noticed in a dataset. A remark is stored as facts, and worded only when it is shown."""

import re
import shlex
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, field_validator

EXAMPLES = 5
SPLIT_WORDS = {"train": "training", "val": "validation"}

Place = Literal["note", "method", "terminal"]  # under the table of results, in the method, or on the terminal alone


class Wording(NamedTuple):
    place: Place
    fact: str
    detail: str = ""  # added on the terminal


WORDING = {
    "cut": Wording(
        "method", "The data had no {split} split, so {share:.0%} of the training data was set aside, by {subject}."
    ),
    "folds": Wording("method", "The data was divided into {count} folds by {subject}; each is the test split once."),
    "given_folds": Wording("method", "The data gives {count} folds; each is the test split once."),
    "splits_replaced": Wording("method", "The folds replace the splits that came with the data."),
    "copies_together": Wording("method", "Identical {subject}s were kept in one split."),
    "unlabelled": Wording("method", "Turns marked {listed} have no label and serve as context only: {count:,} in all."),
    "copies": Wording(
        "note", "{Split} {subject}s that also occur in {other}: {count:,} of {total:,}.", "They are {listed}."
    ),
    "shared": Wording(
        "note", "{Split} {subject} that also occur in {other}: {count:,} of {total:,}.", "They are {listed}."
    ),
    "repeated": Wording("note", "Dialogues that occur in two splits: {count:,}.", "They are {listed}."),
    "divided": Wording(
        "note", "Dialogues divided between splits, each part standing alone: {count:,}.", "They are {listed}."
    ),
    "resumed": Wording(
        "note",
        "Dialogues whose id starts again after another dialogue, and whose parts were joined: {count:,}.",
        "{subject}. If ids restart, name what tells them apart: --column dialogue=A+B.",
    ),
    "missing_classes": Wording("note", "Missing from the training split, so no model can learn it: {listed}."),
    "hidden_split": Wording(
        "note",
        "{Split} turns that came without labels, and were left out: {count:,}.",
        "`predict` can label them once a model is trained.",
    ),
    "lopsided": Wording(
        "note",
        "{Split} turns labelled {subject}: {count:,} of {total:,}, far more than in training.",
        "If they are placeholders, remove them. Otherwise a score on that split says little.",
    ),
    "no_votes": Wording(
        "note",
        "Turns with no vote, which are neither learned nor scored: {count:,}.",
        "Ratings need --task regression.",
    ),
    "role_lacking": Wording("note", "The {subject} is not given in {listed}."),
    "votes": Wording(
        "terminal", "The label columns were read as votes.", "If they are ratings, give --task regression."
    ),
    "file_order": Wording("terminal", "The turn ids, such as {listed}, are not numbers, so file order holds."),
    "short_labels": Wording("terminal", "Fewer labels than turns, so the last turns have none: {listed}."),
    "numbered_classes": Wording("terminal", "The file names neither its classes nor a known corpus."),
    "class_file": Wording("terminal", "The class numbers were named from {subject}."),
    "folder_classes": Wording("terminal", "The folders' names were taken as the classes."),
    "spare_clips": Wording("terminal", "Clips with no row are ignored: {listed}."),
    "clips_found": Wording("terminal", "The clips were found in {subject}.", "--media-root names another folder."),
    "clips_missing": Wording(
        "terminal", "No clip was found, such as {listed}.", "Give the folder where their paths start as --media-root."
    ),
    "feature_order": Wording("terminal", "The rows of {subject} were matched to {listed}, in that order."),
    "unread_role": Wording(
        "terminal",
        "The column {listed} was not read, but may give the {subject}.",
        "If it does, add --column {subject}={quoted}.",
    ),
    "unread_tables": Wording("terminal", "These files or sheets were not read: {listed}."),
    "text": Wording("terminal", "{subject}"),
}


class Remark(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: str  # a key of WORDING
    count: int = 0
    total: int = 0  # what `count` is a part of
    share: float = 0.0
    split: str = ""
    other: str = ""  # the split that `split` overlaps
    subject: str = ""
    examples: list[str] = []  # the first few of `found`
    found: int = 0

    @field_validator("kind")
    @classmethod
    def _known(cls, kind: str) -> str:
        if kind not in WORDING:
            raise ValueError(f"unknown kind of remark {kind!r}")
        return kind

    @classmethod
    def on(cls, kind: str, items: list[str], **facts: object) -> "Remark":
        """A remark on some items, which it counts unless `count` is given."""
        return cls.model_validate(
            {"kind": kind, "count": len(items), "found": len(items), "examples": items[:EXAMPLES]} | facts
        )

    @property
    def place(self) -> Place:
        return WORDING[self.kind].place

    @property
    def fact(self) -> str:
        return self._word(WORDING[self.kind].fact)

    def __str__(self) -> str:
        return f"{self.fact} {self._word(WORDING[self.kind].detail)}".strip()

    def _word(self, template: str) -> str:
        more = self.found - len(self.examples)
        split = SPLIT_WORDS.get(self.split, self.split)
        words = {
            "quoted": shlex.join(self.examples),
            "listed": ", ".join(self.examples) + (f" and {more:,} more" if more > 0 else ""),
            "split": split,
            "Split": split.capitalize(),
            "other": SPLIT_WORDS.get(self.other, self.other),
        }
        return template.format_map(self.model_dump() | words)


FORMAT_1_LISTS = {
    "The same dialogue occurs in two splits": "repeated",
    "Dialogues are divided between splits, and each part stands alone": "divided",
    "Missing from the training split, so no model can learn it": "missing_classes",
    "Clips with no row are ignored": "spare_clips",
}


def from_format_1(sentence: str) -> Remark:
    """Format 1 stored the sentences themselves."""
    if cut := re.fullmatch(r"No (\w+) split was given: (\d+)% of train was cut off, by dialogue\.", sentence):
        return Remark(kind="cut", split=cut[1], share=int(cut[2]) / 100, subject="dialogue")
    listing = re.fullmatch(r"(.*?): (.*?)(?: and (\d+) more)?\.", sentence)
    if listing is None or listing[1] not in FORMAT_1_LISTS:
        return Remark(kind="text", subject=sentence)
    examples = listing[2].split(", ")
    count = len(examples) + int(listing[3] or 0)
    return Remark(kind=FORMAT_1_LISTS[listing[1]], count=count, found=count, examples=examples)
