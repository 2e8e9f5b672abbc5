"""Bare LD_PRELOAD gives the first screen of memspy run, and the program sees nothing of how."""

import fcntl
import os
import pty
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from scripted import table

from harness import CLI, LIBRARY, build, build_library, denying, memspy, run, run_watched, watch
from harness.commands import HANG_SECONDS

SOURCE = Path(__file__).parent / "programs/leaves.c"
WRAPPED = Path(__file__).parents[1] / "lines/programs/wrapped.cpp"
LINE = f"leaves.c:{SOURCE.read_text().partition('/* weights */')[0].count(chr(10)) + 1}"
HINT = "`memspy run` adds"


def first_row(text):
    return table(text, "Resident near the peak")[0]


def copy_library(folder="alone"):
    Path(folder).mkdir(parents=True)
    return Path(shutil.copy(LIBRARY, folder)).resolve()


def wrapped():
    return build(WRAPPED, build_library(WRAPPED, "-DLIBRARY", "-g0"))


def test_the_rows_are_those_of_memspy_run():
    def rows(text):
        found = table(text, "Resident near the peak")
        return [(row[0], row[1], row[3]) for row in found if row[-1].startswith("wrapped.cpp")][:8]

    bare = run_watched([wrapped()]).stderr
    assert rows(bare) == rows(memspy("run", "--", wrapped()).stderr)
    assert len(rows(bare)) == 8 and HINT not in bare


@pytest.mark.parametrize("word", ["", "thread", "ignore"])
def test_the_program_sees_no_child_signal_or_descriptor(word):
    result = run_watched([build(SOURCE), word], status=7)
    assert result.stdout == run([build(SOURCE), word], status=7).stdout
    assert first_row(result.stderr)[3] == LINE


def test_json_has_the_lines_too():
    holder = watch([build(SOURCE)], status=7)["rss_holders"][0]
    assert f"{Path(holder['file']).name}:{holder['line']}" == LINE


def test_an_installed_library_finds_its_command_by_a_relative_link():
    copy_library("prefix/lib")
    Path("link.so").symlink_to("prefix/lib/libmemspy.so")
    shutil.copy(CLI, "prefix/lib")
    result = run_watched([build(SOURCE)], status=7, LD_PRELOAD="./link.so")
    assert first_row(result.stderr)[3] == LINE


@pytest.mark.parametrize("command", [None, "exit 0", "kill -SEGV $$", "echo junk >&0; echo out"])
def test_without_a_working_command_functions_have_names(command):
    library = copy_library()
    if command:
        library.with_name("memspy").write_text(f"#!/bin/sh\n{command}\n")
        library.with_name("memspy").chmod(0o755)
    result = run_watched([build(SOURCE)], status=7, LD_PRELOAD=library)
    assert result.stdout == run([build(SOURCE)], status=7).stdout
    assert first_row(result.stderr)[:2] == ["load_weights", "24.0 MiB"]
    assert result.stderr.count(HINT) == 1


def test_the_names_of_cpp_are_those_that_the_command_gives():
    def functions(library):
        heap = watch([wrapped()], LD_PRELOAD=library)["spaces"][0]
        stacks = [stack for op in heap["ops"] for stack in op["stacks"] or []]
        frames = [frame for stack in stacks for frame in stack["frames"]]
        return {at["function"] for at in frames if at["module"] == "wrapped" and not at["inlined"]}

    assert functions(copy_library()) == functions(LIBRARY) >= {"Grid::Grid", "attend"}


def test_under_a_filter_that_may_forbid_children_none_is_started():
    launcher = denying("clone clone3 fork vfork wait4")
    result = run([*launcher, "env", f"LD_PRELOAD={LIBRARY}", wrapped()])
    assert HINT in result.stderr


def test_under_a_filter_that_let_the_parent_start_it_there_are_lines():
    launcher = denying("memfd_create close_range dup2 dup3 pipe pipe2")
    script = f'LD_PRELOAD="{LIBRARY}" "$0"; exit $?'
    result = run([*launcher, "sh", "-c", script, build(SOURCE)], status=7)
    assert first_row(result.stderr)[3] == LINE


def test_a_terminal_gets_the_first_screen_alone():
    ours, theirs = pty.openpty()
    environment = {**os.environ, "LD_PRELOAD": str(LIBRARY)}
    subprocess.run([build(SOURCE)], stderr=theirs, env=environment, check=False)
    os.write(theirs, b"END")
    text = ""
    while not text.endswith("END"):
        text += os.read(ours, 1 << 16).decode()
    os.close(theirs)
    os.close(ours)
    assert re.search(rf"{LINE}.*MEMSPY_REPORT=FILE has every section.\s+END", text, re.S)


def test_the_command_is_killed_before_the_program_if_memory_runs_out():
    """With no capture it only complains, and a full pipe holds it there."""
    ends = os.pipe()
    os.write(ends[1], bytes(fcntl.fcntl(ends[1], fcntl.F_GETPIPE_SZ)))
    command = subprocess.Popen([CLI, "--name-frames"], stdin=subprocess.DEVNULL, stderr=ends[1])
    try:
        deadline = time.monotonic() + HANG_SECONDS
        while Path(f"/proc/{command.pid}/oom_score_adj").read_text() != "1000\n":
            assert time.monotonic() < deadline
            time.sleep(0.01)
    finally:
        for end in ends:
            os.close(end)
        command.wait()
