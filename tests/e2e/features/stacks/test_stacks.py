"""Call stacks of large untagged blocks: their figures, their names and their limits."""

import json
import os
import random
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import (
    KIB,
    LIBRARY,
    MIB,
    ROOT,
    build,
    build_library,
    captured,
    memspy,
    op,
    pick,
    records,
    run,
    run_watched,
    space,
    warned,
    watch,
)

PROGRAMS = ROOT / "tests/e2e/features/stacks/programs"
SOURCE = PROGRAMS / "stacks.c"
FIGURES = ("at_peak_bytes", "live_bytes", "total_bytes", "allocs", "frees")
NO_BUILD_ID = "-Wl,--build-id=none"
identities = pytest.mark.parametrize("identity", ["-Wl,--build-id", NO_BUILD_ID])


@pytest.fixture(name="program")
def _program():
    return build(SOURCE)


def capture(*command, **options):
    run_watched(command, MEMSPY_CAPTURE="out", **options)
    return captured("out")


def stacks(process):
    return [stack for row in space(process)["ops"] for stack in row.get("stacks", [])]


def site(stack):
    return stack["frames"][stack["allocator_frames"]]


def by_function(process):
    """Maps each site's function to its figures, summed."""
    sums = {}
    for stack in stacks(process):
        sums.setdefault(site(stack)["function"], []).append(stack)
    return {
        function: tuple(sum(stack[key] for stack in group) for key in FIGURES)
        for function, group in sums.items()
    }


def own_row(process):
    (row,) = [row for row in space(process)["ops"] if row["library"] == "stacks"]
    return row


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"line: {mark}"))


def plugin(name, size, *flags):
    library = build_library(
        PROGRAMS / "stacks_plugin.c", f"-DNAME={name}", f"-DBYTES={size}", *flags
    )
    return Path(shutil.copy(library, f"{name}.so")).resolve()


def test_each_stack_has_its_own_figures(program):
    (process,) = capture(program, "figures")
    assert by_function(process) == {
        "load_weights": (4 * MIB, 4 * MIB, 4 * MIB, 1, 0),
        "make_scratch": (3 * MIB, 0, 6 * MIB, 3, 3),
        "write_log": (0, MIB, MIB, 1, 0),
    }
    no_stack = own_row(process)["no_stack"]
    assert pick(no_stack["small"], *FIGURES) == (0, 100, 100, 1, 0)
    assert pick(no_stack["skipped"], *FIGURES) == (0, 0, 0, 0, 0)
    assert "stacks" not in op(space(process), "tagged")
    assert "stacks (from 64 KiB)" in process["attached"]


@pytest.mark.parametrize("flags", [[], ["-gdwarf-4"], ["-no-pie"], ["-gz"], [NO_BUILD_ID]], ids=str)
def test_frames_have_files_lines_and_inlined_calls(flags):
    (process,) = capture(build(SOURCE, *flags), "figures")
    weights, scratch, _ = stacks(process)
    assert [frame["function"] for frame in weights["frames"][:4]] == [
        "xmalloc",
        "load_weights",
        "scenario_figures",
        "main",
    ]
    assert pick(site(weights), "file", "line") == (str(SOURCE), line_of("weights"))
    assert not weights["truncated"]
    assert [pick(frame, "function", "line", "inlined") for frame in scratch["frames"][:2]] == [
        ("make_scratch", line_of("scratch"), True),
        ("run_layer", line_of("layer"), False),
    ]


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-g0"]], ids=str)
def test_cxx_names_are_short_and_containers_are_skipped(flags):
    (process,) = capture(build(PROGRAMS / "stacks_names.cpp", *flags), MEMSPY_STACKS="1M")
    assert {stack["total_bytes"] // MIB: site(stack)["function"] for stack in stacks(process)} == {
        1: "net::Cache::Cache",
        2: "net::Cache::operator()",
        3: "net::Cache::operator<",
        4: "net::Cache::label",
        5: "net::make<>",
        6: "(anonymous namespace)::hidden",
    }


def test_the_text_report_names_places(program):
    capture(program, "figures")
    lines = [
        " ".join(line.split()) for line in memspy("report", "--full", "out").stdout.splitlines()
    ]
    at = lines.index("Untagged, by call stack at peak live allocated allocs")
    assert (
        lines[at + 1] == f"load_weights (stacks.c:{line_of('weights')}) 4.0 MiB 4.0 MiB 4.0 MiB 1"
    )
    assert lines[at + 2].startswith("from scenario_figures (stacks.c:")
    assert "(no stack: blocks under 64 KiB) 0 B 100 B 100 B 1" in lines


def test_the_exit_report_has_names_and_the_offsets_are_those_of_addr2line(program):
    report = run_watched([program, "figures"], MEMSPY_CAPTURE="out").stderr
    offset = stacks(captured("out")[0])[0]["frames"][0]["offset"]
    assert f"load_weights (stacks.c:{line_of('weights')})" in report
    assert run(["addr2line", "-fe", program, hex(offset)]).stdout.startswith("xmalloc\n")


def test_stacks_need_no_capture_and_can_be_switched_off(program):
    assert by_function(watch([program, "figures"])) == by_function(*capture(program, "figures"))
    process = watch([program, "figures"], MEMSPY_STACKS="off")
    assert process["stacks"] is None
    assert not stacks(process)
    assert not [name for name in process["attached"] if "stacks" in name]
    assert not process["warnings"]


def test_asking_for_stacks_that_nothing_will_show_gets_a_warning(program):
    result = run_watched([program, "figures"], MEMSPY_STACKS="1M", MEMSPY_REPORT="off")
    assert "without a report or a capture" in result.stderr


def test_a_threshold_may_lie_inside_the_fast_path(program):
    (process,) = capture(program, "figures", MEMSPY_STACKS=100)
    assert by_function(process)["write_log"] == (0, MIB + 100, MIB + 100, 2, 0)


def test_a_reset_keeps_what_is_live(program):
    (process,) = capture(program, "reset")
    assert by_function(process) == {
        "load_weights": (4 * MIB, 4 * MIB, 0, 0, 0),
        "write_log": (2 * MIB, 0, 0, 0, 1),
        "make_scratch": (0, 0, MIB, 1, 1),
    }


def test_a_child_inherits_the_stacks_of_live_blocks(program):
    parent, child = capture(program, "fork")
    assert by_function(parent)["write_log"] == (2 * MIB, 2 * MIB, 2 * MIB, 1, 0)
    assert by_function(child) == {
        "load_weights": (4 * MIB, 4 * MIB, 0, 0, 0),
        "write_log": (0, 0, 0, 0, 1),
        "make_scratch": (3 * MIB, 3 * MIB, 3 * MIB, 1, 0),
    }


def test_stacks_outlive_a_kill(program):
    (process,) = capture(program, "killed", status=-signal.SIGKILL)
    assert by_function(process) == {"load_weights": (4 * MIB, 4 * MIB, 4 * MIB, 1, 0)}


def test_churn_is_sampled_with_exact_totals_and_a_larger_block_still_gets_its_stack(program):
    (process,) = capture(program, "churn")
    skipped = own_row(process)["no_stack"]["skipped"]
    figures = by_function(process)
    _, _, total_bytes, allocs, frees = figures["make_scratch"]
    assert 0 < allocs < skipped["allocs"]
    assert (allocs + skipped["allocs"], frees + skipped["frees"]) == (200000, 200000)
    assert total_bytes + skipped["total_bytes"] == 200000 * 64 * KIB
    assert figures["load_weights"] == (0, 32 * MIB, 32 * MIB, 1, 0)
    assert "no stack: skipped" in memspy("report", "--full", "out").stdout


def test_blocks_that_change_threads_leave_every_stack_empty(program):
    (process,) = capture(program, "threads")
    row = own_row(process)
    parts = [*row["stacks"], *row["no_stack"].values()]
    for part in parts:
        assert (part["live_bytes"], part["frees"]) == (0, part["allocs"])
    assert sum(part["total_bytes"] for part in parts) == row["total_bytes"]
    small = row["no_stack"]["small"]
    assert small["total_bytes"] == small["allocs"] * 32 * KIB


def test_a_thread_stopped_while_it_counts_cannot_stop_the_program(program):
    (process,) = capture(program, "stop_the_world")
    assert op(space(process), "tagged")["allocs"] == 200
    assert (process["stacks"] is None) == warned(process, "stacks were given up")


def test_a_deep_stack_keeps_its_inner_frames(program):
    (stack,) = stacks(*capture(program, "deep"))
    assert stack["truncated"]
    assert len([frame for frame in stack["frames"] if not frame["inlined"]]) == 48
    assert site(stack)["function"] == "make_scratch"


def test_the_number_of_stacks_is_bounded_and_room_is_kept_for_huge_blocks(program):
    still_clock = build_library(PROGRAMS / "stacks_clock.c")
    (process,) = capture(program, "many", LD_PRELOAD=f"{LIBRARY}:{still_clock}")
    assert len(stacks(process)) == 3072 + 1
    assert own_row(process)["no_stack"]["skipped"]["allocs"] == 1024
    assert "load_weights" in by_function(process)
    assert warned(process, "no room", "1,024")


@identities
@pytest.mark.parametrize("fate", ["changed", "missing", "fifo"])
def test_another_file_gives_offsets_and_never_names(identity, fate):
    path = Path(shutil.copy(build(SOURCE, identity), "stacks")).resolve()
    run_watched([path, "killed"], MEMSPY_CAPTURE="out", status=-signal.SIGKILL)
    path.unlink()
    if fate == "changed":
        shutil.copy(build(SOURCE, identity, "-O0"), path)
    if fate == "fifo":
        os.mkfifo(path)
    (process,) = captured("out")
    own = [frame for frame in stacks(process)[0]["frames"] if frame["module"] == "stacks"]
    assert {pick(frame, "function", "file", "line") for frame in own} == {(None, None, None)}
    assert warned(process, str(path), "missing" if fate == "missing" else "changed")
    assert f"stacks+{own[0]['offset']:#x}" in memspy("report", "out").stdout


@identities
def test_a_library_that_takes_anothers_place_is_told_apart(program, identity):
    old, new = plugin("old", MIB, identity), plugin("new", 2 * MIB, identity)
    os.utime(old, (1, 1))
    (process,) = capture(program, "plugins", old, new)
    names = {stack["total_bytes"]: site(stack)["function"] for stack in stacks(process)}
    assert names == {MIB: None, 2 * MIB: "new"}


@identities
def test_a_library_replaced_before_its_first_block_gets_no_names(program, identity):
    old, new = plugin("old", MIB, identity), plugin("new", 2 * MIB, identity)
    (process,) = capture(program, "replaced_while_loaded", old, new)
    assert list(by_function(process)) == [None]


def test_a_stripped_function_does_not_borrow_a_neighbours_name(program):
    (process,) = capture(program, "plugins", plugin("inner", MIB, "-s"))
    assert [frame["function"] for frame in stacks(process)[0]["frames"][:2]] == [None, "entry"]


def test_a_separate_debug_file_is_found_whatever_the_folder_is_called(program):
    folder = Path(os.fsdecode(b"my models \xff")).resolve()
    folder.mkdir()
    run(["objcopy", "--only-keep-debug", program, folder / "stacks.debug"])
    link = f"--add-gnu-debuglink={folder}/stacks.debug"
    run(["objcopy", "--strip-all", link, program, folder / "stacks"])
    (process,) = capture(folder / "stacks", "figures")
    assert pick(site(stacks(process)[0]), "function", "line") == (
        "load_weights",
        line_of("weights"),
    )


@pytest.mark.parametrize(("name", "is_model"), [("my model.gguf", True), ("notes.txt", False)])
def test_mapped_weights_are_pointed_out(program, name, is_model):
    path = Path(name).resolve()
    path.write_bytes(bytes(2 * MIB))
    (process,) = capture(program, "mapped", path)
    expected = [{"path": str(path), "mapped_bytes": 2 * MIB}] if is_model else []
    assert process["stacks"]["weights_files"] == expected
    assert ("mapped_weights" in [note["id"] for note in process["notes"]]) == is_model
    assert process["advice"] == []


def test_no_unwinder_is_loaded_into_the_program(program):
    (process,) = capture(program, "no_unwinder")
    assert "load_weights" in by_function(process)


def test_damaged_stack_records_are_read_or_refused(program):
    run_watched([program, "figures"], MEMSPY_CAPTURE="out")
    (path,) = Path("out").iterdir()
    whole, words = path.read_bytes(), []
    for kind, at, length, _ in records(whole):
        if 32 <= kind < 48:
            words += range(at, at + min(length, 96), 2)
    generator = random.Random(1)
    for copy in range(500):
        damaged = bytearray(whole)
        for at in generator.sample(words, 2):
            struct.pack_into("H", damaged, at, generator.choice([0, 1, 49, 0x7FFF, 0xFFFF]))
        Path(f"out/{copy}.memspy").write_bytes(damaged)
    assert "its records are damaged" in memspy("report", "out", status=2).stderr
    assert len(json.loads(memspy("report", "--json", "out", status=2).stdout)["processes"]) > 100
