"""Under an inherited seccomp filter a program ends as it does alone, and no feature is lost."""

import json
import sys
from pathlib import Path

import pytest

from harness import (
    CLI,
    LIBRARY,
    MIB,
    ROOT,
    allowing,
    build_library,
    captured,
    denying,
    memspy,
    pick,
    run,
    space,
)

SCRIPT = ROOT / "tests/e2e/programs/filtered.py"
# All that the library may call under a filter. It asks shmctl only about a segment that the
# program has attached.
EVERYDAY = """
    openat close read pread64 write lseek fcntl ppoll fstat newfstatat fstatfs access faccessat
    readlink readlinkat getcwd getdents64 mkdir mkdirat rename renameat renameat2 unlink unlinkat
    mmap munmap rt_sigprocmask rt_sigpending rt_sigtimedwait getpid getppid gettid uname
    getdents64 clock_gettime nanosleep sched_yield
"""
# What the loader, the C library and Python call for the script. madvise is only MADV_DONTNEED.
THE_PROGRAMS = """
    execve arch_prctl brk mprotect mremap set_tid_address set_robust_list rseq prlimit64 getrandom
    futex ioctl rt_sigaction sysinfo getuid geteuid getgid getegid setuid clone clone3
    wait4 clock_nanosleep madvise/4 exit exit_group
"""
# Every other call that `memspy run` or the library makes, or once made.
UNUSUAL = """
    process_vm_readv mincore prctl pidfd_open pipe pipe2 getrusage mknod mknodat
    madvise/15 madvise/18 madvise/22
"""
# Docker's default profile refuses calls such as these with EPERM, and allows the rest.
LIKE_DOCKER = "add_key bpf keyctl mbind mount perf_event_open setns unshare userfaultfd"
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def script(case):
    return [sys.executable, SCRIPT, case, build_library(SCRIPT.with_suffix(".c"))]


def unavoidable():
    """Before Linux 6.8, only MADV_NOHUGEPAGE keeps huge pages out where they are the default."""
    release = Path("/proc/sys/kernel/osrelease").read_text().split(".")
    is_default = HUGE_PAGES.exists() and "[always]" in HUGE_PAGES.read_text()
    return "madvise/15" if is_default and (int(release[0]), int(release[1])) < (6, 8) else ""


def watched(launcher, case):
    settings = [f"LD_PRELOAD={LIBRARY}", "MEMSPY_CAPTURE=out"]
    return run([*launcher, "env", *settings, *script(case)], status=7)


def native_bytes(process, mark):
    number = SCRIPT.read_text().partition(f"# {mark}")[0].count("\n") + 1
    (line,) = (
        each
        for each in space(process)["lines"]
        if pick(each, "file", "line") == (str(SCRIPT), number)
    )
    return sum(site["total_bytes"] for site in line["sites"] if site["inferred"])


def assert_every_feature(process):
    assert native_bytes(process, "NATIVE") == 8 * MIB
    assert [leak["kept_by"] for leak in process["leaks"]] == ["work(): kept[*]"]
    assert process["peak_rss_bytes"] > 80 * MIB
    assert process["resident"]["near_peak"]["live_bytes"] > 0
    assert process["warnings"] == []


def test_the_library_makes_only_everyday_calls():
    launcher = allowing(EVERYDAY + THE_PROGRAMS + unavoidable())
    alone = run([*launcher, *script("with_a_child")], status=7)
    result = watched(launcher, "with_a_child")
    assert result.stdout == alone.stdout
    assert "Peak RSS" in result.stderr
    parent, child = captured("out")
    assert_every_feature(parent)
    assert_every_feature(child)


@pytest.mark.parametrize("action", ["kill", "trap", "errno", "like_docker"])
def test_memspy_run_outlives_a_deny_list(action):
    calls = UNUSUAL.replace(unavoidable(), "")
    launcher = denying(LIKE_DOCKER, "errno") if action == "like_docker" else denying(calls, action)
    launcher = ["sh", "-c", 'ulimit -c "$(ulimit -Hc)" && exec "$@"', "sh", *launcher]
    alone = run([*launcher, *script("with_a_child")], status=7)
    result = run([*launcher, CLI, "run", "-o", "out", "--", *script("with_a_child")], status=7)
    assert result.stdout == alone.stdout
    assert [path.name for path in Path().iterdir()] == ["out"]
    whole = json.loads(memspy("report", "--json", "out").stdout)
    assert_every_feature(whole["processes"][0])
    assert whole["job"]["members"][0]["ending"]["exit_code"] == 7


def test_memspy_run_makes_no_madvise_for_a_program_without_threads():
    if unavoidable():
        pytest.skip("this kernel needs MADV_NOHUGEPAGE")
    run([*denying("madvise"), CLI, "run", "--", "sh", "-c", "sleep 0.1; exit 7"], status=7)


def test_a_command_that_is_missing_is_still_named():
    result = run([*denying(UNUSUAL), CLI, "run", "--", "./absent"], status=127)
    assert "cannot run ./absent: No such file" in result.stderr


def test_a_process_that_changed_its_user_keeps_its_lines():
    watched(allowing(f"{EVERYDAY} {THE_PROGRAMS} prctl {unavoidable()}"), "as_another_user")
    (process,) = captured("out")
    assert native_bytes(process, "HIDDEN") == 8 * MIB


def test_no_child_inherits_a_descriptor_of_its_parents_memory():
    assert watched([], "forks_beside_a_thread").stdout == "0\n"


def test_a_child_without_descriptors_is_known_to_be_missing():
    watched(denying("mknod mknodat"), "without_descriptors")
    (process,) = captured("out")
    assert "captures_missing" in process["warning_ids"]
