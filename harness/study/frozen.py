"""best.yaml: a winning configuration, with all that is needed to train it again."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.errors import UserError
from harness.files import write_text
from harness.space import explain, read_yaml


class Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    dataset: str | None = None  # a known name, or a path relative to this file
    fold: int = Field(default=0, ge=0)
    trial: int | None = None
    val_score: float | None = None
    seed: int = Field(default=0, ge=0)
    epochs: int | None = Field(default=None, ge=1)
    threads: int | None = Field(default=None, ge=1)
    modalities: list[str] | None = None
    encoders: dict[str, str | None] = {}
    config: dict[str, Any] = {}

    def save(self, path: Path) -> None:
        write_text(path, yaml.safe_dump(self.model_dump(), sort_keys=False, allow_unicode=True))

    @classmethod
    def load(cls, path: Path) -> "Frozen":
        """A best.yaml, or a plain file of settings."""
        content = read_yaml(path)
        if "config" not in content:
            own = {key: content.pop(key) for key in ("model", "seed", "epochs", "threads") if key in content}
            content = own | {"config": content}
        try:
            frozen = cls.model_validate(content)
        except ValidationError as error:
            raise UserError(f"{path}: {explain(error)}.") from error
        if frozen.model and frozen.model.endswith(".py"):
            frozen.model = str(path.parent / frozen.model)
        if frozen.dataset and frozen.dataset.startswith("."):
            frozen.dataset = str((path.parent / frozen.dataset).resolve())
        return frozen
