"""memspy fit, on a program whose peak is known by arithmetic."""

import json
from pathlib import Path

import pytest
from scripted import flowed

from harness import KIB, MIB, ROOT, build, captured, memspy

ENDLESS = 10**15


@pytest.fixture
def sized():
    return build(Path(__file__).parent / "programs/sized.c")


def peak(size, square=False):
    return 8 * MIB + max(4 * MIB, size * 256 * KIB + square * size * size * 4 * KIB)


def saved(program, size, *words, steps=4):
    memspy("run", "-q", "-o", f"out{size}", "--", program, size, steps, *words)
    return f"{size}=out{size}"


def fit(*arguments, **options):
    return json.loads(memspy("fit", "--json", *arguments, **options).stdout)


def predicted(answer):
    return [(each["at"], each["peak_bytes"]) for each in answer["predictions"]]


def test_it_finds_a_peak_that_the_small_runs_did_not_have(sized):
    answer = fit("--at", "8,100", saved(sized, 1), saved(sized, 2))
    assert [run["peak_bytes"] for run in answer["runs"]] == [12 * MIB] * 2
    assert predicted(answer) == [(8, peak(8)), (100, peak(100))]
    assert [each["op"] for each in answer["predictions"]] == ["update", "forward"]
    assert (answer["space"], answer["largest"]) == ("heap", None)


def test_the_largest_size_allows_for_what_lies_outside(sized):
    answer = fit("--limit", "1G", saved(sized, 1), saved(sized, 2))
    largest, room = answer["largest"], 1024 * MIB - answer["outside_bytes"]
    assert peak(largest) <= room < peak(largest + 1)


def test_three_runs_allow_a_quadratic(sized):
    answer = fit("--at", "256", *(saved(sized, size, "square") for size in (8, 16, 32)))
    assert answer["power"] == 2
    assert answer["predictions"][0]["peak_bytes"] == pytest.approx(peak(256, True), rel=1e-6)


def test_try_runs_the_command_and_ends_it(sized):
    answer = fit("--at=64", "--try", "2,4", "-o", "kept", "--", sized, "{}", ENDLESS)
    assert predicted(answer) == [(64, peak(64))]
    for size in "2", "4":
        (process,) = captured(f"kept/{size}")
        assert not Path(f"/proc/{process['pid']}").exists()


def test_try_adds_the_run_that_a_curve_needs(sized):
    answer = fit("--at=256", "--try", "16,32", "--", sized, "{}", 4, "square")
    assert [run["at"] for run in answer["runs"]] == [16, 32, 48]
    assert predicted(answer) == [(256, pytest.approx(peak(256, True), rel=1e-6))]


def test_the_first_lines_say_that_steps_were_not_seen(sized):
    text = memspy("fit", "--at=64", "--try", "2,4", "--", sized, "{}", ENDLESS).stdout
    assert "steps were seen. This assumes" in flowed("\n".join(text.splitlines()[:3]))


def test_the_text_says_how_far_it_goes(sized):
    text = flowed(memspy("fit", "--at", "100", saved(sized, 1), saved(sized, 2)).stdout)
    assert text.startswith("At size 100 the peak of heap would be about 33.0 MiB.")
    assert "100 is 50.0 times the largest size tried" in text


def test_it_exits_with_1_if_nothing_fits(sized):
    assert fit("--limit", "10M", saved(sized, 1), saved(sized, 2), status=1)["largest"] == 0


@pytest.mark.parametrize("sizes", [["2,4"], ["2,", "4"], [" 4, 2 "]])
def test_sizes_as_people_type_them(sized, sizes):
    answer = fit("--at", "64", "--try", *sizes, "--", sized, "{}", 4)
    assert predicted(answer) == [(64, peak(64))]


def refusal(*arguments):
    return memspy("fit", "--at", "256", *arguments, status=2).stderr


def test_it_refuses_runs_that_allow_no_answer(sized):
    first = saved(sized, 8)
    assert "too few runs" in refusal(first)
    assert "given twice" in refusal(first, first)
    assert "too short" in refusal(first, saved(sized, 2, steps=1))
    assert "not the same model" in refusal(first, saved(sized, 4, "other"))
    assert "has the size it is named for" in refusal(first, "16=out8")
    assert "too few for their curve" in refusal(*(saved(sized, n, "square") for n in (16, 32)))
    assert "no log of calls" in refusal(first, f"4={ROOT}/tests/fixtures/version-1.json")


def test_it_refuses_a_command_that_it_cannot_try(sized):
    assert "has no {}" in refusal("--try", "1,2", "--", sized, 1, 4)
    assert "failed with exit status 3" in refusal("--try", "1,2", "--", "sh", "-c", "exit 3", "{}")
    assert "write thousands without" in refusal("--try", "1,024", "--", sized, "{}", 4)
