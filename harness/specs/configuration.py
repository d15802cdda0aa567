"""best.yaml: a winner's settings, with all that is needed to train it again."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.specs.inputs import ENCODER_OF, ROUNDED, STORED, UNSTATED
from harness.specs.reading import Reading
from harness.specs.requests import Sweeping, Training
from harness.specs.settings import explain, read_yaml
from harness.support.errors import UserError
from harness.support.files import located

ENCODING = {ENCODER_OF.get(name, name) for name in ROUNDED}


class Configuration(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    model: str | None = None
    dataset: str = "demo"  # a known name, or a path relative to this file
    fold: int = Field(default=0, ge=0)
    trial: int | None = None
    val_score: float | None = None
    seed: int = Field(default=0, ge=0)
    epochs: int | None = Field(default=None, ge=1)
    threads: int | None = Field(default=None, ge=1)
    modalities: list[str] | None = None
    encoders: dict[str, str | None] = {}  # names, or paths relative to this file
    reading: Reading = Reading()
    metric: str | None = None
    ignore_class: list[str] = []
    config: dict[str, Any] = {}

    def text(self) -> str:
        content = self.model_dump(mode="json")
        content["reading"] = {key: value for key, value in content["reading"].items() if value}
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)

    def with_paths(self, change: Callable[[str], str]) -> Self:
        """With `change` applied to everything that may be a path."""
        paths = {
            "model": self.model and change(self.model),
            "dataset": change(self.dataset),
            "encoders": {key: name and change(name) for key, name in self.encoders.items()},
            "reading": self.reading.with_paths(change),
        }
        return self.model_copy(update=paths)

    def settings(self, neutral: dict[str, Any]) -> dict[str, Any]:
        """A winner's file names every setting that there was. One that is newer had its `neutral` value."""
        return self.config if self.trial is None else neutral | self.config

    def encoding(self) -> dict[str, str | None]:
        """Likewise, a winner's file that does not say how its encoders were read is older than that choice."""
        if self.trial is None:
            return self.encoders
        implied: dict[str, str | None] = {"precision": UNSTATED["precision"]} if self.encoders.keys() & ENCODING else {}
        return implied | (UNSTATED if self.encoders.get("text", STORED) != STORED else {}) | self.encoders

    def fill[Request: (Sweeping, Training)](self, asked: Request) -> Request:
        """The request, with this file's value for each option that it leaves open."""
        values: dict[str, Any] = {
            "model": [self.model] if self.model else [],
            "epochs": self.epochs,
            "modalities": self.modalities or [],
        }
        if asked.dataset is None:  # how one dataset is read and scored says nothing about another
            values |= vars(self.reading) | {"metric": self.metric, "ignore_class": self.ignore_class}
        still_open = {key: value for key, value in values.items() if not getattr(asked, key)}
        return dataclasses.replace(
            asked, dataset=self.dataset if asked.dataset is None else asked.dataset, **still_open
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """A best.yaml, or a plain file of settings."""
        content = read_yaml(path)
        if "config" not in content:
            own = {key: content.pop(key) for key in ("model", "seed", "epochs", "threads") if key in content}
            content = own | {"config": content}
        try:
            stored = cls.model_validate(content)
        except ValidationError as error:
            raise UserError(f"{path}: {explain(error)}.") from error
        found = stored.with_paths(lambda name: located(name, path.parent))
        if found.model and found.model.endswith(".py"):
            found.model = str(path.parent / found.model)
        return found
