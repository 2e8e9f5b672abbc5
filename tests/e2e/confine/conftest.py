import tempfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """The job's TMPDIR, which has to be empty again afterwards. It is short, for sockets' sake."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)
        assert not list(Path(folder).iterdir())
