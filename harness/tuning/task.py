"""What the driver asks of a worker."""

from pathlib import Path

from pydantic import BaseModel

from harness.study.records import RunRecord
from harness.training.job import Job


class Task(BaseModel):
    job: Job
    label: str
    trial: int
    snapshot: Path
    alone: bool = False  # needs a GPU to itself
    # For a final run:
    folder: Path | None = None
    test: bool = False
    keep_model: bool = False  # with its embeddings and attention
    keep_inputs: bool = False
    trained: RunRecord | None = None  # its checkpoint is in `folder`, and only the test split is left to score
