"""python -m benchmarks [epochs] [overhead] [extraction] [growth]"""

import importlib
import os
import sys
import tempfile

import harness  # noqa: F401  (switches telemetry off)

PARTS = ("epochs", "overhead", "extraction", "growth")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HARNESS_CACHE"] = cache
        for part in sys.argv[1:] or PARTS:
            print(f"\n{part}", flush=True)
            importlib.import_module(f"benchmarks.{part}").main()
