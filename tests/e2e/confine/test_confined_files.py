"""A dry run leaves the user's files as they are, and the job cannot tell."""

import contextlib
import os
import re
import shutil
import signal
import sqlite3
import tempfile
import time
from pathlib import Path

import pytest
from confine.confined import PROGRAMS, PYTHON, command, dry_run, make_files, python, snapshot

from harness import build, filters, run, started
from harness.gvisor import gvisor
from harness.paths import BUILD

# What a container or an older kernel lacks. Without Landlock, the tracer alone protects the files.
LACKING = "unshare mount landlock_create_ruleset process_vm_readv process_vm_writev pidfd_getfd"
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="it takes root")


@pytest.fixture(params=["as it is", "lacking"])
def machine(request):
    return filters.denying(LACKING, "errno") if request.param == "lacking" else []


@contextlib.contextmanager
def unchanged(top="."):
    before = snapshot(top)
    yield
    assert snapshot(top) == before


def test_no_system_call_of_a_static_program_changes_a_file(machine):
    source = PROGRAMS / "raw_calls.c"
    names = set(re.findall(r'"([a-z2]+)"', source.read_text())) - {"empty", "moved"}
    make_files(".", *names)
    Path("empty").mkdir()
    for name in names:
        with contextlib.suppress(OSError):
            os.setxattr(name, "user.old", b"1")
    with unchanged():
        dry_run(build(source, "-static"), before=machine)


def test_the_job_sees_what_the_kernel_would_show_it(machine, monkeypatch, tmp_path):
    seed = 2 if machine else 1
    job = [*PYTHON, PROGRAMS / "shuffle.py", seed, 400]
    make_files("mine", "a/a/a", "a/a/b", "a/b", "a/c/d", "b/a/c", "b/b", "b/d/a", "c")
    Path("mine/d").symlink_to("b/d")
    Path("mine/b/c").mkdir()
    shutil.copytree("mine", "twin", symlinks=True)
    monkeypatch.chdir(tmp_path / "twin")
    expected = run(job).stdout
    monkeypatch.chdir(tmp_path / "mine")
    with unchanged():
        assert dry_run(*job, before=machine).stdout.splitlines() == expected.splitlines()


def test_rotated_checkpoints_stay_and_the_user_is_told():
    make_files(".", "out/step-1/model", "out/step-2/model", "log")
    job = """rm -r out/step-1; mv out/step-2 out/last; mkdir out/step-3
        head -c 2048 /dev/zero > out/step-3/model; : > log; cat out/last/model; echo; ls out"""
    with unchanged():
        result = dry_run("sh", "-ec", job)
    assert result.stdout == "the user's out/step-2/model\nlast\nstep-3\n"
    assert (
        "thrown away: what the job wrote to out/step-3/model and 1 more (2.0 KiB" in result.stderr
    )
    assert "still there: out/step-1 and 3 more" in result.stderr


def test_under_gvisor_which_stops_a_traced_call_in_another_order(monkeypatch):
    sandbox = gvisor()
    make_files("mine", "log", "old/model")
    monkeypatch.chdir("mine")
    job = "echo '!' >> log; mv old new; mkdir made; cat log new/model; rm -r new; echo; ls"
    with unchanged():
        result = dry_run("sh", "-ec", job, before=sandbox)
    assert result.stdout == "the user's log!\nthe user's old/model\nlog\nmade\n"


def test_a_database_with_a_log_beside_it():
    with contextlib.closing(sqlite3.connect("runs.db", isolation_level=None)) as database:
        database.executescript(
            "pragma journal_mode=wal; create table t(x); insert into t values(1)"
        )
        with unchanged():
            job = """import sqlite3
sqlite3.connect("runs.db", isolation_level=None).execute("insert into t values(2)")
print(sqlite3.connect("runs.db").execute("select sum(x) from t").fetchone()[0])"""
            assert python(job).stdout == "3\n"


def test_what_the_job_makes_can_be_run_and_imported():
    make_files(".", "old.py")
    os.utime(".", (7, 7))
    job = """import importlib.util, os, shutil, subprocess
assert not importlib.util.find_spec("made")
open("made.py", "w").write("print('imported', flush=True)")
import made
os.makedirs("build/deep")
shutil.copy("/bin/pwd", "build/program")
subprocess.run(["../program", "-P"], cwd="build/deep", check=True)"""
    with unchanged():
        assert python(job).stdout == f"imported\n{Path.cwd()}/build/deep\n"


def test_workers_share_memory_and_sockets_and_leave_none_behind():
    job = """import multiprocessing as mp, sys
with mp.get_context("fork").Manager() as manager:
    items, counter = manager.list(), mp.Value("i", 1)
    worker = mp.get_context("fork").Process(target=lambda: items.append(counter.value))
    worker.start(), worker.join()
    print(items[0], open(sys.argv[1] + "/data").read())
open(sys.argv[1] + "/data", "w").write("garbage")
open(sys.argv[1] + "/more", "w")"""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as shared:
        make_files(shared, "data")
        with unchanged(shared):
            assert python(job, shared).stdout == "1 the user's data\n"


def test_zeros_and_renames_take_no_room():
    Path("old").write_bytes(b"x" * 2**23)
    job = """import glob, os, shutil
with open("saved", "wb") as file:
    for _ in range(4):
        file.write(b"header" + bytes(2**23))
os.posix_fallocate(os.open("reserved", os.O_CREAT | os.O_WRONLY), 0, 2**25)
shutil.copy("saved", "best")
os.rename("old", "older")
assert open("best", "rb").read() == (b"header" + bytes(2**23)) * 4
assert os.path.getsize("reserved") == 2**25 and os.path.getsize("older") == 2**23
print(flush=True), input()"""
    with started(command(*PYTHON, "-c", job)) as process:
        assert process.stdout.readline(), process.stderr.read()
        copy = [path.lstat() for path in Path(os.environ["TMPDIR"]).glob("*/files/**/*")]
        process.communicate("\n")
    assert sum(status.st_size for status in copy) > 3 * 2**25
    assert sum(status.st_blocks for status in copy) * 512 < 2**20


@needs_root
@pytest.mark.parametrize(
    ("job", "reason"),
    [
        ("open('noise', 'wb').writelines([b'x' * 2**20] * 15)", "left less than 8.0 MiB free"),
        ("open('dataset', 'r+b')", "dataset (12.0 MiB), and"),
    ],
)
def test_the_job_is_stopped_before_it_fills_the_disk(job, reason):
    small = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=16m none "$TMPDIR" && "$@"', "-"]
    if run([*small, "true"], status=None).status:
        pytest.skip("nothing can be mounted here")
    Path("dataset").write_bytes(b"x" * 12 * 2**20)
    assert reason in python(job, before=small, succeeds=False).stderr


def test_only_new_captures_are_written_in_the_capture_folder():
    make_files(".", "notes", "earlier.memspy")
    job = "rm earlier.memspy; : > notes; : > model; : > a.memspy.new; mv a.memspy.new a.memspy"
    before = snapshot(".")
    dry_run("sh", "-ec", job, options=["-o", "."])
    after = snapshot(".")
    changed = [path for path in before | after if before.get(path) != after.get(path)]
    assert {path.suffix for path in changed if path != Path()} == {".memspy", ".job"}
    assert Path("a.memspy") in changed
    assert Path("earlier.memspy") not in changed


def test_output_reaches_the_log_that_the_user_chose():
    Path("log").write_text("earlier\n")
    appending = ["sh", "-c", '"$@" >> log', "-"]
    dry_run("sh", "-c", "echo one; echo two > /dev/stdout", before=appending)
    assert Path("log").read_text() == "earlier\none\ntwo\n"


def test_another_programs_pipe_is_refused():
    os.mkfifo("queue")
    reader = os.open("queue", os.O_RDONLY | os.O_NONBLOCK)
    result = dry_run("sh", "-c", "! echo garbage > queue")
    assert os.read(reader, 1) == b""
    os.close(reader)
    assert f"refused: a change to {Path.cwd()}/queue" in result.stderr


@needs_root
def test_an_ordinary_user_keeps_their_id_and_their_rights(machine, monkeypatch):
    user = ["setpriv", "--reuid=4321", "--regid=4321", "--groups=4322"]
    # The checkout may lie where that user cannot go.
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        monkeypatch.chdir(top)
        Path(top).chmod(0o755)
        job = """id -u; echo '!' >> team/log; cat team/log; mkdir team/new; chmod 0 team/new
            stat -c %u:%g team locked; touch locked new 2>&1 | grep -c touch:"""
        for name in ("memspy", "libmemspy.so", "memspy-device.so"):
            shutil.copy(BUILD / name, top)
        make_files(".", "team/log", "locked")
        for path in (Path("team"), Path("team/log")):
            os.chown(path, 0, 4322)
            path.chmod(0o770)
        with unchanged():
            result = dry_run("sh", "-ec", job, before=[*machine, *user], cli="./memspy")
    assert result.stdout == "4321\nthe user's team/log!\n0:4322\n0:0\n2\n"


@pytest.mark.parametrize(
    ("call", "action"),
    [("ptrace", "errno"), ("ptrace", "kill"), ("prctl", "errno"), ("ptrace/1", "errno")],
)
def test_a_job_that_cannot_be_confined_does_not_run(call, action):
    """The last is NT_PRSTATUS: the tracer can attach, but not get at the registers."""
    with unchanged():
        job = command("sh", "-c", "echo ran; echo > made", before=filters.denying(call, action))
        result = run(job, status=2)
    assert not result.stdout
    assert "the job was not run, since nothing would keep it from your files" in result.stderr


def test_the_job_can_end_only_its_own_processes():
    with started(["cat"]) as training:
        job = f"sleep 600 & kill $!; wait $!; echo $?; ! kill {training.pid}"
        result = dry_run("sh", "-c", job)
        assert training.communicate("alive")[0] == "alive"
    assert result.stdout == f"{128 + signal.SIGTERM}\n"
    assert f"refused: a signal to process {training.pid}," in result.stderr


def test_a_redirected_call_survives_signals_and_threads():
    job = """import os, signal, threading, time
os.mkfifo("pipe")
signal.signal(signal.SIGALRM, lambda *_: None), signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
def work(name):
    for i in range(30):
        open(name, "w").write(str(i)), os.rename(name, f"{name}-{i}")
    time.sleep(0.05)
def all_work():
    threads = [threading.Thread(target=work, args=[name]) for name in "abcd"]
    [t.start() for t in threads], [t.join() for t in threads]
    open("pipe", "w").write("done")
threading.Thread(target=all_work).start()
print(open("pipe").read(), len(os.listdir()), flush=True)
signal.setitimer(signal.ITIMER_REAL, 0)
threading.Thread(target=os.execv, args=["/bin/cat", ["cat", "d-29"]]).start()
time.sleep(600)"""
    with unchanged():
        assert python(job).stdout == "done 121\n29"


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return " Z " not in Path(f"/proc/{pid}/stat").read_text()
    return False


@pytest.mark.parametrize("ending", ["exit", "Ctrl-C", "kill", "kill the tracer"])
def test_nothing_outlives_the_job(ending, scratch):
    job = "echo > made; setsid sleep 600 & echo $! $(grep TracerPid /proc/$$/status); read line"
    with unchanged(), started(command("sh", "-c", job)) as process:
        daemon, _, tracer = process.stdout.readline().split()
        if ending == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        elif ending != "exit":
            os.kill(process.pid if ending == "kill" else int(tracer), signal.SIGKILL)
        process.communicate("\n")  # the daemon holds the pipes for as long as it lives
        while is_alive(tracer) or is_alive(daemon):
            time.sleep(0.01)
    assert not list(scratch.glob("*/files"))
    if ending == "kill":  # the command's own folder, with the captures
        for folder in scratch.iterdir():
            shutil.rmtree(folder)
