"""Ray's side of a sweep: `python -m harness.execution.driver LINK FOLDER`.

Ray reads its settings when it is imported, takes over signals, and can be started once. In a process of its own it
leaves the user's alone, whatever that has imported. It does as it is asked through the link until its input closes,
which also happens when the sweep is killed. Then it ends all that it started.
"""

import os
import sys
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import psutil

from harness.execution import janitor, runtime
from harness.support import children
from harness.support.errors import UserError
from harness.support.imports import importing


def main(link: Connection, folder: str) -> None:
    def end() -> NoReturn:
        started = {*psutil.Process().children(recursive=True), *janitor.session(os.getpid())}
        janitor.clear(started - {psutil.Process()}, folder)
        os._exit(0)

    def call(method: str, *arguments: Any) -> Any:
        try:
            link.send((method, arguments))
            return link.recv()
        except (EOFError, ConnectionError):
            end()

    def tune(workers: int, threads: int) -> None:
        tuner.run(call, workers, threads, folder)
        raise RuntimeError("Tune returned before the sweep was done")

    children.when_input_closes(end)
    with importing():  # meanwhile the sweep loads torch and reads its data
        from harness.execution import tuner

    actions: dict[str, Any] = {
        "start": lambda capacity: runtime.start(capacity, folder),
        "join": runtime.join,
        "check_shared": runtime.check_shared,
        "tune": tune,
    }
    while True:
        try:
            method, arguments = link.recv()
            link.send(actions[method](*arguments))
        except UserError as error:
            link.send(error)
        except EOFError:
            end()


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), sys.argv[2])
