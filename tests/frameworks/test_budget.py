"""Passes in which operators are not followed. With no share, only the head start pays for any."""

from pathlib import Path

import pytest

from harness import KIB, MIB, captured, memspy, op, space, timing

PROGRAMS = Path(__file__).parent / "programs"
PASSES = 600
CAT = ("Net.odd", "mine", "aten::cat")


def watched(python, case, budget="0", folder="out"):
    command = [python, PROGRAMS / "unnamed_passes.py", case]
    variables = {"MEMSPY_BUDGET": budget, "OMP_NUM_THREADS": 1}
    result = memspy("run", "--full", "-o", folder, "--", *command, **variables)
    (process,) = [each for each in captured(folder) if each["timings"]]
    return result, process


def total(heap, layer, key):
    return sum(row[key] for row in heap["ops"] if row["path"][:1] == [layer])


def test_only_operators_small_blocks_and_times_rest_on_a_sample(each_python):
    result, process = watched(each_python, "spike")
    _, whole = watched(each_python, "spike", "unlimited", "whole")
    heap, whole_heap = space(process), space(whole)
    unnamed = process["budget"]["unnamed_passes"]
    assert (process["budget"]["passes"], whole["budget"]["unnamed_passes"]) == (PASSES, 0)
    assert unnamed > 100

    assert timing(whole, *CAT)["calls"] == timing(process, "Net.odd", "mine")["calls"] == PASSES
    assert PASSES - unnamed == timing(process, "Net.linear", "aten::linear")["calls"]
    assert timing(process, *CAT)["sampled"]
    assert op(heap, *CAT)["sampled"]
    assert not timing(process, "Net.odd", "mine")["sampled"]
    assert not any(row["sampled"] for row in whole_heap["ops"] + whole["timings"])
    assert f"followed in {PASSES - unnamed} of {PASSES} calls" in " ".join(result.stderr.split())

    # Two runs differ by a few calls. A fault would show in each unnamed pass.
    for layer in "Net", "Net.linear":
        allocated = total(whole_heap, layer, "total_bytes")
        assert total(heap, layer, "total_bytes") == pytest.approx(allocated, abs=8 * KIB)
    allocs = total(whole_heap, "Net.linear", "allocs")
    assert total(heap, "Net.linear", "allocs") == pytest.approx(allocs, abs=unnamed // 2)
    # An event inside torch.tensor allocates a few bytes, but only while a callback listens.
    allocated = total(whole_heap, "Net.busy", "total_bytes")
    assert total(heap, "Net.busy", "total_bytes") == pytest.approx(allocated, rel=0.001)
    assert op(heap, *CAT)["total_bytes"] // (256 * KIB) >= PASSES
    largest = [(each["bytes"], each["path"], each["shape"]) for each in heap["largest_blocks"][:3]]
    assert largest == [
        (each["bytes"], each["path"], each["shape"]) for each in whole_heap["largest_blocks"][:3]
    ]
    assert sorted(each[:2] for each in largest) == [
        (16 * MIB, ["Net.odd", "aten::sin"]),
        (16 * MIB, ["Net.odd", "aten::zeros"]),
        (32 * MIB, ["Net.odd", "aten::to"]),
    ]

    def check(name, limit, folder="out", status=0):
        return memspy("check", "--op", name, "--max-peak", limit, folder, status=status).stdout

    assert "MEMSPY_BUDGET=unlimited" in check("aten::cat", "1G", status=2)
    check("aten::cat", "1K", status=1)
    check("aten::cat", "1G", "whole")
    check("Net.odd", "1G")
    check("mine", "1G")
    memspy("check", "--op", "aten::cat", "--baseline", "out", "whole", status=2)


@pytest.mark.parametrize(("case", "step_bytes"), [("large_leak", 256), ("small_leak", 64)])
def test_a_leak_keeps_its_size_line_and_role(python, case, step_bytes):
    _, process = watched(python, case)
    assert process["budget"]["unnamed_passes"] > 100
    (leak,) = process["leaks"]
    assert leak["bytes_per_step"] == pytest.approx(step_bytes * KIB, rel=0.15)
    source = (PROGRAMS / "unnamed_passes.py").read_text().splitlines()
    assert "kept." in source[leak["line"] - 1]
    roles = {each["role"]: each["at_peak_bytes"] for each in space(process)["roles"]}
    assert roles["activations"] == pytest.approx(PASSES * step_bytes * KIB, rel=0.1)


@pytest.mark.parametrize("case", ["graphs", "function"])
def test_what_a_stack_cannot_show_is_always_followed(python, case):
    _, process = watched(python, case)
    assert (process["budget"]["passes"], process["budget"]["unnamed_passes"]) == (PASSES, 0)


def test_operators_are_followed_again_once_the_passes_are_over(python):
    _, process = watched(python, "pauses")
    assert 0 < timing(process, "aten::neg")["calls"] < PASSES - 100
    assert timing(process, "aten::cos")["calls"] == 10
    running = {"ops": [row for row in space(process)["ops"] if not row["startup"]]}
    assert op(running, "aten::ones", "aten::empty")["total_bytes"] // (4 * MIB) == 10


def test_the_profiler_sees_the_operators_of_an_unnamed_pass(python):
    result, process = watched(python, "profiled")
    assert process["budget"]["unnamed_passes"] > 100
    assert result.stdout == "1\n"
