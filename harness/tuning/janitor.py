"""Ends a private Ray's processes and removes its folder when the sweep ends, even by `kill -9`.

Ray's agents outlive a killed driver. So a small process watches them, and acts when its input closes.
"""

import contextlib
import select
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator

import psutil

POLL_SECONDS = 0.5


@contextlib.contextmanager
def watching(processes: Iterable[psutil.Process], folder: str) -> Iterator[None]:
    command = [sys.executable, "-P", "-m", __name__, folder, *(str(process.pid) for process in processes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield


def clear(processes: Iterable[psutil.Process], folder: str) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def main(folder: str, pids: Iterable[int]) -> None:
    known: set[psutil.Process] = set()  # such an object never signals a later process that has the same id
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            known.add(psutil.Process(pid))
    roots, closed = list(known), False
    while not closed:
        known = {process for process in known if process.is_running()}
        for root in roots:
            with contextlib.suppress(psutil.Error):
                known.update(root.children(recursive=True))
        closed = bool(select.select([sys.stdin], [], [], POLL_SECONDS)[0])
    clear(known, folder)


if __name__ == "__main__":
    main(sys.argv[1], map(int, sys.argv[2:]))
