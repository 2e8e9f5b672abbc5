"""What a program that reads its tensors sees in a dry run, and what the report says of that."""

import json
from pathlib import Path

from harness import memspy

PROGRAM = Path(__file__).parent / "programs/dry_values.py"


def dry_run(python, case, status):
    options = ["--gpu", "a100-40", "--steps", 1000, "-o", "out"]
    result = memspy("dry-run", *options, "--", python, PROGRAM, case, status=status)
    report = json.loads(memspy("report", "--json", "out").stdout)["dry_run"]
    return json.loads(result.stdout), report, result.stderr


def marked(word):
    lines = PROGRAM.read_text().splitlines()
    return {number for number, line in enumerate(lines, 1) if line.endswith(f"# {word}")}


def guessed(report):
    return {guess["line"] for guess in report["guesses"] if guess["file"] == str(PROGRAM)}


def test_branches_go_as_on_a_real_device_and_allocations_are_unchanged(python):
    found, report, _ = dry_run(python, "branches", status=0)
    assert found["cuda"] == found["cpu"]
    assert found["steps"] == 2
    assert found["lengths"] == [5 + 12] * 3
    assert found["compiled"] == [[1, 3, 0, 2], 2, 24]
    assert found["plain sum"] != 3 * 1234567
    assert len(found["plain"]) > 100
    assert found["followed"] == found["plain"]
    assert guessed(report) == marked("guess")
    assert report["fits"] is True


def test_a_size_that_follows_from_a_guess_leaves_the_verdict_open(python):
    found, report, text = dry_run(python, "sizes", status=2)
    assert found == {"loads": [25] * 8, "selected": 400, "boxes": 100, "large": 3_000_000}
    assert guessed(report) == marked("size")
    assert all(guess["decides_size"] for guess in report["guesses"])
    assert {Path(guess["file"]).name for guess in report["guesses"]} == {PROGRAM.name, "boxes.py"}
    assert report["fits"] is None
    assert "A size follows from a value that was not computed" in text
