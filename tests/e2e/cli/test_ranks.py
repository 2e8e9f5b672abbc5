"""Jobs of many ranks, and folders of many runs."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from scripted import flowed, record, script, table

from harness import CLI, MIB, captured, memspy

RANK_AT, START_AT, ORIGIN_AT, BOOT_AT, HOST_AT = 40, 64, 112, 384, 424


def patch(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def job(folder, *extras, **env):
    for rank, extra in enumerate(extras):
        record(folder, f"+weights={8 * MIB}", f"+cache={extra * MIB}", RANK=rank, **env)


def rank_lines(text):
    return table(text, "Peak of each rank")


@pytest.mark.parametrize("name", ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_each_launcher_gives_ranks(name):
    for rank in (1, 0):
        record("out", "+a=1", **{name: rank})
    assert [process["rank"] for process in captured("out")] == [1, 0]


def test_it_opens_with_the_ranks_the_outlier_and_its_op():
    job("out", 1, 1, 5, 1, 1)
    text = memspy("report", "out").stdout
    assert text.startswith("memspy: 5 ranks\n")
    assert [row[-1] for row in rank_lines(text)] == [f"{n}.0 MiB" for n in (9, 9, 13, 9, 9)]
    assert "Outlier: rank 2 peaks at 13.0 MiB in heap, 4.0 MiB above" in text
    assert "difference is cache: 5.0 MiB at the peak, against 1.0 MiB" in text
    assert "49.0 MiB" not in text
    assert text.count("heap peaked") == 1
    assert memspy("report", "--all", "out").stdout.count("heap peaked") == 5
    assert "rank 4)" in memspy("report", "--rank", "4", "out").stdout


def test_each_rank_has_a_device_of_its_own():
    for rank, size in enumerate([1, 1, 3]):
        record("out", f"@gpu{rank}/conv={size * MIB}", RANK=rank)
    saved = memspy("report", "--json", "out").stdout.replace("pool:gpu", "cuda:")
    saved = saved.replace('"kind": "pool"', '"kind": "device"')
    text = memspy("report", "-", stdin=saved).stdout
    assert [row[3] for row in rank_lines(text)] == ["1.0 MiB", "1.0 MiB", "3.0 MiB"]
    assert text.count("Outlier") == 1
    assert "rank 2 peaks at 3.0 MiB in cuda:2" in text


def test_equal_ranks_have_no_outlier():
    job("out", 1, 1)
    assert "No rank stands out" in memspy("report", "out").stdout


def test_run_opens_with_the_ranks_too():
    launch = f"RANK=0 {script()} +a=1; RANK=1 {script()} +a={MIB}"
    assert memspy("run", "--", "sh", "-c", launch).stderr.startswith("memspy: 2 ranks\n")


def test_launchers_numbered_by_slurm_are_not_the_ranks():
    for node in (0, 1):
        workers = [f"RANK={2 * node + i} WORLD_SIZE=4 {script()} +a=100" for i in (0, 1)]
        launch = "; ".join([f"{script()} +launcher={MIB}", *workers])
        memspy("run", "-o", "out", "--", "sh", "-c", launch, SLURM_PROCID=node, SLURM_JOB_ID=7)
    assert [row[-1] for row in rank_lines(memspy("report", "out").stdout)] == ["100 B"] * 4


def test_dead_and_missing_ranks_are_named():
    record("out", "+a=1", RANK=0, WORLD_SIZE=5)
    record("out", "+a=1", "kill", RANK=2, WORLD_SIZE=5)
    text = memspy("report", "out").stdout
    assert "2 of 5 ranks" in text
    assert "Died: rank 2." in text
    assert "no capture here: 1, 3-4." in text


def test_an_earlier_run_is_left_out_and_mentioned():
    first, second = record("out", "+first=1"), record("out", "+second=1")
    result = memspy("report", "out")
    assert result.stdout == memspy("report", second).stdout
    assert "2 runs" in result.stderr
    assert memspy("report", "--run", "1", "out").stdout == memspy("report", first).stdout
    assert memspy("report", "--run", "all", "out").stdout.count("heap peaked") == 2


def test_a_smaller_job_of_the_same_name_borrows_no_earlier_rank():
    job("out", 1, 1, 1, MASTER_PORT=29500)
    job("out", 2, 2, MASTER_PORT=29500)
    assert [row[-1] for row in rank_lines(memspy("report", "out").stdout)] == ["10.0 MiB"] * 2


def test_other_jobs_and_old_ranks_stay_apart():
    record("named", "+a=1", SLURM_PROCID=0, SLURM_JOB_ID=1)
    record("named", "+a=1", SLURM_PROCID=1, SLURM_JOB_ID=2)
    old = record("aged", "+a=1", RANK=0)
    for offset in (START_AT, ORIGIN_AT):
        patch(old, offset, struct.pack("q", 10**18))
    record("aged", "+a=1", RANK=1)
    for folder in ("named", "aged"):
        assert [process["rank"] for process in captured(folder)] == [1]


def test_folders_copied_together():
    record("all/node0", "+a=1", RANK=0)
    record("all/node1", "+a=1", RANK=1)
    shutil.copytree("all/node1", "all/again")
    assert [process["rank"] for process in captured("all")] == [0, 1]
    assert memspy("report", "all/node0", "all/node1").stdout == memspy("report", "all").stdout


def test_the_exit_reports_of_ranks_make_a_job():
    Path("reports").mkdir()
    job("out", 1, 9, MEMSPY_REPORT="reports/mem.json")
    expected = rank_lines(memspy("report", "out").stdout)
    assert rank_lines(memspy("report", "reports").stdout) == expected
    assert rank_lines(memspy("report", *Path("reports").iterdir()).stdout) == expected


@pytest.mark.parametrize("offset", [HOST_AT, BOOT_AT], ids=["other name", "same name"])
def test_a_process_on_another_host_is_not_called_dead(offset):
    record("out", "+a=1", RANK=0)
    patch(record("out", "+a=1", "kill", RANK=1), offset, b"elsewhere\0")
    assert captured("out")[1]["state"] == "running"
    text = memspy("report", "out").stdout
    assert rank_lines(text)[1][2] == "unknown"
    assert "may be running" in flowed(text)
    memspy("check", "--max-peak", "1G", "out", status=2)


def test_a_damaged_capture_hides_no_other():
    job("out", 1, 1)
    Path("out/a.memspy").write_bytes(b"MEMSPY\r\n")
    os.mkfifo("out/b.memspy")
    result = memspy("report", "out", status=2)
    assert len(rank_lines(result.stdout)) == 2
    first, second = result.stderr.splitlines()
    assert "a.memspy" in first
    assert "b.memspy" in second


def test_a_crowd_of_large_captures_takes_little_memory():
    """Half a megabyte each is what a thousand of them may take."""
    data = record("one", "ops=1000", RANK=0).read_bytes()
    Path("out").mkdir()
    for rank in range(99):
        path = Path(f"out/{rank}.memspy")
        path.write_bytes(data)
        patch(path, RANK_AT, struct.pack("i", rank))
    record("out", "ops=1000", f"+extra={MIB}", RANK=99)
    reports = [["report", *view] for view in ([], ["--all"], ["--json"], ["--json", "-o", "all"])]
    for command in [*reports, ["check", "--max-peak=1G"]]:
        limited = ["sh", "-c", 'ulimit -d 51200; exec "$@" out', "sh", CLI, *command]
        subprocess.run(limited, check=True, stdout=subprocess.DEVNULL)
    text = memspy("report", "out").stdout
    assert len(rank_lines(text)) == 100
    assert "Outlier: rank 99" in text
    assert "difference is extra" in text


def test_a_page_too_large_for_a_browser_is_refused():
    deep = "/".join(["x" * 250] * 100)
    data = record("one", *(f"+{top}/{deep}=1" for top in range(20))).read_bytes()
    Path("out").mkdir()
    for number in range(12):
        Path(f"out/{number}.memspy").write_bytes(data)
    assert "at most 256 MiB" in memspy("report", "--html", "-o", "page", "out", status=2).stderr
    assert not list(Path().glob("page*"))
