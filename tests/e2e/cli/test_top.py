"""memspy top, in a real terminal."""

import contextlib
import re
import shutil
import sys
import time
from pathlib import Path

import pytest
from viewers import HOSTILE, SHOWN, installed, program, record, record_ranks

from harness import CLI, LIBRARY, memspy, run, started
from harness.commands import HANG_SECONDS


class Terminal:
    def __init__(self):
        self.command = [installed("tmux", "tmux"), "-u", "-f", "/dev/null", "-S", "tmux.socket"]

    def tmux(self, *arguments, status=0):
        return run([*self.command, *arguments], status=status, LC_ALL="C.UTF-8").stdout

    def top(self, target):
        script = '"$0" top -d 50ms "$1"; echo "status $?"; read -r _'
        self.tmux("new-session", "-d", "-x", 110, "-y", 30, "sh", "-c", script, CLI, target)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        """Waits until the screen matches, and returns it."""
        deadline = time.monotonic() + HANG_SECONDS
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.M):
            assert time.monotonic() < deadline, f"no {pattern} in\n{screen}"
            time.sleep(0.02)
        return screen


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    terminal.tmux("kill-server", status=None)


@contextlib.contextmanager
def obedient(**env):
    with started([program(), "obeys"], **env) as process:
        assert process.stdout.readline() == "ok\n"
        yield process


def watched():
    return obedient(LD_PRELOAD=LIBRARY, MEMSPY_CAPTURE="out")


def tell(process, line):
    print(line, file=process.stdin, flush=True)
    assert process.stdout.readline() == "ok\n"


def test_it_follows_a_pid_through_exec_to_its_death(terminal):
    with watched() as process:
        tell(process, "3 first")
        terminal.top(process.pid)
        terminal.shows(rf"\(pid {process.pid}\), running(?s:.*)first +3.0 MiB")
        tell(process, "5 second")
        terminal.shows(r"> heap.* 8.0 MiB +0 B(?s:.*)second +5.0 MiB.*\n +first")
        tell(process, "exec")
        tell(process, "1 reborn")
        terminal.shows(r"reborn +1.0 MiB")
    terminal.shows(r"\), died")
    shutil.rmtree("out")
    assert "reborn" in terminal.shows("its last figures")
    terminal.press("q")
    assert "reborn" not in terminal.shows("^status 0")


def test_it_waits_for_a_capture_and_shows_rates(terminal):
    Path("out").mkdir()
    terminal.top("out")
    terminal.shows("Waiting for a capture")
    with watched() as process:
        tell(process, "1 still")
        terminal.shows(r"still +1.0 MiB +0 B")
        terminal.press("Space")
        terminal.shows("^Paused")
        tell(process, "9 rising")
        terminal.press("Space", "Space")  # one reading, with the rise in it
        terminal.shows(r"rising +9.0 MiB +\+[\d.]+ .iB(?s:.*)still +1.0 MiB +0 B")


def test_keys_choose_the_process_the_space_the_order_and_the_rows(terminal):
    terminal.top(record_ranks(3, 9))
    terminal.shows(r"> rank 0.* 10.0 MiB\n  rank 1.* 16.0 MiB$")
    terminal.press("n", "s", "s")
    terminal.shows(r"> rank 1(?s:.*)\*at peak.*\n  forward > conv1 +0 B +- +9.0 MiB")
    terminal.press("/", "CONV2", "Enter")
    terminal.shows(r"Ops 1-1 of 1 .*\n  forward > conv2")
    terminal.press("Escape")
    terminal.shows("Ops 1-5 of 5")
    terminal.press("BTab")
    terminal.shows(r"> pool:kv(?s:.*)cache +4.0 KiB")


def test_it_scrolls_and_fits_any_size(terminal):
    terminal.top(record("many", 5000))
    terminal.shows("Space 1 of")
    terminal.press("BTab", "End")
    terminal.shows(r"Ops \d+-5000 of 5,000")
    terminal.tmux("resize-window", "-x", 3, "-y", 2)
    terminal.press("Home")
    terminal.tmux("resize-window", "-x", 44, "-y", 14)
    terminal.shows(r"\*live\n  layer49 > op4999 +4.9 KiB$")


def test_names_stay_text(terminal):
    terminal.top(record("names", *HOSTILE, MEMSPY_DISABLE="resident"))
    terminal.shows("Ops 1-10 of 10")
    terminal.tmux("resize-window", "-x", 140, "-y", 40)
    for name in SHOWN:  # a screen may be read while it is being drawn
        terminal.shows(f"^  {re.escape(name)} ")
    assert terminal.tmux("display-message", "-p", "#{pane_title}") != "title\n"


def test_the_process_does_not_notice():
    def signs_of_life():
        (capture,) = Path("out").glob("*.memspy")
        status = Path(f"/proc/{process.pid}/status").read_text()
        return capture.read_bytes(), re.findall(r".*(?:ctxt_switches|Pnd|Tracer).*", status)

    with watched() as process:
        tell(process, "3 first")
        while "sleeping" not in Path(f"/proc/{process.pid}/status").read_text():
            time.sleep(0.01)
        before = signs_of_life()
        assert re.search(r"first +3.0 MiB +0 B", memspy("top", "-d", "0.05", process.pid).stdout)
        assert signs_of_life() == before


def test_an_earlier_run_is_left_out():
    record("model", 3)
    record("names", "later")
    screen = memspy("top", "--once", "out").stdout
    assert "later" in screen
    assert "model" not in screen


def test_a_process_without_a_capture_gets_advice():
    with obedient() as process:
        assert "memspy run -o DIR" in memspy("top", process.pid, status=2).stderr
    assert "no process" in memspy("top", process.pid, status=2).stderr
    with obedient(LD_PRELOAD=LIBRARY) as process:
        assert "MEMSPY_CAPTURE=DIR" in memspy("top", process.pid, status=2).stderr
    with watched() as process:
        shutil.rmtree("out")
        assert "deleted" in memspy("top", process.pid, status=2).stderr


@pytest.mark.parametrize("arguments", ["missing", "empty", "junk", "empty -d 1,5", "9" * 30])
def test_a_bad_request_gets_one_line(arguments):
    Path("empty").mkdir()
    Path("junk").write_text("junk")
    (line,) = memspy("top", *arguments.split(), status=2).stderr.splitlines()
    assert arguments.split()[-1] in line


def test_an_ops_start_up_row_is_told_from_its_later_one():
    script = """if True:
        import memspy
        kept = []
        for is_starting, mib in (True, 5), (False, 3):
            memspy.startup(is_starting)
            with memspy.op("load"):
                kept.append(bytes(mib << 20))
        import os; os._exit(0)"""
    memspy("run", "-o", "out", "--", sys.executable, "-c", script)
    screen = memspy("top", "--once", "out").stdout
    assert re.search(r"^  load \[start-up\] +5.0 MiB.*\n  load +3.0 MiB", screen, re.M)
