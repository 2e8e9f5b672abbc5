"""PyTorch's tensors and its cache, on a stand-in for its allocator over the driver's double."""

import re
from pathlib import Path

import pytest

from harness import (
    MIB,
    ROOT,
    build,
    build_library,
    captured,
    memspy,
    op,
    pick,
    run,
    run_watched,
    space,
    warned,
    watch,
)

PROGRAMS = Path(__file__).parent / "programs"
TENSORS = "torch:cuda:0"


@pytest.fixture(scope="session")
def program(driver):
    core = build_library(PROGRAMS / "c10_double.cpp", "-DCORE", name="libc10.so")
    cache = build_library(PROGRAMS / "c10_double.cpp", core, driver, name="libc10_cuda.so")
    torch = build_library(ROOT / "tests/e2e/programs/torch_double.cpp", "-DPLUGIN")
    libraries = ["-Wl,--no-as-needed", torch, cache, core, driver, f"-Wl,-rpath,{driver.parent}"]
    return build(PROGRAMS / "tensors.cpp", *libraries, name="model")


@pytest.fixture(autouse=True)
def _checked_version(monkeypatch):
    monkeypatch.setenv("VERSION", "2.10.0")


def mebibytes(record, *keys):
    return tuple(None if value is None else value / MIB for value in pick(record, *keys))


def split(process, moment, name=TENSORS):
    parts = space(process, name)["tensors"][moment]
    libraries = {each["library"]: each["bytes"] / MIB for each in parts["libraries"]}
    figures = mebibytes(parts, "total_bytes", "tensor_bytes", "idle_bytes", "outside_bytes")
    return *figures, libraries


def holes(survey):
    return *mebibytes(survey, "reserved_bytes", "free_bytes", "largest_free_bytes"), survey["count"]


def advice(process):
    return {each["id"]: each["text"] for each in process["advice"]}


def names(process):
    return [each["name"] for each in process["spaces"]]


def test_tensors_by_op_and_the_split_of_their_device(program):
    process = watch([program, "split"])
    tensors = space(process, TENSORS)
    assert mebibytes(tensors, "peak_bytes", "live_bytes") == (112, 8)
    held = {row["path"][0]: row["at_peak_bytes"] / MIB for row in tensors["ops"]}
    assert held == {"conv": 100, "weights": 8, "relu": 4}
    assert split(process, "at_peak") == (170, 112, 8, 50, {"model": 50})
    assert split(process, "now") == (130, 8, 112, 10, {"model": 10})
    assert mebibytes(space(process, "cuda:0"), "peak_bytes", "live_bytes") == (170, 130)
    assert tensors["tensors"]["at_failure"] is None
    assert holes(tensors["holes"]) == (120, 112, 100, 2)
    assert tensors["holes"]["stranded_bytes"] == 12 * MIB
    assert process["warnings"] == process["advice"] == []


def test_the_split_is_of_the_devices_peak_and_not_of_the_tensors(program):
    process = watch([program, "peaks_apart"])
    assert space(process, TENSORS)["peak_bytes"] == 200 * MIB
    assert split(process, "at_peak") == (330, 30, 0, 300, {"model": 300})
    assert split(process, "now") == (90, 90, 0, 0, {})


def test_an_expandable_segment_is_one_range(program):
    process = watch([program, "split"], EXPANDABLE=1)
    tensors = space(process, TENSORS)
    assert split(process, "at_peak") == (170, 112, 8, 50, {"model": 50})
    assert holes(tensors["holes"]) == (120, 112, 112, 1)
    assert tensors["holes"]["ranges"] == 1
    assert tensors["tensors"]["expandable"]
    shrunk = space(watch([program, "peaks_apart"], EXPANDABLE=1), TENSORS)
    assert holes(shrunk["holes"]) == (100, 10, 10, 1)


def test_out_of_memory_with_much_free_gets_its_reason(program):
    process = watch([program, "fragmented"])
    tensors = space(process, TENSORS)
    assert tensors["failures"] == op(tensors, "logits")["failures"] == 1
    assert split(process, "at_failure") == (904, 90, 810, 4, {"model": 4})
    assert split(process, "now") == (4, 0, 0, 4, {"model": 4})
    assert mebibytes(tensors["tensors"], "driver_free_bytes", "unattributed_bytes") == (20, 100)
    assert tensors["tensors"]["recoveries"] == 0
    failed = tensors["holes"]["at_failure"]
    assert holes(failed) == (900, 810, 90, 9)
    pinning = [(row["path"], row["stranded_bytes"] / MIB) for row in failed["stranded_by"]]
    assert pinning == [(["kv_cache"], 630), (["loss"], 180)]
    assert [each["id"] for each in process["advice"]] == [
        "allocation_failed",
        "failed_by_fragmentation",
    ]
    assert re.search("kv_cache.*630.*expandable", advice(process)["failed_by_fragmentation"])


def test_a_reset_forgets_the_failure_and_the_peak(program):
    process = watch([program, "fragmented", "reset"])
    assert split(process, "at_peak") == (4, 0, 0, 4, {"model": 4})
    assert space(process, TENSORS)["tensors"]["at_failure"] is None
    assert process["advice"] == []


@pytest.mark.parametrize(
    ("scenario", "reasons"),
    [
        (["crowded_out"], {"failed_by_outsider"}),
        (["turned_down", 100], {"failed_by_limit"}),
        (["turned_down", 10], {"failed_by_limit", "failed_beside_hole"}),
        (["first_fails"], set()),
    ],
)
def test_other_reasons_for_a_failure(program, scenario, reasons):
    process = watch([program, *scenario])
    assert space(process, TENSORS)["failures"] == 1
    assert set(advice(process)) == {"allocation_failed", *reasons}


def test_a_refusal_that_pytorch_survives_raises_no_alarm(program):
    process = watch([program, "recovers"])
    device, tensors = space(process, "cuda:0"), space(process, TENSORS)
    assert pick(device, "failures", "last_failure", "at_failure") == (1, None, None)
    assert (tensors["failures"], tensors["tensors"]["recoveries"]) == (0, 1)
    text = run_watched([program, "recovers"]).stderr
    assert "emptied its cache to make room once" in text
    assert not re.search("fail|out of memory|Advice", text, re.I)


def test_it_does_not_hide_the_failure_of_another_library(program):
    device = space(watch([program, "recovers_after_an_outsider_failed"]), "cuda:0")
    assert device["last_failure"]["bytes"] == 700 * MIB
    assert device["device"]["at_failure"]["tracked_bytes"] == 500 * MIB


def test_segments_from_another_library_leave_the_split_unknown(program):
    process = watch([program, "foreign_segment"])
    assert split(process, "now") == split(process, "at_peak") == (104, 16, None, None, {})


def test_a_disagreement_with_pytorch_is_told(program):
    assert warned(watch([program, "missed_tensor"]), TENSORS, "512", "1024")


def test_other_backends_and_devices_make_no_space(program):
    process = watch([program, "not_reported"])
    assert space(process, "cuda:0")["live_bytes"] == 64 * MIB
    assert not [name for name in names(process) if "torch" in name]


@pytest.mark.parametrize(
    ("env", "counted"),
    [
        ({}, True),
        ({"MEMSPY_DISABLE": "torch"}, False),
        ({"VERSION": "2.2.0"}, False),
        ({"VERSION": "2.2.0", "MEMSPY_TORCH_VERSIONS": "any"}, True),
    ],
)
def test_every_report_is_forwarded_whether_or_not_it_is_counted(program, env, counted):
    command = [program, "fragmented"]
    plain = run(command).stdout
    assert plain.count("usage") == 54
    assert run_watched(command, **env).stdout == plain
    assert (TENSORS in names(watch(command, **env))) == counted


def test_without_the_cuda_hooks_there_are_tensors_and_no_split(program):
    process = watch([program, "split"], MEMSPY_DISABLE="cuda")
    assert space(process, TENSORS)["peak_bytes"] == 112 * MIB
    assert pick(space(process, TENSORS), "tensors", "holes") == (None, None)
    assert "cuda:0" not in names(process)


def test_threads_on_two_devices(program):
    process = watch([program, "threads"])
    for ordinal in 0, 1:
        name, device = f"torch:cuda:{ordinal}", space(process, f"cuda:{ordinal}")
        assert pick(space(process, name), "allocs", "live_bytes") == (602, 2 * (1 + ordinal) * MIB)
        assert space(process, name)["holes"]["reserved_bytes"] == device["live_bytes"]
        total, tensors, idle, outside, _ = split(process, "at_peak", name)
        assert total == tensors + idle == device["peak_bytes"] / MIB
        assert outside == 0 < tensors
    assert process["warnings"] == []


def test_tensors_stay_with_the_parent_of_a_fork(program):
    run_watched([program, "forks"], MEMSPY_CAPTURE="out")
    parent, child = sorted(captured("out"), key=lambda process: process["forked"])
    assert split(parent, "now") == (30, 30, 0, 0, {})
    assert pick(space(child, TENSORS), "live_bytes", "tensors") == (0, None)
    assert child["warnings"] == []


@pytest.mark.parametrize("scenario", ["fragmented", "recovers", "foreign_segment"])
def test_a_saved_report_gives_the_same_text(program, scenario):
    run_watched([program, scenario], MEMSPY_CAPTURE="out")
    Path("saved.json").write_text(memspy("report", "--json", "out").stdout, encoding="utf-8")
    text = memspy("report", "--full", "out").stdout
    assert "PyTorch's idle cache" in text
    assert memspy("report", "--full", "saved.json").stdout == text
    assert memspy("report", "saved.json").stdout == memspy("report", "out").stdout


def test_the_table(program):
    text = run_watched([program, "fragmented"]).stderr
    table = text[text.index("What cuda:0 held") :].splitlines()[:5]
    assert [re.split(r"  +", line.strip()) for line in table] == [
        ["What cuda:0 held", "at its peak", "at the end", "at the failure"],
        ["tensors", "90.0 MiB", "0 B", "90.0 MiB"],
        ["PyTorch's idle cache", "810.0 MiB", "0 B", "810.0 MiB"],
        ["outside PyTorch: model", "4.0 MiB", "4.0 MiB", "4.0 MiB"],
        ["in all", "904.0 MiB", "4.0 MiB", "904.0 MiB"],
    ]


@pytest.mark.parametrize(("count", "most_mib"), [(1000, 2), (100000, 8)])
def test_small_tensors_have_roles_and_neither_fill_the_log_nor_crowd_it(program, count, most_mib):
    memspy("run", "-o", "out", "--", program, "small_tensors", count)
    (process,) = captured("out")
    tensors = space(process, TENSORS)
    roles = {each["role"]: each["at_peak_bytes"] for each in tensors["roles"]}
    assert pick(roles, "kv_cache", "activations") == (512, (count - 1) * 512 + MIB)
    assert [each["bytes"] for each in tensors["largest_blocks"]] == [MIB]
    assert sum(each.stat().st_size for each in Path("out").iterdir()) < most_mib * MIB
