"""The sweep's end of the link to Ray's process, which is `driver`."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import IO, Any

from harness.execution import janitor, runtime
from harness.support import children
from harness.support.errors import RunError, UserError


class Driver:
    def __init__(self, link: Connection, log: IO[bytes]) -> None:
        self.link, self.log = link, log

    def ask(self, method: str, *arguments: Any) -> Any:
        with suppress(ConnectionError):  # its last words are in the log
            self.link.send((method, arguments))
        return self.receive()

    def receive(self) -> Any:
        try:
            message = self.link.recv()
        except (EOFError, ConnectionError):
            self.log.seek(0)
            said = (self.log.read().decode(errors="replace").strip().splitlines() or ["it was killed"])[-1]
            raise RunError(f"Ray stopped: {said}\nFinished runs are kept. Run the same command again.") from None
        if isinstance(message, UserError):
            raise message
        return message


@contextmanager
def launched(*, joins: bool) -> Iterator[Driver]:
    folder, (ours, theirs) = runtime.temporary_folder(), Pipe()
    with closing(ours), tempfile.TemporaryFile() as log:
        with closing(theirs):
            process = children.start(
                "harness.execution.driver",
                str(theirs.fileno()),
                folder,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                env=dict(os.environ) | runtime.environment(private=not joins),
            )
        try:
            yield Driver(ours, log)
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=10)
            janitor.clear(janitor.session(process.pid), folder)  # in case it was killed before it could
            process.wait()
