"""A module of the harness, run in a process of its own that learns when its parent is gone."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any


def start(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Ctrl-C does not reach it. The parent tells it to end by closing its input. `options` are Popen's."""
    # -P: the user's own modules in the working folder must not shadow a library's.
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **options)


def when_input_closes(action: Callable[[], object]) -> None:
    """For the child. Its input also closes when the parent is killed."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        action()

    threading.Thread(target=wait, daemon=True).start()
