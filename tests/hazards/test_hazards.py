"""Programs of the kinds that break preloaded profilers must run watched as they run alone.

A case is one file in cases/. Its header comment may hold these lines:

    // ends: 7 | SIGABRT       how it ends (by default with status 0)
    // peak: BYTES [after exec]
                               required: the first process's heap peak, less what the C library
                               holds, in each of its images or else in the last
    // warns: ID...            the warnings that it must get; with "?" after it, one that it may get
    // plugin: linked | dlopen | preload
                               also build it as a library, with -DPLUGIN; a program that opens it
                               gets PLUGIN_PATH, and a preloaded one is tried on each side of memspy
    // host: c                 build the program, but not its plugin, without the C++ library
    // links: SONAME           link this library

KERNEL_WARNS lists, in the same form, the warnings that come of an unusual kernel.
"""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import (
    LIBRARY,
    MIB,
    build,
    build_library,
    captured,
    denying,
    run,
    run_watched,
    space,
    system_library,
)

CASES = sorted((Path(__file__).parent / "cases").glob("*.c*"))
FORKS = [case for case in CASES if case.stem.startswith(("fork_", "seccomp_"))]
MADV_WIPEONFORK = 18
SKIP = 77
LIBC_BYTES = MIB  # covers stdio buffers, the loader's tables and the C++ emergency pool


def read_header(source):
    keys = "ends|peak|warns|plugin|host|links"
    return dict(re.findall(rf"^// ({keys}): (.+)$", source.read_text(), re.M))


def build_case(source, header):
    """Returns the program, and its plugin or None."""
    flags = [system_library(*header["links"].split())] if "links" in header else []
    # At -O2 the compiler makes the tail calls that hide a hook's true caller.
    plugin = build_library(source, "-DPLUGIN", "-O2") if "plugin" in header else None
    if header.get("plugin") == "linked":
        flags.append(plugin)
    if header.get("plugin") == "dlopen":
        flags.append(f'-DPLUGIN_PATH="$ORIGIN/../{plugin.parent.name}/{plugin.name}"')
    if header.get("host") == "c":
        flags += ["-fno-exceptions", "-Wl,--as-needed"]
    return build(source, *flags), plugin


def expected_status(header):
    ending = header.get("ends", "0")
    return int(ending) if ending.isdigit() else -signal.Signals[ending]


def check_warnings(processes, header):
    expected = header.get("warns", "").split() + os.environ.get("KERNEL_WARNS", "").split()
    found = {name for process in processes for name in process["warning_ids"]}
    optional = {name[:-1] for name in expected if name.endswith("?")}
    required = {name for name in expected if not name.endswith("?")}
    assert found - optional == required, [process["warnings"] for process in processes]


def check_peak(processes, pid, header):
    figure, _, when = header["peak"].partition(" ")
    expected = int(figure)
    images = [
        space(process)
        for process in processes
        if process["pid"] == pid and not (when == "after exec" and process["state"] == "replaced")
    ]
    assert images
    for heap in images:
        error = heap["peak_error_bytes"]
        assert expected - error <= heap["peak_bytes"] <= expected + LIBC_BYTES + error


@pytest.mark.parametrize("source", CASES, ids=lambda source: source.stem)
def test_hazard(source, tmp_path, monkeypatch):
    check_case(source, [], tmp_path, monkeypatch)


@pytest.mark.parametrize("source", FORKS, ids=lambda source: source.stem)
def test_fork_under_a_filter(source, tmp_path, monkeypatch):
    """There the kernel is not asked to wipe the child's state."""
    check_case(source, denying(f"madvise/{MADV_WIPEONFORK}"), tmp_path, monkeypatch)


def check_case(source, launcher, tmp_path, monkeypatch):
    def watched(status, **env):
        if not launcher:
            return run_watched([program], status=status, **env)
        settings = [f"{name}={value}" for name, value in env.items()]
        return run([*launcher, "env", *settings, program], status=status)

    def enter(name):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)

    header = read_header(source)
    program, plugin = build_case(source, header)
    alone, preloads = "", [LIBRARY]
    if header.get("plugin") == "preload":
        alone, preloads = plugin, [f"{LIBRARY}:{plugin}", f"{plugin}:{LIBRARY}"]

    enter("native")
    native = run([program], status=None, LD_PRELOAD=alone)
    if native.status == SKIP:
        pytest.skip("not supported on this machine")
    assert native.status == expected_status(header), native.stderr

    for index, preload in enumerate(preloads):
        options = {"status": native.status, "LD_PRELOAD": preload}
        enter(f"watched-{index}")
        assert watched(**options).stdout == native.stdout

        enter(f"captured-{index}")
        captures = tmp_path / f"captures-{index}"
        result = watched(MEMSPY_CAPTURE=captures, **options)
        assert result.stdout == native.stdout
        processes = captured(captures)
        check_peak(processes, result.pid, header)
        check_warnings(processes, header)
        shutil.rmtree(captures)
