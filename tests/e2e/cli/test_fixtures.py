"""Captures and a JSON report of format 1 must always open, whole. Never regenerate these files."""

import json

import pytest

from harness import ROOT, captured, memspy

FIXTURES = ROOT / "tests/fixtures"
SAVED = FIXTURES / "version-1.json"
# These depend on which binaries this machine has, or are sentences that a release may reword.
OF_THE_READER = {"frames", "allocator_frames", "symbolised", "warnings", "text"}


def check_holds(found, expected, ignored=frozenset(), place=""):
    """A later release may add keys, but must keep each that was there."""
    if isinstance(expected, dict):
        for key in expected.keys() - ignored:
            check_holds(found[key], expected[key], ignored, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for index, item in enumerate(expected):
            check_holds(found[index], item, ignored, f"{place}[{index}]")
    else:
        assert found == expected, place


def saved_processes():
    processes = json.loads(SAVED.read_text())["processes"]
    names = {space["name"] for process in processes for space in process["spaces"]}
    assert {"heap", "cuda:0", "torch:cuda:0"} <= names
    return processes


def test_the_captures_give_the_saved_figures():
    expected = saved_processes()
    # The saved advice on a matrix kernel's theoretical occupancy is a false alarm.
    assert "Theoretical occupancy is below 50% in nn::gemm" in expected[3]["advice"].pop()["text"]
    check_holds(captured(FIXTURES), expected, OF_THE_READER)


def test_the_saved_report_opens_whole():
    check_holds(captured(SAVED), saved_processes())
    assert "keeper grows by 16.0 KiB each step" in memspy("report", SAVED).stdout


@pytest.mark.parametrize("name", ["model", "leak", "garbage"])
def test_runs_with_lines_roles_and_keepers_open_whole(name):
    folder = ROOT / "tests/fixtures-with-lines"
    saved = folder / f"{name}.json"
    expected = json.loads(saved.read_text())
    check_holds(json.loads(memspy("report", "--json", saved).stdout), expected)
    # Native lines are named from the binaries that this machine has.
    found = json.loads(memspy("report", "--json", folder / name).stdout)
    anew = {"lines", "stacks", "from", "warning_ids", "bytes_per_second", "grown_bytes"}
    check_holds(found, expected, OF_THE_READER | anew)
    # The verdict on leaks is drawn anew: 40 blocks of 256 KiB, or 60 of 2 MiB.
    grown = {"model": [], "leak": [40 * 262_177], "garbage": [60 * 2_097_185]}[name]
    assert [leak["grown_bytes"] for leak in found["processes"][0]["leaks"]] == grown
    assert python_lines(found) == python_lines(expected) != set()


def python_lines(report):
    return {
        (space["name"], line["file"], line["line"], line["at_peak_bytes"], line["total_bytes"])
        for process in report["processes"]
        for space in process["spaces"]
        for line in space["lines"]
        if (line["file"] or "").endswith(".py")
    }
