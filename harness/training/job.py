"""What one training run is given. It needs no torch."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel


class Job(BaseModel):
    model: str  # a registry reference
    config: dict[str, Any]
    dataset: Path
    features: dict[str, Path]
    fold: int = 0
    seed: int
    epochs: int
    threads: int = 1
