"""Lines of native programs: exact for large blocks in every space, estimated for small ones."""

import json
import math
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import MIB, ROOT, build, captured, memspy, op, pick, run_watched, space, watch

SOURCE = ROOT / "tests/e2e/features/lines/programs/lines.c"
FIGURES = ("at_peak_bytes", "live_bytes", "total_bytes")
WINDOW_BYTES = 512 << 10


def capture(scenario, source=SOURCE, **options):
    """Over budget, samples would be further apart than the tests' errors allow for."""
    run_watched(
        [build(source), scenario], MEMSPY_CAPTURE="out", MEMSPY_BUDGET="unlimited", **options
    )
    return captured("out")


def number_of(mark):
    text = SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(text, 1) if line.endswith(f"line: {mark}"))


def line(process, mark, name="heap"):
    (found,) = [at for at in space(process, name)["lines"] if at["line"] == number_of(mark)]
    return found


def is_close(estimate, truth):
    return abs(estimate - truth) <= 3 * math.sqrt(truth * WINDOW_BYTES)


def test_every_space_has_exact_lines_tagged_or_not():
    (process,) = capture("spaces")
    assert pick(line(process, "weights"), *FIGURES) == (6 * MIB, 6 * MIB, 6 * MIB)
    assert pick(line(process, "scratch"), *FIGURES) == (3 * MIB, 0, 6 * MIB)
    assert pick(line(process, "region", "mmap"), *FIGURES) == (8 * MIB, 5 * MIB, 8 * MIB)
    assert pick(line(process, "pooled", "pool:arena"), *FIGURES) == (150, 50, 150)
    first = space(process)["lines"][0]
    assert pick(first, "file", "function", "estimated") == (str(SOURCE), "weights", False)
    assert first["source"] == "kept = malloc(bytes);  // line: weights"
    assert op(space(process), "tagged")["from"]["function"] == "scratch"


@pytest.mark.parametrize("scenario", ["spaces", "small", "short_threads", "grown", "fork"])
def test_lines_add_up_to_their_space(scenario):
    for process in capture(scenario):
        for each in process["spaces"]:
            parts = [*each["lines"], each["no_line"]]
            assert [sum(part[key] for part in parts) for key in FIGURES] == [
                sum(row["at_peak_bytes"] for row in each["ops"]),
                each["before_teardown_bytes"],
                each["total_bytes"],
            ]


def test_small_blocks_are_estimated_past_strdup():
    (process,) = capture("small")
    names, tokens = line(process, "name"), line(process, "token")
    assert names["estimated"]
    assert is_close(names["live_bytes"], 300000 * 120)
    assert is_close(tokens["live_bytes"], 300000 * 40)
    assert pick(line(process, "scratch"), "live_bytes", "total_bytes") == (0, 300000 * 3936)
    assert names["error_bytes"] >= 0.99 * math.sqrt(names["at_peak_bytes"] * WINDOW_BYTES)
    assert "~" in memspy("report", "out").stdout


def test_threads_that_allocate_little_get_their_share_and_another_may_free_it():
    (process,) = capture("short_threads")
    assert is_close(line(process, "name")["at_peak_bytes"], 400 * 100 * 200)
    assert line(process, "name")["live_bytes"] == 0


def test_a_block_keeps_its_line_as_it_grows_and_when_it_cannot():
    (process,) = capture("grown")
    held = (
        sum(at["live_bytes"] for at in space(process)["lines"])
        + space(process)["no_line"]["live_bytes"]
    )
    assert held == MIB
    assert [at["line"] for at in space(process)["lines"]] == [number_of("grown")]


def test_a_child_inherits_lines():
    _, child = capture("fork")
    assert pick(line(child, "weights"), *FIGURES) == (4 * MIB, 4 * MIB, 0)
    assert pick(line(child, "scratch"), *FIGURES) == (MIB, MIB, MIB)
    assert line(child, "region", "mmap")["live_bytes"] == 2 * MIB
    assert line(child, "name")["live_bytes"] == 50000 * 120


def test_a_line_is_live_as_it_was_before_teardown():
    (process,) = capture("teardown")
    assert (line(process, "weights")["live_bytes"], space(process)["live_bytes"]) == (4 * MIB, 0)


def test_lines_outlive_a_kill():
    (process,) = capture("killed", status=-signal.SIGKILL)
    assert pick(line(process, "weights"), *FIGURES) == (4 * MIB, 4 * MIB, 4 * MIB)


def test_source_that_was_edited_after_the_build_is_not_shown():
    copy = Path(shutil.copy(SOURCE, "lines.c")).resolve()
    (process,) = capture("killed", copy, status=-signal.SIGKILL)
    assert line(process, "weights")["source"]
    later = build(copy).stat().st_mtime + 10
    os.utime(copy, (later, later))
    assert line(*captured("out"), "weights")["source"] is None


def test_without_stacks_lines_are_null():
    assert space(watch([build(SOURCE), "spaces"], MEMSPY_STACKS="off"))["lines"] is None
    (process,) = capture("spaces", MEMSPY_STACKS="off")
    assert space(process)["lines"] is None


def test_a_saved_report_keeps_its_lines_and_is_refused_if_they_lead_nowhere():
    capture("spaces")
    text = memspy("report", "--json", "out").stdout
    Path("saved.json").write_text(text)
    assert memspy("report", "--json", "saved.json").stdout == text
    report = json.loads(text)
    report["processes"][0]["frames"] = []
    Path("saved.json").write_text(json.dumps(report))
    assert "frames that exist" in memspy("report", "saved.json", status=2).stderr
