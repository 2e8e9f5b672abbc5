"""--since, for report and top. Each step of the scenario two_causes keeps 3 and 1 MiB."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import CLI, build, memspy, records, run_watched

SOURCE = Path(__file__).parents[1] / "leaks/programs/leaks.c"
PART, HELD_IN_THREADS = 123, 4  # a type of record, and its first member
SERVER = """\
import sys, memspy
model, kept = bytes(64 << 20), []
for step in range(40):
    kept.append(bytes(1 << 20))
    memspy.step()
print("serving", flush=True)
sys.stdin.read()
"""


def label(name):
    return f"leaks.c:{SOURCE.read_text().partition(f'LEAK {name}')[0].count(chr(10)) + 1}"


def since(scenario, moment, status=0):
    if not Path("out").exists():
        run_watched([build(SOURCE), scenario], MEMSPY_CAPTURE="out", MEMSPY_REPORT="off")
    result = memspy("report", "--since", moment, "out", status=status)
    return " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize("moment", ["step:20", "Step 20", "step=20"])
def test_each_line_has_what_it_gained_since_a_step(moment):
    rows = f"{label('larger')} heap +30.0 MiB {label('smaller')} heap +10.0 MiB"
    assert since("two_causes", moment).endswith(rows)


def test_a_step_between_two_looks():
    assert since("late_start", "step:500").endswith(f"{label('late')} heap +20.0 MiB")


def test_threads_are_counted():
    assert f"{label('thread')} stacks +60 threads" in since("waiting_threads", "step:40")


def test_an_absurd_count_of_threads_is_capped_and_does_not_wrap():
    since("waiting_threads", "step:40")
    (path,) = Path("out").iterdir()
    capture = bytearray(path.read_bytes())
    part = next(
        each for each in records(capture) if each.kind == PART and each.body[0] == HELD_IN_THREADS
    )
    levels = memoryview(capture)[part.offset + 24 : part.offset + part.size].cast("q")
    most = max(levels)
    for slot, threads in enumerate(levels):
        levels[slot] = 1 << 43 if threads == most else threads
    path.write_bytes(capture)
    assert f"+{(1 << 23) - (most - 60):,} threads" in since("waiting_threads", "step:40")


def test_a_warm_up_before_the_moment_is_left_out():
    assert "Nothing was seen to grow since step 80." in since("cache_fills", "step:80")


def test_times_as_people_type_them():
    for moment in ("0", "0s", "0 ms"):
        assert f"{label('larger')} heap +90.0 MiB" in since("two_causes", moment)
    for moment in ("90m", "1.5 Hours", "1h30m", "1h 30min", "5400"):
        assert "It has not reached 5400.0 s." in since("two_causes", moment)
    for moment in ("soon", "-5s", "1,5m", "1h30", "10 weeks", ""):
        assert "--since takes a time" in since("two_causes", moment, status=2)


def test_a_saved_report_says_that_it_has_no_history():
    since("two_causes", "0")
    memspy("report", "-o", "saved.json", "out")
    assert "needs its capture" in memspy("report", "--since", "1s", "saved.json").stdout


def test_a_live_process():
    Path("server.py").write_text(SERVER)
    command = [CLI, "run", "-q", "-o", "out", "--", sys.executable, "server.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline() == b"serving\n"
        report = memspy("report", "--since", "step:10", "out").stdout
        top = memspy("top", "--once", "-d", "0.05", "--since", "step:10", "out").stdout
    assert " ".join(report.split()).count("server.py:4 heap +30.0 MiB") == 1
    assert "server.py:4 +30.0 MiB heap" in " ".join(top.split())
    assert "server.py:2" not in report + top
