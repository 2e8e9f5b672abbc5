"""How processes end, and the cgroup: a real one, and folders that imitate both versions."""

import json
import os
import signal
import time
import uuid
from pathlib import Path

import pytest
from cgroups import Imitation
from jobs import PROGRAMS, advice, kernel_bytes, program, report, running, wait_for
from scripted import flowed, table

from harness import CLI, MIB, build_library, memspy, pick, run, run_watched

ENDINGS = [(0, None), (3, None), (4, None)] + [
    (None, number)
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
]


@pytest.mark.parametrize("by_run", [False, True])
def test_every_process_has_its_status_or_its_signal(by_run):
    if by_run:
        memspy("run", "-o", "out", "--", program(), "endings")
    else:
        run_watched([program(), "endings"], MEMSPY_CAPTURE="out")
    processes = report()["processes"]
    assert [pick(each["ending"], "exit_code", "signal") for each in processes] == ENDINGS
    assert not any(each["ending"]["oom_killed"] for each in processes)
    if not by_run:
        assert processes[4]["ending"]["oom_killed"] is None
    shown = {row[2] for row in table(memspy("report", "out").stdout, "Process")}
    assert {"exit 0", "exit 3", "exit 4", "SIGTERM", "SIGKILL"} < shown


def test_a_clean_sigterm_is_called_so():
    with running("touches_later", ready=1) as job:
        job.cli.terminate()
        job.cli.wait()
        assert "died of SIGTERM" in job.finish()
    assert pick(report()["processes"][0]["ending"], "signal", "oom_killed") == (15, False)


def test_after_a_kill_peak_rss_has_pages_that_no_hook_saw():
    with running("touches_later", ready=1) as job:
        wait_for(lambda seen: seen["pss_bytes"])
        peak = kernel_bytes(job.pids[0], "VmHWM", "status")
        os.kill(job.pids[0], signal.SIGKILL)
        job.finish()
    assert report()["processes"][0]["peak_rss_bytes"] == pytest.approx(peak, rel=0.01)


@pytest.mark.parametrize("version", [1, 2])
def test_a_kill_opens_the_report(version):
    cgroup = Imitation(version)
    with running("workers", 1, 16, ready=2, **cgroup.env) as job:
        cgroup.hold(90, 200, 10)
        job.wait_for_pss()
        parent = wait_for(lambda seen: seen["cgroup"]["last"]["used_bytes"] == 300 * MIB)[
            "first_pid"
        ]
        assert "290.0 MiB, 97% of the limit of 300.0 MiB" in memspy("top", "--once", "out").stdout
        cgroup.count_kills(8)
        os.kill(parent, signal.SIGKILL)
        job.cli.wait()
        text = flowed(job.finish())
    opening = f"the kernel killed pid {parent}, under the cgroup's limit of 300.0 MiB"
    assert f"memspy: Out of memory: {opening}" in text[:300]
    assert "90.0 MiB anonymous, 200.0 MiB shared memory, 10.0 MiB page cache" in text
    assert all(f"pid {pid} " in text[:700] for pid in job.pids)
    assert "shared with other work" not in text
    whole = report()
    assert pick(whole["job"], "limit_bytes", "oom_kills") == (300 * MIB, 1)
    assert [each["ending"]["oom_killed"] for each in whole["processes"][:1]] == [True]
    assert {"oom_killed", "shared_memory"} <= set(advice(whole["processes"][0]))

    events = json.loads(memspy("export", "-f", "trace", "out").stdout)["traceEvents"]

    def highest(name):
        return max(event["args"]["bytes"] for event in events if event["name"] == name)

    assert (highest("cgroup limit"), highest("cgroup, less page cache")) == (300 * MIB, 290 * MIB)
    assert highest("job PSS") == pytest.approx(whole["job"]["peak_pss_bytes"], rel=0.05)


def test_a_sigkill_without_a_counted_kill_is_someone_elses():
    with running("touches_later", ready=1, **Imitation(2).env) as job:
        os.kill(job.pids[0], signal.SIGKILL)
        assert "not by the kernel" in job.finish()
    assert pick(report()["processes"][0]["ending"], "signal", "oom_killed") == (9, False)


def test_a_shared_cgroup_is_called_so_and_its_kills_are_not_the_jobs():
    with running("touches_later", ready=1, folder="other") as other:
        cgroup = Imitation(2, others=other.pids[0])
        with running("touches_later", ready=1, **cgroup.env) as job:
            cgroup.count_kills(8)
            wait_for(lambda seen: seen["oom_kills"] == 1)
            text = flowed(job.finish())
    assert "shared with other work, which its figures include: 1 other process" in text
    assert advice(report()["job"]) == {}


def test_without_a_cgroup():
    Path("cgroup").write_text("1:cpu:/\n")
    env = {"LD_PRELOAD": build_library(PROGRAMS / "other_proc.c"), "OTHER_PROC": Path.cwd()}
    with running("workers", 1, 16, ready=2, **env) as job:
        job.wait_for_pss()
        assert "No memory cgroup was found" in job.finish()
    assert pick(report()["job"], "limit_bytes", "oom_kills", "cgroup") == (None, None, None)


def own_memory_cgroup():
    """Returns its folder, and the file that limits a cgroup below it."""
    entries = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    if "memory" in entries:
        return Path(f"/sys/fs/cgroup/memory{entries['memory']}"), "memory.limit_in_bytes"
    return Path(f"/sys/fs/cgroup{entries.get('', '/')}"), "memory.max"


@pytest.fixture
def limited():
    """Yields the words that start a command in a new cgroup of 128 MiB, below our own."""
    parent, limit = own_memory_cgroup()
    folder = parent / f"memspy-test-{uuid.uuid4().hex}"
    try:
        folder.mkdir()
    except OSError as error:
        pytest.skip(f"no cgroup can be made here: {error}")
    try:
        if not (folder / limit).exists():
            pytest.skip("the memory controller is not delegated to new cgroups here")
        (folder / limit).write_text(str(128 * MIB))
        for name in ("memory.swappiness", "memory.swap.max"):
            if (folder / name).exists():
                (folder / name).write_text("0")
        yield ["sh", "-c", f'echo $$ >{folder}/cgroup.procs && exec "$@"', "sh"]
    finally:
        for _ in range(600):
            if not (folder / "cgroup.procs").read_text():
                break
            time.sleep(0.1)
        folder.rmdir()


@pytest.mark.parametrize("inside", [False, True])
def test_a_real_kill_leads_to_the_file_in_shared_memory(limited, shared_file, inside):
    watch = [CLI, "run", "-o", "out", "--"]
    command = [*limited, *watch] if inside else [*watch, *limited]
    text = flowed(run([*command, program(), "spills", shared_file], status=-9).stderr)
    assert "for lack of memory" in text[:300]
    whole = report()
    job, (main,) = whole["job"], [each for each in whole["processes"] if each["main"]]
    assert job["limit_bytes"] == 128 * MIB
    assert job["oom_kills"] >= 1
    assert pick(main["ending"], "signal", "oom_killed") == (9, True)
    held = job["cgroup"]["at_kill"]
    assert held["anonymous_bytes"] == pytest.approx(48 * MIB, abs=8 * MIB)
    assert held["shared_memory_bytes"] == pytest.approx(shared_file.stat().st_size, abs=8 * MIB)
    assert f"The largest file is {shared_file}" in advice(main)["shared_memory"]
