"""The job's total, its table, and what is read of a live process."""

import json
import os
import re
import shutil
import struct
import sys
from pathlib import Path

import pytest
from jobs import PROGRAMS, advice, kernel_bytes, program, report, running, wait_for
from scripted import flowed, table

from harness import CLI, MIB, ROOT, memspy, run, run_watched, started


def metric(name, pid, folder="out"):
    text = memspy("export", "-f", "prometheus", folder).stdout
    return int(re.search(rf'^memspy_{name}{{.*pid="{pid}"}} (\d+)$', text, re.M)[1])


def test_shared_pages_count_once():
    with running("workers", 3, 16, ready=4) as job:
        pss = job.wait_for_pss()
        text = job.finish()
    assert 0 < pss - (48 + 3 * 16) * MIB < 3 * MIB  # code and stacks
    whole = report()
    assert whole["job"]["peak_pss_bytes"] == pytest.approx(pss, rel=0.05)
    parts = [member["pss_at_peak_bytes"] or 0 for member in whole["job"]["members"]]
    assert sum(parts) == whole["job"]["peak_pss_bytes"]
    assert [process["main"] for process in whole["processes"]] == [True, False, False, False]
    assert whole["job"]["advice"] == []

    assert text.startswith("memspy: The job's PSS peaked at")
    rows = table(text, "Process")
    assert sorted(int(row[1]) for row in rows) == job.pids
    assert [row[2:4] for row in rows] == [["exit 0", "48.0 MiB"], *[["exit 0", "16.0 MiB"]] * 3]
    assert text.count("heap peaked") == 2  # the main process, and one worker for the three
    assert "it added at most 16.0 MiB" in flowed(text)
    assert memspy("report", "--all", "out").stdout.count("heap peaked") == 4


def test_like_workers_share_a_line():
    with running("workers", 12, 1, ready=13) as job:
        text = job.finish()
    assert [row[0].split(" of ")[0] for row in table(text, "Process")[1:2]] == ["12 x fork"]
    assert text.count("heap peaked") == 1
    assert len(table(memspy("report", "--top", "all", "out").stdout, "Process")) == 13


def test_a_daemon_is_part_of_the_job():
    with running("daemon", ready=2) as job:
        assert job.wait_for_pss() > 48 * MIB


def test_a_program_that_cannot_be_watched_has_its_line():
    command = ["holds", 20, shutil.which("env"), "-i", program(), "touches_later"]
    with running(*command, ready=1) as job:
        wait_for(lambda seen: seen["pss_bytes"] > 84 * MIB)
        row = table(job.finish(), "Process")[1]
    assert (row[0], int(row[1])) == ("job touches_later (not watched)", *job.pids)


def test_copy_on_write_is_named_with_its_bytes_and_its_line():
    with running("copies", ready=3) as job:
        pss = job.wait_for_pss()
        wait_for(lambda seen: all(each["copied_bytes"] > 45 * MIB for each in seen["members"][1:]))
        text = flowed(job.finish())
    assert 0 < pss - 3 * 48 * MIB < 3 * MIB
    whole = report()
    copied = [member["copied_bytes"] for member in whole["job"]["members"][1:]]
    assert copied == pytest.approx([48 * MIB] * 2, rel=0.1)
    lines = (PROGRAMS / "job.c").read_text().splitlines()
    line = next(number for number, at in enumerate(lines, 1) if "pages that are copied" in at)
    sentence = advice(whole["processes"][0])["copy_on_write"]
    assert "2 forked workers" in sentence
    assert f"job.c:{line} " in sentence
    assert text.count(sentence) == 1


READER = """
import os, sys
rows = [str(number) * 30 for number in range(400_000)]
if not os.fork():
    sum(map(len, rows))
    print(flush=True)
    sys.stdin.read()
    os._exit(0)
os.wait()
"""


def test_the_remedy_for_copies_is_the_engines():
    with started([CLI, "run", "-o", "out", "--", sys.executable, "-c", READER]) as cli:
        cli.stdout.readline()
        seen = wait_for(lambda seen: "copy_on_write" in advice(seen))
    assert "Python writes a reference count" in advice(seen)["copy_on_write"]


def test_pages_that_the_parent_frees_were_not_copied():
    with running("parent_lets_go", ready=2) as job:
        wait_for(
            lambda seen: (
                seen["members"][-1]["forked"] and seen["members"][-1]["private_bytes"] > 47 * MIB
            )
        )
        job.finish()
    assert report()["job"]["advice"] == []


def test_a_file_in_shared_memory_is_named(shared_file):
    with running("holds_shared_file", shared_file, ready=1) as job:
        wait_for(lambda seen: seen["open_shared_bytes"] == 64 * MIB)
        text = flowed(job.finish())
    assert f"{shared_file}, with 64.0 MiB, which pid {job.pids[0]} had open" in text


def test_a_live_process_is_read_now():
    with running("touches_later", ready=1) as job:
        (pid,) = job.pids
        rss = kernel_bytes(pid, "VmRSS", "status")
        for file in Path("out").glob(".*.job"):
            file.unlink()  # it must come from /proc itself
        assert metric("resident_bytes", pid) == pytest.approx(rss, rel=0.01)
        assert metric("resident_age_seconds", pid) == 0
        assert re.search(r"RSS 6\d\.\d MiB now", memspy("report", "out").stdout)
        assert re.search(r"Resident now +6\d\.\d MiB", memspy("top", "--once", "out").stdout)


def test_elsewhere_the_figure_has_its_age():
    with running("touches_later", ready=1) as job:
        wait_for(lambda seen: (seen["pss_bytes"] or 0) > 64 * MIB)
        saved = report()
    saved["processes"][0]["latest"]["unix_ns"] -= 3600 * 10**9
    Path("old.json").write_text(json.dumps(saved))
    assert 3600 <= metric("resident_age_seconds", job.pids[0], "old.json") < 4200
    assert re.search(r"RSS 6\d\.\d MiB, as read .* ago", memspy("report", "old.json").stdout)


def test_five_thousand_short_children():
    with running("short_children", 5000, ready=1) as job:
        pss = job.wait_for_pss()
        text = job.finish()
        assert job.cli.returncode == 0
    seen = report()["job"]
    assert seen["peak_pss_bytes"] == pytest.approx(pss, rel=0.1)
    assert len(text.splitlines()) < 80
    # Processor time, which a busy machine does not stretch. The monitor starts with 10 ms.
    assert seen["monitor_cpu_ns"] < seen["read_ns"] / 100 + 20e6


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can hide /proc")
def test_without_proc_the_figures_are_null():
    hide = ["unshare", "--mount", "--propagation", "private", "sh", "-c"]
    if run([*hide, "true"], status=None).status:
        pytest.skip("mount namespaces are not allowed here")
    command = [CLI, "run", "-o", "out", "--", program(), "endings"]
    assert (
        "heap peaked"
        in run([*hide, 'mount -t tmpfs none /proc && exec "$@"', "sh", *command]).stderr
    )
    whole = report()
    assert [whole["job"][key] for key in ("peak_pss_bytes", "limit_bytes", "oom_kills")] == [
        None
    ] * 3
    assert whole["processes"][0]["ending"]["exit_code"] == 0


def test_a_released_capture_has_no_job():
    whole = report(next((ROOT / "tests/fixtures").glob("*.memspy")))
    (process,) = whole["processes"]
    assert (whole["job"], process["ending"], process["main"]) == (None, None, True)


def test_each_run_in_a_folder_has_its_own_job_and_json_keeps_it():
    for own in (16, 1):
        with running("workers", 1, own, ready=2) as job:
            job.wait_for_pss()
            job.finish()
    first = json.loads(memspy("report", "--json", "--run", "1", "out").stdout)["job"]
    assert first["peak_pss_bytes"] - report()["job"]["peak_pss_bytes"] == pytest.approx(
        15 * MIB, rel=0.2
    )
    memspy("report", "--json", "-o", "saved.json", "out")
    assert report("saved.json") == report()
    assert memspy("report", "saved.json").stdout == memspy("report", "out").stdout


def test_the_job_file_is_hidden_and_private():
    memspy("run", "-o", "out", "--", program(), "holds", 1)
    (file,) = (path for path in Path("out").iterdir() if path.suffix != ".memspy")
    assert (file.name[0], file.stat().st_mode & 0o777) == (".", 0o600)


def test_a_damaged_job_file_spoils_nothing_else():
    memspy("run", "-o", "out", "--", program(), "endings")
    (file,) = Path("out").glob(".*.job")
    whole = file.read_bytes()
    file.write_bytes(whole[:100])
    result = memspy("report", "out")
    assert "it is truncated" in result.stderr
    assert "heap peaked" in result.stdout
    for at in [*range(8, 400, 32), *range(len(whole) - 320, len(whole) - 200, 8)]:
        file.write_bytes(whole[:at] + struct.pack("q", 2**63 - 1) + whole[at + 8 :])
        memspy("report", "out")


def test_without_memspy_run_there_is_no_total():
    run_watched([program(), "endings"], MEMSPY_CAPTURE="out")
    assert report()["job"] is None
    assert "8 processes. They have no total" in memspy("report", "out").stdout
