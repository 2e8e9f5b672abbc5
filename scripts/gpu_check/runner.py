"""Runs workloads with and without memspy. A workload prints its facts as a last line of JSON."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Json = dict[str, Any]
Command = Sequence[str | Path]


class SkipError(Exception):
    """The machine lacks what a check needs."""


class RunError(Exception):
    """A command failed, or the time ran out."""


@dataclass(frozen=True)
class Line:
    what: str
    expected: str
    seen: str
    verdict: str  # "ok", "FAILED", or "" for a plain figure


def equal(what: str, expected: int, seen: int) -> Line:
    return Line(what, f"{expected:,}", f"{seen:,}", "ok" if seen == expected else "FAILED")


def at_least(what: str, least: int, seen: int) -> Line:
    return Line(what, f">= {least:,}", f"{seen:,}", "ok" if seen >= least else "FAILED")


def figure(what: str, seen: str) -> Line:
    return Line(what, "", seen, "")


class Runner:
    def __init__(self, library: Path, folder: Path, seconds: float) -> None:
        self.library = library
        self.folder = folder
        self.deadline = time.monotonic() + seconds

    def output(self, command: Command, **env: str) -> str:
        clean = {name: value for name, value in os.environ.items() if "MEMSPY_" not in name}
        try:
            result = subprocess.run(
                command,
                env=clean | env,
                cwd=self.folder,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=max(min(self.deadline - time.monotonic(), 120), 0),
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise RunError("out of time") from None
        if result.returncode:
            last = result.stderr.strip().splitlines()[-1:]
            raise RunError(f"status {result.returncode}: {''.join(last)}")
        return result.stdout

    def run(self, command: Command, *, watched: bool, **env: str) -> Json:
        if watched:
            env |= {"LD_PRELOAD": str(self.library), "MEMSPY_REPORT": "off"}
        facts: Json = json.loads(self.output(command, **env).splitlines()[-1])
        return facts

    def watch(self, command: Command, **env: str) -> tuple[Json, Json]:
        """Returns a workload's facts, and the process in the report.json that it asked for."""
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        try:
            facts = self.run(command, watched=True, **env)
        except RunError as error:
            try:
                self.run(command, watched=False, **env)
            except RunError as plain:
                raise RunError(f"without memspy too, {plain}") from None
            raise RunError(f"only with memspy, {error}") from None
        if not report.exists():
            raise RunError("memspy wrote no report")
        return facts, json.loads(report.read_text(encoding="utf-8"))["processes"][0]

    def python(self, workload: str, *needs: str) -> Command:
        for module in needs:
            if not importlib.util.find_spec(module):
                raise SkipError(f"{module} is not installed")
        return [sys.executable, HERE / "workloads.py", workload]

    def compile(self, name: str, *flags: str) -> Path:
        """Builds program.cu, once for each name."""
        nvcc = shutil.which("nvcc")
        if not nvcc:
            raise SkipError("nvcc is not on PATH")
        program = self.folder / name
        if not program.exists():
            libraries = Path(nvcc).resolve().parents[1] / "lib64"
            common = [f"-I{HERE.parents[1] / 'include'}", "-Xlinker", f"-rpath={libraries}"]
            source = HERE / "program.cu"
            self.output([nvcc, "-arch=native", *common, source, *flags, "-lcublas", "-o", program])
        return program
