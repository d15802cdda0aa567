"""The JSON files of a study."""

import json
import time
import uuid
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from harness.data.dataset import Info
from harness.data.feature import Recipe
from harness.specs.card import Card
from harness.specs.identity import Identity
from harness.specs.inputs import Encoders
from harness.specs.objective import Objective
from harness.specs.reading import Reading
from harness.study import migrations, selection
from harness.study.curve import Curve
from harness.support.errors import UserError
from harness.support.files import digest, write_text

FORMAT = 2
BEYOND_FINAL_SEEDS = 10_000
REMEDIES = {
    "study.json": "delete it and sweep the same data again",
    "row.json": "move its folder out of the study and sweep that model again",
}


def read[Record: BaseModel](path: Path, kind: type[Record]) -> Record:
    """A file of an earlier format is converted as it is read, and stays as it is."""
    try:
        stored = json.loads(path.read_bytes())
        if stored.get("format", 1) > FORMAT:
            raise UserError(f"{path} was written by a newer emotion-harness. Upgrade to read it.")
        return kind.model_validate(migrations.upgraded(path.name, stored))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        remedy = REMEDIES.get(path.name, "delete it and sweep again, which repeats that one run")
        raise UserError(f"{path} is damaged. Restore it from a copy, or {remedy}.") from error


def write(path: Path, record: BaseModel) -> None:
    write_text(path, record.model_dump_json(indent=1))


def _new_id() -> str:
    return uuid.uuid4().hex


class StudyRecord(BaseModel):
    format: int = FORMAT
    id: str = Field(default_factory=_new_id)
    name: str
    dataset: Info
    objective: Objective
    sizes: list[dict[str, int]]  # labelled turns, by fold and split
    train_shares: list[list[float]]  # of each class, by fold

    @property
    def key(self) -> str:
        """What all of its rows must share."""
        return digest(self.dataset.hash, self.objective.model_dump())


class Whereabouts(BaseModel):
    """How to find the dataset again. Paths are relative to the study."""

    cached: str  # its folder's name in the cache
    source: str  # a known name, or a path
    reading: Reading = Reading()


class RowRecord(Identity):
    """One row of the table: a model with one space and one set of inputs."""

    format: int = FORMAT
    id: str = Field(default_factory=_new_id)
    study_key: str | None = None  # format 1 did not store it
    name: str
    title: str
    model: str  # a built-in name, or the name of a user's file, which is copied beside this record
    card: Card
    notes: list[str]  # what the model says of itself. Format 1 has the changes here too
    changes: list[str] = Field(default_factory=list)  # each way in which it was not given its usual chance
    modalities: list[str] | None
    encoders: Encoders
    features: dict[str, Recipe]
    origin: Whereabouts
    trials: int  # 0: the defaults go straight to the final seeds
    finalists: int = 0  # how many of the best trials are run again, beside the default setting, before one is chosen
    confirm: int = 0  # on how many seeds
    seeds: int
    test: bool
    # Both change scores, so they are kept when the row is continued on another machine.
    threads: int = 1
    lag: int = 0
    versions: dict[str, str]
    hardware: str
    created: float = Field(default_factory=time.time)

    @property
    def feature_keys(self) -> dict[str, str]:
        return self.fingerprints.features

    @property
    def final_seeds(self) -> range:
        """Fresh ones: every trial has `seed` itself."""
        return range(self.seed + 1, self.seed + 1 + self.seeds)

    @property
    def confirmation_seeds(self) -> range:
        first = self.seed + BEYOND_FINAL_SEEDS + 1
        return range(first, first + self.confirm)

    @property
    def confirmation_runs(self) -> int:
        """In one fold, at most."""
        return selection.runs(self.finalists, self.confirm)


class Outcome(BaseModel):
    """How one training run ended."""

    state: Literal["complete", "pruned", "failed"]
    error: str | None = None
    curve: Curve = Curve()
    epoch: int | None = None  # the best one
    val_score: float | None = None
    threshold: float = 0.5
    test: dict[str, float | None] | None = None
    host: str = ""
    device: str = ""
    gpus: list[str] = []
    files: dict[str, str] = {}  # hashes of what a user's model read for itself, by path from the row's folder
    reloads: bool = True  # False if the checkpoint, loaded again, predicts something else
    latency: float | None = None  # of a final run: seconds to predict one turn
    memory: int | None = None  # of a final run: its peak, in bytes
    finished: float = Field(default_factory=time.time)


class RunRecord(Outcome):
    """A trial, or a run of a trial's configuration on another seed."""

    trial: int
    fold: int
    seed: int
    config: dict[str, Any]
    threads: int
    params: dict[str, Any] = {}  # the searched part of `config`
    lag: int = 0  # the sampler and pruner knew the trials up to this many before it


class WaitingRecord(BaseModel):
    """What is known of a row before its inputs have been extracted."""

    name: str
    created: float
    trials: int
    seeds: int


class AblationRecord(BaseModel):
    name: str
    title: str
    group: str
    position: int
    reference: str | None = None  # the ablation that it is compared with, if not the whole model
    inputs: list[str] | None = None  # what its runs read
    skipped: str | None = None  # the reason
