"""The report that people read."""

import re

from harness import ROOT, build, run, run_watched, space, watch


def test_it_leads_with_who_held_the_peak(figures):
    result = run_watched([figures, "peak"])
    assert result.stdout == ""
    assert re.match(rf"memspy: .*\(pid {result.pid}\), exited after ", result.stderr)
    assert "heap peaked at 11.7 KiB" in result.stderr
    rows = result.stderr.partition("Held by")[2].splitlines()[1:4]
    assert [re.split(r"\s{2,}", row.strip())[:3] for row in rows] == [
        ["forward > conv", "6.8 KiB", "58%"],
        ["weights", "2.9 KiB", "25%"],
        ["forward", "2.0 KiB", "17%"],
    ]


def test_sections_come_in_order(advice):
    text = run_watched([advice, "pattern", 2000, 2048, 0], MEMSPY_TYPO=1).stderr
    headings = r"\nAdvice.*Resident near the peak.*\nWarning: .*Size class.*\n *Tim"
    assert re.search(headings, text, re.S), text
    assert "model" in text
    assert "2,000 allocations" in text


def test_empty_sections_are_left_out(figures):
    text = run_watched([figures, "untagged"]).stderr
    assert "(untagged) libc.so.6" in text
    assert not re.search(r"^ *(Tim|Advice|Warning)", text, re.M)


def test_it_fits_100_columns(bad_input, advice):
    for command in ([bad_input, "named", "x" * 1000], [advice, "pattern", 20000, 100, 0]):
        assert max(map(len, run_watched(command).stderr.splitlines())) <= 100


def test_a_program_that_closes_stderr_at_exit_gets_its_report():
    result = run_watched(["ls", ROOT / "include"])
    assert result.stdout == run(["ls", ROOT / "include"]).stdout
    assert "heap peaked" in result.stderr


def test_the_example_is_healthy_and_unchanged_by_watching():
    model = build(ROOT / "examples/model.c", "-O2", "-lm")
    assert run_watched([model]).stdout == run([model]).stdout
    process = watch([model])
    assert (process["advice"], process["warnings"]) == ([], [])
    top = max(space(process)["ops"], key=lambda row: row["at_peak_bytes"])
    assert top["path"][-2:] == ["attention", "scores"]
