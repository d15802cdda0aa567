import pytest

from tests.commands import in_process


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder in which commands run in this process, without Ray or MLflow."""
    with in_process(tmp_path):
        yield tmp_path
