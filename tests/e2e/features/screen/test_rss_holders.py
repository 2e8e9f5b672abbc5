"""The table of what is resident, and that no part of any report exceeds its whole."""

import json
import random
from pathlib import Path

import pytest
from scripted import flowed, record, table

from harness import MIB, ROOT, build, captured, memspy, pick, watch

SOURCE = Path(__file__).parent / "programs/holds.c"
KINDS = ["heap", "small", "mapping", "file", "shared", "stack", "untouched", "reserved", "freed"]


def line_of(mark):
    (number,) = (n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if mark in text)
    return number


def hold(*words):
    """Returns the process, the kernel's RSS at its end, and the first screen."""
    result = memspy("run", "-o", "out", "--", build(SOURCE), *words)
    (process,) = captured("out")
    return process, int(result.stdout), result.stderr


def check_parts(process):
    peak_rss = process["peak_rss_bytes"]
    near_peak = process["resident"]["near_peak"]
    if holders := process["rss_holders"]:
        sizes = [each["resident_bytes"] for each in holders]
        assert sum(sizes) == near_peak["rss_bytes"] <= (peak_rss or near_peak["rss_bytes"])
        assert sizes == sorted(sizes, reverse=True)
        for each in holders:
            assert each["size_bytes"] is None or each["resident_bytes"] <= each["size_bytes"]
    for space in process["spaces"]:
        whole = sum(op["at_peak_bytes"] for op in space["ops"])
        for part in [*space["ops"], *(space["lines"] or []), *(space["roles"] or [])]:
            assert (part["untouched_bytes"] or 0) <= part["at_peak_bytes"] <= whole
        if space["untouched_bytes"] is not None and peak_rss:
            assert 0 <= whole - space["untouched_bytes"] <= peak_rss


def test_each_kind_of_memory_has_its_line_and_all_add_up_to_rss():
    process, rss, text = hold(
        "file=64", "heap=48", "mapping=40", "small=32", "shared=24", "stack=6", "untouched=512"
    )
    holders = process["rss_holders"]
    assert sum(each["resident_bytes"] for each in holders) == pytest.approx(rss, abs=2 * MIB)
    assert [pick(each, "space", "line", "resident_bytes") for each in holders[:5]] == [
        (space, line_of(f"/* {mark} */"), pytest.approx(mib * MIB, rel=0.02))
        for space, mark, mib in [
            (None, "file", 64),
            ("heap", "heap", 48),
            ("mmap", "mapping", 40),
            ("heap", "small", 32),
            ("shared", "shared", 24),
        ]
    ]
    (stacks,) = (each for each in holders if each["what"] == "(thread stacks)")
    assert stacks["resident_bytes"] == pytest.approx(6 * MIB, abs=MIB / 2)
    assert table(text, "Resident near the peak")[0][:2] == ["mapped file data.bin", "64.0 MiB"]
    assert "Held by" not in text
    assert f"holds.c:{line_of('/* untouched */')} has 512.0 MiB" in flowed(text)


def test_a_saved_report_gives_the_same_screen():
    hold("file=16", "heap=8", "untouched=64")
    Path("saved.json").write_text(memspy("report", "--json", "out").stdout)
    assert memspy("report", "saved.json").stdout == memspy("report", "out").stdout


def test_untouched_mappings_of_many_owners_are_not_called_resident():
    process, _, _ = hold("heap=8", *["reserved=256"] * 60)
    (mappings,) = (each for each in process["spaces"] if each["name"] == "mmap")
    assert mappings["untouched_bytes"] == 60 * 256 * MIB


def test_what_was_freed_just_before_exit_gets_no_advice():
    process, _, _ = hold("freed=96", "heap=16")
    assert process["resident"]["now"]["retained_bytes"] > 64 * MIB
    assert process["advice"] == process["notes"] == []


@pytest.mark.parametrize(("word", "is_mapped"), [("weights=32", True), ("copied=32", False)])
def test_weights_are_a_mapping_only_while_the_file_stays_mapped(word, is_mapped):
    process, _, text = hold(word)
    assert ("mapped_weights" in [note["id"] for note in process["notes"]]) == is_mapped
    assert ("weights: mapped file model.gguf" in text) == is_mapped


@pytest.mark.parametrize("seed", range(6))
def test_no_part_exceeds_its_whole(seed):
    choose = random.Random(seed)
    words = [
        f"{choose.choice(KINDS)}={choose.randrange(1, 7)}" for _ in range(choose.randrange(40))
    ]
    process, _, text = hold("heap=4", *words)
    assert process["rss_holders"]
    check_parts(process)
    assert len(text.splitlines()) <= 40
    check_parts(watch([build(SOURCE), "heap=4", *words]))


def test_nor_does_it_in_the_captures_of_earlier_releases():
    paths = sorted(ROOT.glob("tests/fixtures*/**/*.memspy"))
    assert paths
    for path in paths:
        for process in json.loads(memspy("report", "--json", path).stdout)["processes"]:
            check_parts(process)


def test_a_kill_leaves_no_row_of_nothing():
    record("out", "~gone=102400", "+kept=5120", "kill")
    text = memspy("report", "out").stdout
    assert table(text, "Held by")[0][:2] == ["gone", "100.0 KiB"]
    assert "0%" not in text.split() and "After the peak, kept came to hold 5.0 KiB." in text
