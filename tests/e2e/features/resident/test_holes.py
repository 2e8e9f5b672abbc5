"""Holes in pools whose ranges are known."""

from pathlib import Path

import pytest

from harness import MIB, build, captured, pick, read_report, run_watched, space, warned, watch

FIGURES = ("reserved_bytes", "free_bytes", "largest_free_bytes", "count")
SCATTERED = (64 * MIB, 48 * MIB, 3 * MIB, 16)


@pytest.fixture
def program():
    return build(Path(__file__).parent / "programs/holes.c")


def holes(process):
    return space(process, "pool:p")["holes"]


def advice(process):
    return {entry["id"]: entry["text"] for entry in process["advice"]}


def test_scattered_blocks_are_measured_and_named(program):
    process = watch([program, "scattered"])
    assert pick(holes(process), *FIGURES) == SCATTERED
    assert holes(process)["stranded_by"] == [
        {"path": ["cache"], "kinds": ["user"], "library": None, "stranded_bytes": 48 * MIB}
    ]
    assert "cache strand 48.0 MiB" in advice(process)["fragmented_pool"]
    assert space(process)["holes"] is None


def test_a_failure_keeps_the_holes_of_its_moment(program):
    process = watch([program, "failure"])
    assert pick(holes(process), *FIGURES) == (64 * MIB, 64 * MIB, 64 * MIB, 1)
    assert pick(holes(process)["at_failure"], "request_bytes", *FIGURES) == (8 * MIB, *SCATTERED)
    assert "16 holes of at most 3.0 MiB" in advice(process)["failed_by_fragmentation"]
    assert "When 8.0 MiB failed" in run_watched([program, "failure"]).stderr


def test_a_failure_is_laid_to_the_holder_of_its_moment_and_not_of_the_peak(program):
    process = watch([program, "failure"])
    assert space(process, "pool:p")["ops"][0]["path"] == ["scratch"]
    text = advice(process)["allocation_failed"]
    assert text.endswith("Of the 16.0 MiB live then, cache held the most, 16.0 MiB.")


def test_the_remedy_works(program):
    assert advice(watch([program, "remedied"])) == {}


def test_a_full_pool_is_not_called_fragmented(program):
    assert set(advice(watch([program, "full"]))) == {"allocation_failed"}


def test_holes_outlive_a_kill(program):
    run_watched([program, "killed"], status=-9, MEMSPY_CAPTURE="out")
    (process,) = captured("out")
    assert pick(holes(process)["at_failure"], *FIGURES) == SCATTERED


def test_a_reset_forgets_the_failure(program):
    assert holes(watch([program, "reset"]))["at_failure"] is None


def test_a_child_inherits_the_ranges(program):
    assert pick(holes(watch([program, "forked"])), *FIGURES) == SCATTERED
    assert pick(holes(read_report("child.json")), *FIGURES) == (64 * MIB, 49 * MIB, 7 * MIB, 15)


def test_empty_ranges_are_separate_holes_and_get_no_advice(program):
    process = watch([program, "empty_ranges"])
    assert pick(holes(process), *FIGURES) == (64 * MIB, 57 * MIB, 8 * MIB, 8)
    assert holes(process)["stranded_bytes"] == MIB
    assert advice(process) == {}


def test_bad_calls(program):
    process = watch([program, "bad_calls"])
    assert pick(holes(process), *FIGURES, "outside_bytes") == (4 * MIB, 4 * MIB, 4 * MIB, 1, MIB)
    assert warned(process, "memspy_pool_release", "pool:p")
    assert space(process, "pool:all")["holes"]["reserved_bytes"] == 2**63 - 1
    assert space(process, "pool:unreserved")["holes"] is None
