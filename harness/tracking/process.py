"""Keep MLflow in a process of its own: it can neither slow a sweep down nor make it fail."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from harness.study.folder import Study
from harness.study.row import Row
from harness.support import children, network
from harness.support.console import err, warn

LAST_SYNC_SECONDS = 60
PATIENCE_SECONDS = 3  # before the wait is explained, or after a signal is given up


@dataclass
class Status:
    experiment: str | None = None  # its id, once MLflow is up to date
    problem: str = "it was stopped before it had finished."


@contextmanager
def mirrored(
    study: Study, rows: Sequence[Row], timeout: float | None = LAST_SYNC_SECONDS, delay: float = 0
) -> Iterator[Status]:
    """Mirror the rows while the block runs, from so many seconds into it, and once more after it."""
    status = Status()
    with tempfile.TemporaryFile("w+") as answer:
        process = children.start(
            "harness.tracking",
            str(study.folder),
            str(delay),
            *(row.folder.name for row in rows),
            env=os.environ | network.SILENT,
            stdout=answer,
            stderr=subprocess.DEVNULL,  # libraries' logs may hold credentials
        )
        try:
            yield status
        finally:
            _end(process, timeout)
        answer.seek(0)
        with suppress(ValueError):
            vars(status).update(json.load(answer))
    if status.experiment is None:
        warn(
            f"MLflow is not up to date: {status.problem}\n"
            f"No result is lost. To catch up: harness report {shlex.quote(study.record.name)} --mlflow"
        )


def _end(process: subprocess.Popen[bytes], timeout: float | None) -> None:
    try:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=PATIENCE_SECONDS)
        if process.poll() is None and not isinstance(sys.exception(), KeyboardInterrupt):
            err.print("Writing the runs to MLflow ...")
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
    finally:
        process.kill()
        process.wait()
