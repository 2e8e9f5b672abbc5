"""A fixture for each program in programs/."""

from pathlib import Path

import pytest

from harness import build

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture
def advice():
    return build(PROGRAMS / "advice.c")


@pytest.fixture
def api():
    return build(PROGRAMS / "api.c")


@pytest.fixture
def bad_input():
    return build(PROGRAMS / "bad_input.c")


@pytest.fixture
def figures():
    return build(PROGRAMS / "figures.c")


@pytest.fixture
def hooks():
    return build(PROGRAMS / "hooks.cpp")


@pytest.fixture
def processes():
    return build(PROGRAMS / "processes.c")
