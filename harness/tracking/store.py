"""Which MLflow store is written, and how the user opens it."""

import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit

LOCAL = "sqlite:///mlflow.db"


def uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or LOCAL


def how_to_view(experiment: str) -> str:
    """The address of an experiment's runs, after the command that serves it where one is needed."""
    page = f"/#/experiments/{experiment}/runs?workflowType=machine_learning"  # MLflow's own start is its GenAI view
    parts = urlsplit(uri())
    if parts.scheme in ("http", "https"):
        return (
            parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/") + page
        )  # without any password
    return f"{_server_command()}\n         then open http://localhost:5000{page}"


def _server_command() -> str:
    command = "MLFLOW_DISABLE_TELEMETRY=true mlflow ui --workers 1"
    if uri() != LOCAL:
        return f"{command} --backend-store-uri " + ('"$MLFLOW_TRACKING_URI"' if "@" in uri() else shlex.quote(uri()))
    shadowed = any(Path("mlruns").glob("[0-9]*/meta.yaml"))  # a bare `mlflow ui` would open that old store
    return f"{command} --backend-store-uri {LOCAL}" if shadowed else command
