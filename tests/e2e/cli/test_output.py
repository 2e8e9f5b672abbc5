"""-o never replaces what a command reads, or what a run recorded."""

import os
from pathlib import Path

import pytest
from scripted import script

from harness import BUILD, memspy, run

WRITERS = [["report"], ["report", "--html"], ["export", "-f", "folded"], ["diff", "out"]]


@pytest.fixture
def untouched():
    memspy("run", "-o", "out", "--", script(), "+a=1000")
    Path("saved").mkdir()
    memspy("report", "-o", "saved/run.json", "out")
    before = {path: path.read_bytes() for path in [*Path("out").iterdir(), Path("saved/run.json")]}
    yield
    assert {path: path.read_bytes() for path in before} == before


def refused(*arguments):
    return "would overwrite" in memspy(*arguments, status=2).stderr


@pytest.mark.usefixtures("untouched")
@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_an_input_is_refused_under_any_name(command):
    Path("soft").symlink_to("saved/run.json")
    os.link("saved/run.json", "hard")
    for name in ("saved/run.json", "out/../saved/run.json", "soft", "hard"):
        assert refused(*command, "-o", name, "saved/run.json")
    assert refused(*command, "-o", "saved/run.json", "soft")
    assert refused(*command, "-o", "saved/run.json", "saved")
    recorded = list(Path("out").iterdir())
    assert {path.suffix for path in recorded} == {".memspy", ".job"}
    for path in recorded:
        assert refused(*command, "-o", path, "out")
        assert refused(*command, "-o", path, "saved")


@pytest.mark.usefixtures("untouched")
def test_an_input_on_stdin_is_refused():
    line = '"$0" report -o saved/run.json - <saved/run.json'
    assert "would overwrite" in run(["sh", "-c", line, BUILD / "memspy"], status=2).stderr


@pytest.mark.usefixtures("untouched")
def test_a_report_may_lie_beside_the_captures_and_be_made_again():
    for _ in range(2):
        memspy("report", "-o", "out/report.json", "out")
    assert Path("out/report.json").read_text() == Path("saved/run.json").read_text()
