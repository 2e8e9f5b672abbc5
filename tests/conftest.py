"""Gives every test an empty working directory and an environment that memspy has no part in."""

import os
import resource

import pytest

pytest.register_assert_rewrite("harness")
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # some programs crash on purpose


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("MEMSPY_") or name.endswith(("RANK", "PROCID")) or name == "LD_PRELOAD":
            monkeypatch.delenv(name)
