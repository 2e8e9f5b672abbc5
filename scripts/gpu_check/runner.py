"""Runs workloads with and without memspy, each in a folder of its own: OUTPUT/CHECK/N-KIND.

A workload prints its facts as one line of JSON, and asks memspy for report.json at the moment
that those facts describe.
"""

import contextlib
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from . import kit
from .figures import Json

Command = Sequence[str | Path]
COMMAND_SECONDS = 90  # or a sixth of all the time, so that one that hangs leaves some for others
# The machine's own choice of allocators would change what the checks expect.
SETTINGS = ("MEMSPY_", "NVTX_INJECTION", "PYTORCH_", "XLA_PYTHON_CLIENT_")


class SkipError(Exception):
    """The machine cannot run a check, whether memspy is there or not."""


class RunError(Exception):
    """A command failed."""


class OutOfTimeError(RunError):
    """The limit for all checks has passed."""


def last_line(path: Path) -> str:
    return "".join(path.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-1:])


class Runner:
    def __init__(self, scratch: Path, output: Path, seconds: float) -> None:
        self.scratch = scratch
        self.output = output
        self.memspy = scratch / "memspy"
        self.deadline = time.monotonic() + seconds
        self.command_seconds = max(COMMAND_SECONDS, seconds / 6)
        self.is_double = False
        self.env = {
            name: text for name, text in os.environ.items() if not name.startswith(SETTINGS)
        }
        for name, last in (
            ("PYTHONPATH", kit.PACKAGE.parent),
            ("LD_LIBRARY_PATH", scratch / kit.LIBRARIES),
        ):
            self.env[name] = ":".join(filter(None, [self.env.get(name), str(last)]))
        self.begin("describe")

    def begin(self, check: str) -> None:
        self.check = check
        self.commands = 0

    def execute(self, kind: str, command: Command, **env: str) -> Path:
        """Returns the command's folder, which holds its stdout.txt and stderr.txt."""
        seconds = min(self.deadline - time.monotonic(), self.command_seconds)
        if seconds <= 0:
            raise OutOfTimeError("not run: the time for all checks was used up")
        self.commands += 1
        folder = self.output / self.check / f"{self.commands}-{kind}"
        folder.mkdir(parents=True)
        with (folder / "stdout.txt").open("wb") as out, (folder / "stderr.txt").open("wb") as err:
            try:
                process = subprocess.Popen(
                    command,
                    env=self.env | env,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
            except OSError as error:
                raise RunError(str(error)) from None
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            if seconds < self.command_seconds:
                raise OutOfTimeError("stopped: the time for all checks was used up") from None
            raise RunError(f"it was stopped after {seconds:.0f} s") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.poll()
        if status:
            # A watched command's stderr ends with memspy's report, not with the error.
            where = folder.relative_to(self.output) / "stderr.txt"
            cause = f"see {where}" if kind == "watched" else last_line(folder / "stderr.txt")
            raise RunError(f"status {status}: {cause}")
        return folder

    def plain(self, command: Command, **env: str) -> Json:
        """Returns a workload's facts without memspy."""
        return self.facts(self.execute_or_skip("plain", command, "it fails without memspy", **env))

    def execute_or_skip(self, kind: str, command: Command, why: str, **env: str) -> Path:
        try:
            return self.execute(kind, command, **env)
        except OutOfTimeError:
            raise
        except RunError as error:
            raise SkipError(f"{why}: {error}") from None

    def watch(self, command: Command, **env: str) -> tuple[Json, Json]:
        """Returns a workload's facts under `memspy run`, and the process in its report.json."""
        try:
            watched: Command = [self.memspy, "run", "-o", "captures", "--", *command]
            folder = self.execute("watched", watched, **env)
        except OutOfTimeError:
            raise
        except RunError as error:
            self.plain(command, **env)
            raise RunError(f"it fails only with memspy: {error}") from None
        self.captures = folder / "captures"
        if not (folder / "report.json").exists():
            raise RunError("memspy wrote no report")
        report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
        return self.facts(folder), report["processes"][0]

    def ask(self, *arguments: str | Path, **env: str) -> Json:
        """Returns the JSON that memspy prints, as for ask("report", "--json", runner.captures)."""
        folder = self.execute("memspy", [self.memspy, *arguments], **env)
        answer: Json = json.loads((folder / "stdout.txt").read_text(encoding="utf-8"))
        return answer

    def facts(self, folder: Path) -> Json:
        """Libraries may print before or after the workload does."""
        lines = (folder / "stdout.txt").read_text(encoding="utf-8", errors="replace").splitlines()
        facts: Json = json.loads([line for line in lines if line.startswith("{")][-1])
        return facts

    def describe(self) -> str:
        """The table's heading. Raises SkipError if no check can run."""
        why = "memspy does not start here (a kit made by --pack brings its libraries)"
        try:
            folder = self.execute_or_skip("memspy", [self.memspy, "--version"], why)
            version = last_line(folder / "stdout.txt")
            why = "there is no usable CUDA driver"
            facts = self.facts(self.execute_or_skip("plain", self.python("driver.describe"), why))
        except OutOfTimeError as error:
            raise SkipError(str(error)) from None
        self.is_double = facts["is_double"]
        return f"{facts['device']}\n{version}, {facts['software']}"

    def python(self, workload: str, *needs: str) -> Command:
        """The command for workloads/FILE.py's function, named "FILE.FUNCTION"."""
        for module in needs:
            if not importlib.util.find_spec(module):
                raise SkipError(f"{module} is not installed")
        return [sys.executable, "-m", "gpu_check.workloads", workload]

    def compile(self, name: str, *flags: str) -> Path:
        """Builds workloads/program.cu, once for each name."""
        nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
        if not nvcc:
            raise SkipError("nvcc is not on PATH")
        program = self.scratch / name
        if not program.exists():
            libraries = Path(nvcc).resolve().parents[1] / "lib64"
            common = ["-arch=native", f"-I{kit.HEADER.parent}", "-Xlinker", f"-rpath={libraries}"]
            source = kit.PACKAGE / "workloads/program.cu"
            command: Command = [nvcc, *common, source, *flags, "-o", program]
            self.execute_or_skip("nvcc", command, "nvcc cannot build it")
        return program
