"""The largest blocks and the steps' peaks of a program that has no framework."""

import json
from pathlib import Path

import pytest

from harness import MIB, build, captured, memspy, pick, space

BLOCKS = Path(__file__).parent / "programs/blocks.c"


def record(steps, high_step, folder="out"):
    memspy("run", "-o", folder, "--", build(BLOCKS), steps, high_step)
    (process,) = captured(folder)
    return process


def test_the_blocks_at_the_peak_have_sizes_and_counts():
    blocks = space(record(500, 123))["largest_blocks"]
    assert [pick(each, "bytes", "count", "name", "shape") for each in blocks] == [
        (40 * MIB, 1, None, None),
        (MIB, 3, "work", None),
        (2 * MIB, 1, None, None),
    ]
    assert "work 1.0 MiB 3" in " ".join(memspy("report", "--by", "tensor", "out").stdout.split())


def test_a_step_that_stands_out_is_named():
    process = record(500, 123)
    peaks = space(process)["step_peaks"]
    assert pick(peaks, "highest_step", "usual_input") == (123, None)
    assert peaks["usual_bytes"] == pytest.approx(5 * MIB, rel=0.02)
    assert peaks["highest_bytes"] == pytest.approx(45 * MIB, rel=0.02)
    (advice,) = process["advice"]
    assert pick(advice, "id", "saves_bytes") == ("outlier_step", pytest.approx(40 * MIB, rel=0.01))
    assert record(500, 0, "even")["advice"] == []


def test_a_saved_report_keeps_them():
    process = record(5, 3)
    memspy("report", "-o", "saved.json", "out")
    (again,) = json.loads(memspy("report", "--json", "saved.json").stdout)["processes"]
    keys = "largest_blocks", "step_peaks"
    assert pick(space(again), *keys) == pick(space(process), *keys)
    assert again["advice"] == process["advice"]


def test_the_log_does_not_grow_with_the_run():
    def log_bytes(folder):
        (capture,) = (each for each in Path(folder).iterdir() if each.name[0] != ".")
        data, at, total = capture.read_bytes(), 1024, 0
        while size := int.from_bytes(data[at + 4 : at + 8], "little"):
            total += size * (176 <= int.from_bytes(data[at : at + 4], "little") < 180)
            at += size
        return total

    record(50, 20, "short")
    record(20000, 20, "long")
    assert 0 < log_bytes("short") == log_bytes("long")
