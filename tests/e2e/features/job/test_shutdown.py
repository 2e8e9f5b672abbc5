"""A program that shuts down on SIGTERM has ended. One that the signal cuts off has not."""

import json
import platform
import signal
import sys
from pathlib import Path

import pytest
from jobs import PROGRAMS, report

from harness import CLI, LIBRARY, build, memspy, pick, run_watched, started

WATCH = [CLI, "run", "-o", "out", "--"]
# The steps that uvicorn takes, with a pool whose worker the shutdown dismisses.
SERVER = """
import multiprocessing, signal, time
def work(started):
    held = bytes(20 << 20)
    started.set()
    signal.pause()
context = multiprocessing.get_context("fork")
started = context.Event()
worker = context.Process(target=work, args=[started])
worker.start()
started.wait()
caught = []
before = signal.signal(signal.SIGTERM, lambda number, frame: caught.append(number))
print("ready", flush=True)
while not caught:
    time.sleep(0.01)
worker.terminate()
worker.join()
signal.signal(signal.SIGTERM, before)
signal.raise_signal(*caught)
"""


def server():
    return build(PROGRAMS / "server.c")


def terminate(command, **env):
    """Returns its stderr."""
    with started(command, **env) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        said = process.communicate()[1]
    assert process.returncode == -signal.SIGTERM
    return said


@pytest.mark.parametrize("way", ["by_raise", "by_kill", "by_pthread_kill", "after_sigwait"])
def test_a_shutdown_can_pass_the_gate(way):
    said = terminate([*WATCH, server(), way])
    assert "shut down on SIGTERM after" in " ".join(said.split())
    assert "killed" not in said
    (process,) = report()["processes"]
    assert pick(process, "state", "peak_rss_is_final") == ("exited", True)
    assert pick(process["ending"], "exit_code", "signal", "shut_down") == (None, 15, True)
    memspy("report", "-o", "saved.json", "out")
    for source in "out", "saved.json":
        memspy("check", "--max-held", "21M", "--max-rss", "100M", source)
        memspy("check", "--max-held", "19M", source, status=1)


@pytest.mark.parametrize("way", ["uncaught", "in_handler", "in_open_handler", "during_shutdown"])
def test_a_program_that_is_cut_off_cannot(way):
    assert "was killed by signal 15" in terminate([*WATCH, server(), way])
    process = report()["processes"][0]
    assert (process["state"], process["ending"]["shut_down"]) == ("died", False)
    assert "Cannot tell" in memspy("check", "--max-peak", "1G", "out", status=2).stdout


def test_a_python_server_and_its_dismissed_worker_pass():
    assert terminate([CLI, "run", "-q", "-o", "out", "--", sys.executable, "-c", SERVER]) == ""
    assert [each["state"] for each in report()["processes"]] == ["exited", "died"]
    memspy("check", "--max-peak", "1G", "out")


def test_without_memspy_run_a_shutdown_writes_the_exit_report():
    terminate([server(), "by_raise"], LD_PRELOAD=LIBRARY, MEMSPY_REPORT="exit.json")
    assert json.loads(Path("exit.json").read_text())["processes"][0]["ending"]["shut_down"]
    memspy("check", "--max-peak", "21M", "exit.json")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names that port's symbol version")
def test_an_old_program_keeps_its_own_pthread_kill():
    assert "exited after" in " ".join(run_watched([server(), "polls_a_thread"]).stderr.split())
