"""The software and hardware that a row was run on."""

import platform
from importlib import metadata
from pathlib import Path

from harness import __version__

LIBRARIES = ("torch", "torch-geometric", "transformers", "numpy", "ray", "optuna")


def versions() -> dict[str, str]:
    own = {"emotion-harness": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in LIBRARIES}


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()
