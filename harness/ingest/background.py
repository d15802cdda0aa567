"""Fill the cache in a process of its own, which is `python -m harness.ingest.background`.

It reports nothing. Where it fails, the feature is still missing, and whoever extracts it next meets the same error.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.data.dataset import Dataset
from harness.ingest import features
from harness.support import children
from harness.support.errors import UserError

Wanted = tuple[Path, str, features.Origin]  # a dataset's folder, and one of its inputs


@contextmanager
def extracting(wanted: Sequence[Wanted]) -> Iterator[subprocess.Popen[bytes]]:
    """One after another, until the block ends."""
    with children.start(__name__, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            assert child.stdin
            child.stdin.write(pickle.dumps(wanted))
            child.stdin.flush()
            yield child
        finally:
            child.kill()


def main() -> None:
    wanted = pickle.load(sys.stdin.buffer)
    children.when_input_closes(lambda: os._exit(1))
    for folder, name, origin in wanted:
        with suppress(UserError):
            features.extract(Dataset(folder), name, origin)


if __name__ == "__main__":
    main()
