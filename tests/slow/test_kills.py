"""A capture that SIGKILL interrupts opens, and is off by no more than the calls in flight."""

import random
import shutil
import struct
import time
from collections import namedtuple
from pathlib import Path

from harness import LIBRARY, build, captured, started

KILLS = 200
THREADS = 4
Counts = namedtuple("Counts", "allocs allocated_bytes frees freed_bytes")


def kill_busy_program(program, seed):
    """Returns the calls that the program had begun, and those that it had ended."""
    chance = random.Random(seed)
    Path("counts").write_bytes(bytes(64))
    with started([program, "counts", seed], LD_PRELOAD=LIBRARY, MEMSPY_CAPTURE="out") as process:
        if seed % 10:
            assert process.stdout.readline() == "\n"
            time.sleep(0.1 * chance.random() ** 2)  # the capture grows most early on
        else:
            time.sleep(0.002 * chance.random())  # during start-up
    return map(Counts._make, struct.iter_unpack("4Q", Path("counts").read_bytes()))


def check(process, begun, ended):
    assert process["state"] == "died"
    rows = [
        row
        for space in process["spaces"]
        for row in space["ops"]
        if space["name"] == "heap" and row["path"]
    ]

    def total(key):
        return sum(row[key] for row in rows)

    assert begun.allocs - ended.allocs + begun.frees - ended.frees <= THREADS
    assert ended.allocs <= total("allocs") <= begun.allocs
    assert ended.frees <= total("frees") <= begun.frees
    assert ended.allocated_bytes <= total("total_bytes") <= begun.allocated_bytes
    assert total("live_bytes") >= ended.allocated_bytes - begun.freed_bytes
    assert total("live_bytes") <= begun.allocated_bytes - ended.freed_bytes


def test_kills():
    program = build(Path(__file__).parent / "programs/busy.c")
    in_a_call = 0
    for seed in range(KILLS):
        print("seed", seed)
        shutil.rmtree("out", ignore_errors=True)
        begun, ended = kill_busy_program(program, seed)
        in_a_call += begun != ended
        if begun.allocs or any(Path().glob("out/*.memspy")):
            (process,) = captured("out")
            check(process, begun, ended)
    assert in_a_call > KILLS // 10, "too few kills landed where they matter"
