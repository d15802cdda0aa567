"""What holds during a call of the API, and is undone after it."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from harness import registry
from harness.support import console, network
from harness.support.imports import WAITING, importing


@contextmanager
def call(verbose: bool) -> Iterator[None]:
    with network.silenced(), console.speaking(verbose), registry.afresh(), warnings.catch_warnings():
        if "OMP_WAIT_POLICY" not in os.environ:
            os.environ.update(WAITING | dict(os.environ))
        warnings.filterwarnings("ignore", "`torch.jit.script` is")  # raised inside torch-geometric
        warnings.filterwarnings("ignore", "IProgress not found")  # by tqdm, in a notebook without widgets
        yield


@contextmanager
def using_torch() -> Iterator[None]:
    with console.waiting("Loading PyTorch"), importing():
        from harness.training import device
    with device.preserved():
        yield
