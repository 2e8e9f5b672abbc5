"""`python -m gpu_check.workloads FILE.FUNCTION [WORD...]` prints what the function returns."""

import contextlib
import json
import os
import sys
import time
from importlib import import_module
from pathlib import Path


def is_runnable(thread: Path) -> bool:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has ended
        return (thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
    return False


def wait_for_threads() -> None:
    """Autograd's thread tidies up after `backward` has returned, and needs the GIL for that. On a
    busy machine it may ask only once Python is ending, which aborts the process."""
    others = [each for each in Path("/proc/self/task").iterdir() if each.name != str(os.getpid())]
    for _ in range(500):
        time.sleep(0.01)
        if not any(map(is_runnable, others)):
            return


file, function = sys.argv[1].split(".")
print(json.dumps(getattr(import_module(f".{file}", __package__), function)(*sys.argv[2:])))
wait_for_threads()
