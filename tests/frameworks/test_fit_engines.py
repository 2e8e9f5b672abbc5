"""The size that memspy fit names for an engine is run without memspy, and the kernel weighs it."""

import json
import os
import sys

import pytest

from harness import KIB, MIB, ROOT, memspy, run

WEIGH = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def onnx_runtime():
    return [os.environ["FRAMEWORK_PYTHON"], ROOT / "tests/workloads/ort_model.py", "--batch={}"]


def llama_by_context():
    """It makes its cache for the whole context, and then reads a short prompt."""
    program = os.environ["LLAMA_BENCH"].replace("llama-bench", "llama-batched-bench")
    work = ["-npp", "16", "-ntg", "4", "-npl", "1", "-t", "1"]
    return [program, "-m", os.environ["LLAMA_MODEL"], "-c", "{}", *work]


def jax_training():
    return [os.environ["JAX_PYTHON"], ROOT / "tests/frameworks/programs/jax_sized.py", "{}"]


@pytest.mark.parametrize(
    ("command", "sizes", "limit_mib"),
    [
        (onnx_runtime, "1,2", 330),
        (llama_by_context, "1024,2048", 500),
        (jax_training, "16,32", 700),
    ],
)
def test_the_size_that_is_named_runs(command, sizes, limit_mib):
    options = ["--json", f"--limit={limit_mib}M", "--no-confirm", f"--try={sizes}"]
    answer = json.loads(memspy("fit", *options, "--", *command()).stdout)
    filled = [str(word).replace("{}", str(answer["largest"])) for word in command()]
    peak = int(run([sys.executable, "-c", WEIGH, *filled]).stdout) * KIB
    assert 0.65 * limit_mib * MIB < peak <= limit_mib * MIB
