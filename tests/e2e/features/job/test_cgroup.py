"""The kernel's rules for a cgroup, and kills that memspy run does not see itself."""

import contextlib
import json
import os
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest
from cgroups import Imitation
from jobs import PROGRAMS, advice, report, running, wait_for
from scripted import flowed, record

from harness import MIB, build_library, memspy, pick


def wait_for_held(mib):
    return wait_for(lambda seen: seen["cgroup"]["last"]["held_bytes"] == mib * MIB)


def stop(job):
    os.kill(job.cli.pid, signal.SIGSTOP)
    os.waitpid(job.cli.pid, os.WUNTRACED)


def metrics():
    text = memspy("export", "-f", "prometheus", "out").stdout
    return {name: int(value) for name, value in re.findall(r"^memspy_(\w+){.*} (\d+)$", text, re.M)}


@pytest.mark.parametrize("version", [1, 2])
def test_only_what_the_kernel_cannot_drop_counts(version):
    cgroup = Imitation(version)
    slab = 30 if version == 2 else 0  # version 1 does not tell it
    with running("touches_later", ready=1, **cgroup.env) as job:
        cgroup.hold(50, 20, cache=140, slab=slab)
        wait_for_held(50 + 20)
        cgroup.hold(50, 20, cache=40, locked=100, slab=slab)  # the sum stands
        wait_for_held(50 + 20 + 100)
        assert "170.0 MiB, 57% of the limit of 300.0 MiB" in flowed(job.finish())
    seen = report()["job"]
    parts = pick(
        seen["cgroup"]["last"], "page_cache_bytes", "locked_bytes", "reclaimable_slab_bytes"
    )
    assert parts == (40 * MIB, 100 * MIB, slab * MIB or None)
    assert seen["held_points"][-1] == metrics()["job_cgroup_bytes"] == 170 * MIB


@pytest.mark.parametrize(("anonymous", "ids"), [(205, ["throttled"]), (120, [])])
def test_memory_high_of_an_ancestor_is_reported(anonymous, ids):
    cgroup = Imitation(2)
    cgroup.write("memory.max", "max")
    cgroup.write("memory.high", 200 * MIB)
    cgroup.write("step/memory.high", 250 * MIB)
    cgroup.write("memory.events", "high 3")
    with running("touches_later", ready=1, **cgroup.env) as job:
        cgroup.write("memory.events", "high 5003")
        cgroup.hold(anonymous, cache=205 - anonymous)
        wait_for_held(anonymous)
        assert "the memory.high of 200.0 MiB" in flowed(job.finish())
    seen = report()["job"]
    assert (seen["limit_bytes"], list(advice(seen))) == (None, ids)
    assert pick(seen["cgroup"], "high_bytes", "throttles") == (200 * MIB, 5000)
    assert metrics()["job_high_bytes"] == 200 * MIB


@pytest.mark.parametrize("version", [1, 2])
def test_swap_is_reported(version):
    cgroup = Imitation(version)
    if version == 1:  # its limit is on memory and swap together
        cgroup.write("step/memory.stat", f"hierarchical_memsw_limit {(300 + 1024) * MIB}")
    else:
        cgroup.write("memory.swap.max", 1024 * MIB)
        cgroup.write("step/memory.swap.max", "max")
    with running("touches_later", ready=1, **cgroup.env) as job:
        cgroup.hold(99, swap=500)
        wait_for_held(99)
        assert metrics()["job_swap_bytes"] == 500 * MIB
        cgroup.hold(98, swap=10)
        wait_for_held(98)
        assert "up to 500.0 MiB in swap, where it may have 1.0 GiB" in flowed(job.finish())
    seen = report()["job"]["cgroup"]
    assert pick(seen, "peak_swap_bytes", "swap_limit_bytes") == (500 * MIB, 1024 * MIB)


@pytest.mark.parametrize(
    ("version", "kills", "oom_killed", "counted"),
    [(2, 8, True, 1), (2, 7, None, None), (1, 8, None, None)],
)
def test_a_removed_scope_does_not_deny_a_kill(version, kills, oom_killed, counted):
    cgroup = Imitation(version)
    with running("touches_later", ready=1, **cgroup.env) as job:
        cgroup.hold(299)
        wait_for_held(299)
        stop(job)
        shutil.rmtree(cgroup.job / "step")
        if version == 2:
            cgroup.write("memory.events", f"oom_kill {kills + 10}")
        os.kill(job.pids[0], signal.SIGKILL)
        os.kill(job.cli.pid, signal.SIGCONT)
        assert "not by the kernel" not in job.finish()
    whole = report()
    assert whole["processes"][0]["ending"]["oom_killed"] is oom_killed
    assert pick(whole["job"], "oom_kills", "limit_bytes") == (counted, 300 * MIB)


@contextlib.contextmanager
def in_pod(held, swap=0):
    """Yields a job of two processes whose last reading has `held` MiB, and memspy run stopped."""
    cgroup = Imitation(2)
    cgroup.write("step/memory.oom.group", 1)
    cgroup.write("memory.swap.max", 1024 * MIB)
    cgroup.hold(held, swap=swap)
    with running("workers", 1, 16, ready=2, **cgroup.env) as job:
        wait_for(lambda seen: len(seen["members"]) == 2)
        stop(job)
        yield job


def kill_group(job):
    os.killpg(job.cli.pid, signal.SIGKILL)
    job.finish()
    wait_for(lambda _: all(each["state"] == "died" for each in report()["processes"]))


def elsewhere(*arguments, seconds_later=600, status=0):
    shim = build_library(PROGRAMS / "other_host.c")
    return memspy(*arguments, status=status, LD_PRELOAD=shim, SECONDS_LATER=seconds_later).stdout


def test_a_kill_of_the_whole_group_is_told_here_and_elsewhere():
    with in_pod(299) as job:
        kill_group(job)
    Path("saved.json").write_text(elsewhere("report", "--json", "out"))
    opening = "memspy: The job most likely ran out of memory, under the cgroup's limit of 300.0 MiB"
    for source in "out", "saved.json":
        whole = report(source)
        assert pick(whole["job"], "cut_off", "oom_kills") == (True, None)
        for process in whole["processes"]:
            assert process["state"] == "died"
            assert pick(process["ending"], "oom_likely", "oom_killed") == (True, None)
            assert "end_unknown" not in process["warning_ids"]
        assert memspy("report", source).stdout.startswith(opening)
        verdict = elsewhere("check", "--max-peak", "1G", source, status=2)
        assert "most likely ran out of memory" in flowed(verdict)
    record("out", "+a=100")  # the pod starts again
    assert "run 1, the one before it, most likely ran out" in memspy("report", "out").stderr


@pytest.mark.parametrize(("held", "swap"), [(100, 0), (299, 200)])
def test_a_job_that_is_cut_off_with_room_left_did_not_run_out(held, swap):
    with in_pod(held, swap) as job:
        kill_group(job)
    for whole in report(), json.loads(elsewhere("report", "--json", "out")):
        assert list(advice(whole["job"])) == ["cut_off"]
        first = whole["processes"][0]
        assert (first["state"], first["ending"]["oom_likely"]) == ("died", False)


def test_a_job_that_lives_elsewhere_is_not_called_dead():
    def states(folder, **when):
        whole = json.loads(elsewhere("report", "--json", folder, **when))
        return {each["state"] for each in whole["processes"]}, list(advice(whole["job"]))

    with in_pod(299) as job:
        assert states("out") == ({"running"}, [])  # silent, but its lock is held
        os.kill(job.cli.pid, signal.SIGCONT)
        before = report()["job"]["read_ns"]
        wait_for(lambda seen: seen["read_ns"] > before)
        shutil.copytree("out", "copy")
        assert states("copy") == ({"running"}, ["cut_off"])
        assert "If the job ended at its last reading" in elsewhere("report", "copy")
        kill_group(job)
    # Without a lock, as where hosts share none, a file that is not yet overdue proves nothing.
    assert states("out", seconds_later=-600) == ({"running"}, [])


def test_a_job_file_from_before_these_figures_opens():
    with in_pod(299) as job:
        kill_group(job)
    (file,) = Path("out").glob(".*.job")
    whole, first_bytes = file.read_bytes(), 5000
    (header_bytes,) = struct.unpack_from("I", whole, 8)
    file.write_bytes(
        whole[:8] + struct.pack("I", first_bytes) + whole[12:first_bytes] + whole[header_bytes:]
    )
    seen = json.loads(elsewhere("report", "--json", "out"))["job"]
    assert (len(seen["members"]), list(advice(seen))) == (2, ["oom_likely"])
    assert pick(seen["cgroup"], "high_bytes", "peak_swap_bytes") == (None, None)
