"""Where things are, and compiling the C workloads."""

import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD_DIR", "build")
WORKLOADS = ROOT / "tests/workloads"
SCRATCH = BUILD / "bench"


@functools.cache
def compiled(source: Path) -> str:
    program = SCRATCH / source.stem
    compiler = "c++" if source.suffix == ".cpp" else "cc"
    flags = ["-O2", "-g", "-pthread", f"-I{ROOT / 'include'}"]
    subprocess.run([compiler, *flags, source, "-o", program], check=True)
    return str(program)
