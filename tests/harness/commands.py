"""Running commands, so that none outlives its test."""

import contextlib
import os
import signal
import subprocess
from dataclasses import dataclass

from .paths import CLI, LIBRARY

HANG_SECONDS = 600  # tells a hang from a busy machine; no test measures time with it


@dataclass(frozen=True)
class Result:
    pid: int
    status: int  # negative for a signal
    stdout: str
    stderr: str


@contextlib.contextmanager
def started(command, **env):
    """Yields a Popen with three text pipes. Its process group is killed on the way out."""
    with subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, **{name: str(value) for name, value in env.items()}},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="surrogateescape",
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(command, *, status=0, stdin="", **env):
    """Runs a command to its end, which must be `status` unless that is None."""
    with started(command, **env) as process:
        stdout, stderr = process.communicate(stdin, timeout=HANG_SECONDS)
    assert status in (None, process.returncode), f"{command}: {process.returncode}\n{stderr}"
    return Result(process.pid, process.returncode, stdout, stderr)


def run_watched(command, **options):
    """Like run, with the library preloaded unless the caller sets LD_PRELOAD itself."""
    assert LIBRARY.exists(), "the loader would only warn, and run the program unwatched"
    return run(command, **{"LD_PRELOAD": LIBRARY, **options})


def memspy(*arguments, **options):
    return run([CLI, *arguments], **options)
