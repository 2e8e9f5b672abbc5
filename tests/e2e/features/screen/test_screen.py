"""The first screen."""

import json
import random
import sys
from pathlib import Path

import pytest
from jobs import report, running
from scripted import record, table

from harness import KIB, MIB, memspy

LAYERS = [f"+Net.layers.{number}.mlp.up/aten::linear={MIB}" for number in range(32)]


def screen(*words):
    record("out", *words)
    return memspy("report", "out").stdout


def holders(text):
    return [row[:2] for row in table(text, "Held by")]


def test_repeated_layers_are_one_row():
    text = screen(*LAYERS, f"+Net.head/aten::linear={4 * MIB}")
    assert holders(text) == [
        ["Net.layers.*.mlp x32", "32.0 MiB"],
        ["Net.head > aten::linear", "4.0 MiB"],
    ]


def test_diff_folds_them_too():
    record("old", *LAYERS)
    record("new", *LAYERS, *LAYERS)
    (row,) = table(memspy("diff", "old", "new").stdout, "Changes")
    assert row[:2] == ["Net.layers.*.mlp.up > aten::linear x32", "+32.0 MiB"]


def test_rows_under_one_percent_are_left_out():
    text = screen(f"+large={10 * MIB}", f"+notable={200 * KIB}", f"+trifle={90 * KIB}")
    assert [label for label, _ in holders(text)] == ["large", "notable"]
    assert "trifle" in memspy("report", "--full", "out").stdout


def test_the_full_report_is_the_screen_and_then_every_section():
    first = screen(*LAYERS).splitlines()
    full = memspy("report", "--full", "out").stdout
    assert full.splitlines()[: len(first) - 1] == first[:-1]
    assert table(full, "Held at the peak")[0][1] == "32.0 MiB"


def test_no_two_rows_are_cut_to_the_same_text():
    names = [f"{'a' * 100}{middle}{'z' * 100}" for middle in ("first", "second", "third")]
    labels = [label for label, _ in holders(screen(*(f"+{name}={MIB}" for name in names)))]
    assert len(set(labels)) == 3


@pytest.mark.parametrize("seed", range(5))
def test_it_fits_40_lines_of_100_columns(seed):
    choose = random.Random(seed)
    places = ["+", "@first/", "@second/", "@third/", "@fourth/"]
    words = [
        f"{choose.choice(places)}{'tag' * choose.randrange(1, 60)}{number}={choose.randrange(MIB)}"
        for number in range(60)
    ]
    record("out", *words, "step", "*12", MEMSPY_TYPO=1, MEMSPY_TOP="x", MEMSPY_STACKS="x")
    lines = memspy("report", "out").stdout.splitlines()
    assert len(lines) <= 40 < len(memspy("report", "--full", "out").stdout.splitlines())
    assert max(map(len, lines)) <= 100
    assert "Advice" in lines and any(line.startswith("Warning: ") for line in lines)


def test_a_line_is_one_row_whatever_functions_it_has():
    Path("both.py").write_text('kept = b"x" * (16 << 20), (lambda: b"y" * (24 << 20))()\n')
    text = memspy("run", "--", sys.executable, "both.py").stderr
    (row,) = (row for row in table(text, "Resident") if row[0].startswith("kept ="))
    # A sample of one of its small objects adds an eighth.
    assert float(row[1].strip("~ MiB")) == pytest.approx(40, abs=0.5)


@pytest.mark.parametrize(("pieces", "has_table"), [(1, True), (6, False)])
def test_the_table_of_processes_gives_way_to_advice(pieces, has_table):
    with running("workers", 6, 9, ready=7) as job:
        job.finish()
    saved = report("out")
    saved["job"]["advice"] = []
    for process in saved["processes"]:
        advice = {"id": "some", "text": "Change this. " + "It helps. " * 22}
        process["advice"] = [advice] * pieces if process["main"] else []
    Path("saved.json").write_text(json.dumps(saved))
    text = memspy("report", "saved.json").stdout
    assert ("own heap" in text, "which --full lists" in text) == (has_table, not has_table)
    assert len(text.splitlines()) <= 40
    assert "own heap" in memspy("report", "--full", "saved.json").stdout
