"""Workloads that stay alive and take turns, so that a noisy machine slows all of them alike."""

import contextlib
import subprocess
import tempfile
from statistics import quantiles

from .measure import clean_environment
from .programs import SCRATCH
from .tools import Pair, Run

WARM_UP_TURNS = 6
HEADING = "| Workload | Tool | A turn | All turns | Median (quartiles) |\n|---|---|---|---|---|"


def start(stack: contextlib.ExitStack, run: Run) -> subprocess.Popen[str]:
    folder = stack.enter_context(tempfile.TemporaryDirectory(dir=SCRATCH))
    process = subprocess.Popen(
        run.command,
        cwd=folder,
        env=clean_environment() | run.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    stack.callback(process.communicate)
    return process


def turn_ns(process: subprocess.Popen[str], by_cpu: bool) -> int:
    assert process.stdin
    assert process.stdout
    print(file=process.stdin, flush=True)
    for line in process.stdout:  # a tool may print lines of its own
        if line.startswith("turn "):
            return int(line.split()[2 if by_cpu else 1])
    raise subprocess.CalledProcessError(process.wait(), process.args)


def compare(name: str, pairs: list[Pair], count: int, by_cpu: bool) -> list[str]:
    """All pairs have the same unwatched run."""
    with contextlib.ExitStack() as stack:
        runs = [pairs[0].unwatched, *(pair.watched for pair in pairs)]
        processes = [start(stack, run) for run in runs]
        rounds = [
            [turn_ns(each, by_cpu) for each in processes] for _ in range(WARM_UP_TURNS + count)
        ]
    plain, *others = zip(*rounds[WARM_UP_TURNS:], strict=True)
    lines = []
    for pair, watched in zip(pairs, others, strict=True):
        low, middle, high = quantiles(a / b for a, b in zip(watched, plain, strict=True))
        lines.append(
            f"| {name} | {pair.tool} | {sum(plain) / count / 1e6:.0f} ms "
            f"| {sum(watched) / sum(plain):.2f}x | {middle:.2f}x ({low:.2f}-{high:.2f}) |"
        )
    return lines
