"""The mirror's own process: `python -m harness.tracking STUDY DELAY ROW...` follows rows until its input closes.

Its output is a `process.Status`, as JSON.
"""

import json
import logging
import os
import sys
import threading
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from filelock import FileLock

from harness.study.folder import Study
from harness.study.row import Row
from harness.support import children
from harness.support.imports import importing
from harness.tracking import store

POLL_SECONDS = 3.0


def follow(study: Study, rows: list[Row], delay: float) -> str:
    """Returns the id of the study's experiment."""
    closed = threading.Event()
    children.when_input_closes(closed.set)
    closed.wait(delay)
    with importing():
        from harness.tracking.mirror import Mirror

    logging.disable(logging.WARNING)
    while True:
        last = closed.is_set()
        try:
            # One writer per row, also while the mirror of a killed sweep is still finishing.
            with ExitStack() as locks:
                for row in rows:
                    locks.enter_context(study.lock(f"_mlflow-{row.folder.name}"))
                with FileLock(study.folder.parent / "_mlflow.lock"):  # or two sweeps create the store at once
                    mirror = Mirror(study)
                while not closed.is_set():
                    mirror.sync(rows, running=True)
                    closed.wait(POLL_SECONDS)
                last = True
                mirror.sync(rows, running=False)
            return mirror.experiment
        except Exception:  # locked, unreachable or deleted: try again, since the record has it all
            if last:
                raise
            closed.wait(10 * POLL_SECONDS)


if __name__ == "__main__":
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "15")
    try:
        with redirect_stdout(sys.stderr):
            found = Study(Path(sys.argv[1]))
            named = [Row(found, found.folder / name) for name in sorted(sys.argv[3:])]
            status = {"experiment": follow(found, named, float(sys.argv[2]))}
    except Exception as error:
        status = {"problem": store.explain(error)}
    json.dump(status, sys.stdout)
