"""Black-box testing: compile a program, run it watched, read its report.

    process = watch([build(ROOT / "tests/e2e/programs/tags.c"), "nested"])
    assert op(space(process), "forward", "conv1")["allocs"] == 1

Commands run in the test's own empty directory. Keyword arguments in capitals are environment
variables. C programs can include check.h and scenario.h from this folder.
"""

from .captures import HEADER_BYTES, SIZES_OFFSET, records
from .commands import Result, memspy, run, run_watched, started
from .filters import allowing, denying
from .paths import BUILD, CLI, LIBRARY, ROOT
from .programs import build, build_library, system_library
from .reports import KIB, MIB, captured, op, pick, read_report, space, timing, warned, watch

__all__ = [
    "BUILD",
    "CLI",
    "HEADER_BYTES",
    "KIB",
    "LIBRARY",
    "MIB",
    "ROOT",
    "SIZES_OFFSET",
    "Result",
    "allowing",
    "build",
    "build_library",
    "captured",
    "denying",
    "memspy",
    "op",
    "pick",
    "read_report",
    "records",
    "run",
    "run_watched",
    "space",
    "started",
    "system_library",
    "timing",
    "warned",
    "watch",
]
