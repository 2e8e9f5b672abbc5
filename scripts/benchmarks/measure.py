"""Measuring one run."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from .programs import SCRATCH, compiled
from .tools import Run


@dataclass(frozen=True)
class Sample:
    time_ns: float  # the workload's own figure if it prints one, else wall time
    peak_bytes: int  # resident, of the largest single process
    output_bytes: int  # files on disk, and stderr
    wall_ns: float

    def whole(self) -> "Sample":
        return replace(self, time_ns=self.wall_ns)


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("MEMSPY_")}


def execute(launcher: list[str], run: Run, folder: str) -> subprocess.CompletedProcess[bytes]:
    # The variables are arguments, so that the launcher itself is not preloaded.
    command = [*launcher, *(f"{k}={v}" for k, v in run.env.items()), *run.command]
    env = clean_environment()
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)


def sample(run: Run) -> Sample:
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        done = execute([compiled(Path(__file__).with_name("launch.c"))], run, folder)
        written = sum(path.stat().st_blocks * 512 for path in Path(folder).rglob("*"))
    wall_ns, peak_bytes = done.stdout.splitlines()[-1].split()
    own = re.search(rb"^measured_ns (\S+)$", done.stdout, re.M)
    time_ns = float(own[1] if own else wall_ns)
    return Sample(time_ns, int(peak_bytes), written + len(done.stderr), float(wall_ns))


def instructions(run: Run) -> int:
    """Counts with Valgrind, which unlike hardware counters works in any virtual machine."""
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        log = execute([*valgrind, "env"], run, folder).stderr.replace(b",", b"")
    return sum(map(int, re.findall(rb"I +refs: +(\d+)", log)))
