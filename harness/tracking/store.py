"""Which MLflow store is written, and how the user opens it."""

import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit

LOCAL = "sqlite:///mlflow.db"


def uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or LOCAL


def how_to_view() -> str:
    parts = urlsplit(uri())
    if parts.scheme in ("http", "https"):
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()  # without any password
    command = "MLFLOW_DISABLE_TELEMETRY=true mlflow ui"
    if uri() != LOCAL:
        return f"{command} --backend-store-uri " + ('"$MLFLOW_TRACKING_URI"' if "@" in uri() else shlex.quote(uri()))
    shadowed = any(Path("mlruns").glob("[0-9]*/meta.yaml"))  # a bare `mlflow ui` would open that old store
    return f"{command} --backend-store-uri {LOCAL}" if shadowed else command
