"""Each rule of advice, on both sides of its thresholds."""

import pytest

from harness import watch

ALL = {"many_blocks", "small_blocks", "few_freed"}


def ids(process):
    return {entry["id"] for entry in process["advice"]}


@pytest.mark.parametrize(
    ("kept", "size", "freed", "expected"),
    [
        (10_001, 1024, 50_000, {"many_blocks"}),
        (10_000, 1024, 50_000, set()),
        (2000, 1023, 8000, {"small_blocks"}),
        (2000, 1024, 8000, set()),
        (2000, 1024, 7999, {"few_freed"}),
        (1000, 2048, 0, {"few_freed"}),
        (999, 2048, 0, set()),
        (1024, 1024, 0, {"few_freed"}),
        (1023, 1024, 0, set()),
        (20_000, 100, 0, ALL),
    ],
)
def test_thresholds(advice, kept, size, freed, expected):
    assert ids(watch([advice, "pattern", kept, size, freed])) == expected


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("steady", ALL),
        ("pool", ALL),
        ("first_step", set()),
        ("startup", set()),
        ("untagged", set()),
    ],
)
def test_who_gets_advice(advice, scenario, expected):
    assert ids(watch([advice, scenario, 20_000, 100, 0])) == expected


def test_advice_names_the_op_and_the_bytes(advice):
    entries = watch([advice, "pattern", 16384, 128, 0])["advice"]
    assert [("suspect" in each["text"], "2.0 MiB" in each["text"]) for each in entries] == [
        (True, True)
    ] * 3


def test_any_failure_gets_advice(api):
    (entry,) = watch([api, "pools"])["advice"]
    assert entry["id"] == "allocation_failed"
    assert "layer" in entry["text"]
    assert "8.8 KiB" in entry["text"]


@pytest.mark.parametrize(
    ("freed", "notes", "advised"),
    [(600, [], set()), (800, ["retained_for_reuse"], set()), (1700, [], {"retained_memory"})],
)
def test_retained_memory_gets_a_note_before_it_gets_advice(advice, freed, notes, advised):
    process = watch([advice, "freed_below", 2000 - freed, 32768, freed])
    assert ([note["id"] for note in process["notes"]], ids(process)) == (notes, advised)
