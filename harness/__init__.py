"""From an emotion dataset to a tuned, multi-seed comparison table."""

import os

__version__ = "0.1.0"

# Each library reads its switch when it is imported, and child processes inherit them.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="off",  # a started head otherwise reports that it will not report
    RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",  # workers launched through uv could reach a package index
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    HF_HUB_DISABLE_TELEMETRY="1",
    DISABLE_SAFETENSORS_CONVERSION="1",  # would open a pull request on the model's repository
    USE_HUB_KERNELS="0",
)
