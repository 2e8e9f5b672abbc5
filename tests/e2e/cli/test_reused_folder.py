"""No command takes an earlier run for a later one that left no capture in the same folder."""

import signal
from pathlib import Path

import pytest
from scripted import record

from harness import build, memspy

PROGRAMS = Path(__file__).parents[1] / "programs"


def run_static():
    memspy("run", "-o", "out", build(PROGRAMS / "holds.c", "-static"))


def run_missing():
    memspy("run", "-o", "out", "./no-such-program", status=127)


def run_killed_at_once():
    Path("early.c").write_text(
        "#include <signal.h>\n"
        "static void end(void) { raise(SIGKILL); }\n"
        '__attribute__((section(".preinit_array"), used)) static void (*first)(void) = end;\n'
        "int main(void) {}\n"
    )
    memspy("run", "-o", "out", build(Path("early.c").absolute()), status=-signal.SIGKILL)


def run_on_full_disk():
    run_static()
    max(Path("out").glob(".*.job"), key=lambda file: file.name.split("-")[-1]).write_bytes(b"")


@pytest.mark.parametrize("fail", [run_static, run_missing, run_killed_at_once, run_on_full_disk])
def test_a_run_without_a_capture_hides_the_one_before(fail):
    record("out", "+a=100")
    record("good", "+a=100")
    fail()
    for command in (
        ["check", "--max-peak", "1G", "out"],
        ["check", "--baseline", "out", "good"],
        ["report", "out"],
        ["diff", "good", "out"],
        ["export", "-f", "folded", "out"],
        ["fit", "--at", "4", "1=out", "2=good"],
    ):
        result = memspy(*command, status=2)
        assert (result.stdout, "no captures of its latest run" in result.stderr) == ("", True)
    memspy("check", "--max-peak", "1G", "--run", "all", "out", status=2)
    memspy("check", "--max-peak", "1G", "--run", "1", "out")
    record("out", "+a=100")
    memspy("check", "--max-peak", "1G", "out")


def test_a_run_that_clears_its_environment_does_not_pass():
    record("out", "+a=100")
    memspy("run", "-o", "out", "env", "-i", "/bin/true")
    assert "not watched" in memspy("check", "--max-peak", "1G", "out", status=2).stdout
    assert "env -i /bin/true" in memspy("report", "out").stdout
