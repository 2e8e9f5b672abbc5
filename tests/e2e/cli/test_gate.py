"""Runs of which a part went unrecorded: memspy check must not pass them, nor lose their report."""

import json
import re
import shutil
import sys
import time
from pathlib import Path

import pytest
from scripted import flowed, record

from harness import CLI, LIBRARY, MIB, build, captured, memspy, run, run_watched, started


def saved_with(change):
    """Saves the run in `out` as JSON, after `change` has edited its process."""
    report = json.loads(memspy("report", "--json", "out").stdout)
    change(report["processes"][0])
    Path("saved.json").write_text(json.dumps(report))
    return "saved.json"


@pytest.fixture
def overflowed():
    record("out", "+model=1000", "ops=60000", f"+model/attention={64 * MIB}")
    return "out"


def test_ops_that_overflowed_spoil_only_a_budget_on_an_op(overflowed):
    on_op = ("check", "--op", "model", "--max-peak", "1M")
    assert "limit of 100,000" in memspy(*on_op, overflowed, status=2).stdout
    memspy("check", "--max-peak", "1G", overflowed)


def test_a_loss_is_found_by_its_id_or_in_an_old_report_by_its_words():
    record("out", "+" + "/".join("a" * 130) + "=1000")
    assert captured("out")[0]["warning_ids"] == ["tags_too_deep"]
    budget = ("check", "--op", "a", "--max-peak", "1G")
    memspy(*budget, saved_with(lambda process: process.update(warnings=["Reworded."])), status=2)
    memspy(*budget, saved_with(lambda process: process.pop("warning_ids")), status=2)
    memspy(*budget, saved_with(lambda process: process.update(warning_ids=["name_cut"])))


def test_the_fallback_report_survives_a_program_that_closes_stderr_at_exit():
    Path("file").touch()
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=20M", "count=1", "status=none"]
    result = run_watched(command, MEMSPY_CAPTURE="file/out", MEMSPY_REPORT="fallback")
    assert "20.0 MiB" in result.stderr


@pytest.mark.parametrize(
    ("name", "flag"), [("r.json", "--json"), ("r.JSON", "--json"), ("r.html", "--html")]
)
def test_the_extension_chooses_the_form_of_a_report(name, flag):
    record("out", "+a=100")
    memspy("report", "-o", name, "out")
    assert Path(name).read_text() == memspy("report", flag, "out").stdout


def test_a_flag_overrules_the_extension():
    record("out", "+a=100")
    memspy("report", "--json", "-o", "r.html", "out")
    assert json.loads(Path("r.html").read_text())["format"] == 1


def python_run(code, *options):
    return memspy("run", *(options or ("-o", "out")), "--", sys.executable, "-S", "-c", code)


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(['true'], env={'PATH': '/missing:/bin'})",
        "subprocess.run(['/bin/true'], env={}, preexec_fn=list)",
        "subprocess.run(['/bin/true'], env={'LD_PRELOAD': os.environ['LD_PRELOAD']})",
        "os.waitpid(os.posix_spawn('/bin/true', ['true'], {}), 0)",
        "os.environ.clear(); os.system('true')",
    ],
)
def test_a_child_with_its_own_environment_is_a_doubt(start):
    python_run(f"import os, subprocess; {start}")
    assert "not watched: 1." in flowed(memspy("check", "--max-peak", "1G", "out", status=2).stdout)
    memspy("check", "--max-peak", "1G", "--pid", captured("out")[0]["pid"], "out")


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(['/bin/true'], env={**os.environ, 'A': 'b'})",
        "with contextlib.suppress(OSError): subprocess.run(['/missing'], env={})",
        "ctypes.util.find_library('c')",
    ],
)
def test_other_children_are_no_doubt(start):
    python_run(f"import contextlib, ctypes.util, os, subprocess\n{start}")
    memspy("check", "--max-peak", "1G", "out")


def test_a_moved_folder_keeps_its_report():
    result = python_run("import os; x = b'x' * (50 << 20); os.rename('a', 'b')", "-o", "a")
    assert re.search(r"peak\D+5\d\.\d MiB", result.stderr)


@pytest.mark.parametrize("prefix", ["prefix", "pre fix"])
def test_a_job_that_outlives_the_run_is_undisturbed_and_leaves_no_folder(prefix):
    for folder in prefix, "tmp":
        Path(folder).mkdir()
    for file in CLI, LIBRARY:
        shutil.copy(file, prefix)
    job = "exec 3<&0; (read -r line <&3; /bin/echo done) 2>&1 &"
    folders = {"TMPDIR": Path("tmp").absolute(), "XDG_CACHE_HOME": Path("cache").absolute()}
    with started([f"{prefix}/memspy", "run", "sh", "-c", job], **folders) as process:
        assert process.wait() == 0
        assert process.communicate("go\n")[0] == "done\n"
    assert not list(Path("tmp").iterdir())


# The limit on a file's size stands in for a full disk: an empty file fits, and a capture does not.
NO_ROOM = "ulimit -f 8; dd if=/dev/zero of=/dev/null bs=20M count=1 status=none"


def test_a_child_that_could_not_write_its_capture_is_a_doubt():
    memspy("run", "-o", "out", "--", "sh", "-c", f"({NO_ROOM}); true")
    memspy("report", "-o", "saved.json", "out")
    for source in "out", "saved.json":
        verdict = memspy("check", "--max-peak", "10M", source, status=2).stdout
        assert "could not write a capture" in flowed(verdict)
    record("out", "+a=100")
    memspy("check", "--max-peak", "10M", "out")


def test_an_earlier_run_does_not_pass_for_one_that_left_no_capture():
    record("out", "+a=100")
    watched = f"ulimit -f 8; LD_PRELOAD={LIBRARY} MEMSPY_CAPTURE=out /bin/true"
    run(["sh", "-c", watched])
    assert "a later run" in memspy("check", "--max-peak", "10M", "out", status=2).stderr


WORKER = """
import multiprocessing, os, signal, sys

def work(done):
    held = bytes(20 << 20)
    done.set()
    signal.pause()

if __name__ == "__main__":
    context = multiprocessing.get_context("fork")
    done = context.Event()
    worker = context.Process(target=work, args=[done])
    worker.start()
    done.wait()
    os.kill(worker.pid, signal.Signals[sys.argv[1]])
    worker.join()
    sys.exit(int(sys.argv[2]))
"""


@pytest.mark.parametrize(
    ("sent", "exit_code", "verdict"), [("SIGTERM", 0, 0), ("SIGTERM", 1, 2), ("SIGKILL", 0, 2)]
)
def test_a_worker_may_be_dismissed_but_not_killed(sent, exit_code, verdict):
    Path("job.py").write_text(WORKER)
    memspy("run", "-o", "out", sys.executable, "job.py", sent, exit_code, status=exit_code)
    memspy("report", "-o", "saved.json", "out")
    for source in "out", "saved.json":
        memspy("check", "--max-peak", "1G", source, status=verdict)
    memspy("check", "--max-peak", "10M", "out", status=1)


def test_a_program_that_was_cut_short_is_no_dismissed_worker():
    work = "import os; x = bytes(20 << 20); os.kill(os.getpid(), 15)"
    memspy("run", "-o", "out", "sh", "-c", f"{sys.executable} -S -c '{work}'; true")
    assert "died" in memspy("check", "--max-peak", "1G", "out", status=2).stdout


def test_a_static_child_is_a_doubt():
    program = build(Path(__file__).parents[1] / "programs/holds.c", "-static")
    command = [CLI, "run", "-o", "out", "sh", "-c", f"{program}; true"]
    with started(command) as process:
        assert process.stdout.readline() == "ready\n"
        deadline = time.monotonic() + 60
        while "its RSS" not in flowed(memspy("check", "--max-peak", "1G", "out", status=2).stdout):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        process.communicate("")
    assert "was not watched" in flowed(memspy("check", "--max-peak", "1G", "out", status=2).stdout)
    memspy("check", "--max-peak", "1G", "--main", "out")
