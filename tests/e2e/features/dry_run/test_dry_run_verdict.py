"""The verdict of a dry run, on a job whose needs are plain arithmetic."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from harness import MIB, build_library, memspy, pick, run

JOB = Path(__file__).with_name("job.py")
NOT_SUPPORTED = 801


def dry_run(*command, status, **env):
    result = memspy("dry-run", "--gpu", "8G", "-o", "out", "--", *command, status=status, **env)
    return result, json.loads(memspy("report", "--json", "out").stdout)["dry_run"]


@pytest.mark.parametrize(
    ("spare_mib", "fits", "status"),
    [(896, True, 0), (894, None, 2), (128, None, 2), (126, False, 1), (-90_000, False, 1)],
)
def test_the_context_takes_from_128_to_896_mib(spare_mib, fits, status):
    used_mib = 8192 - spare_mib
    result, verdict = dry_run(sys.executable, JOB, used_mib - 100, 100, status=status)
    assert result.stdout.split() == ["0", "0"]
    assert verdict["fits"] is fits
    figures = pick(verdict, "capacity_bytes", "needed_bytes", "outside_bytes")
    assert figures == (8192 * MIB, (used_mib + 512) * MIB, 512 * MIB)
    assert "predicted" in result.stderr


def test_an_unknown_call_fails_and_leaves_the_verdict_open():
    result, verdict = dry_run(sys.executable, JOB, 100, "cuMulticastCreate", status=2)
    assert result.stdout.split() == ["0", str(NOT_SUPPORTED)]
    assert verdict["unknown_calls"] == ["cuMulticastCreate"]
    assert "cuMulticastCreate" in result.stderr


def test_a_worker_that_outlives_the_job_is_ended_by_memspy():
    script = """
import os, runpy, signal, sys
ready, tell = os.pipe()
if not os.fork():
    held = b"x" * (20 << 20)
    os.write(tell, b"!")
    signal.pause()
os.read(ready, 1)
runpy.run_path(sys.argv.pop(1))
"""
    dry_run(sys.executable, "-c", script, JOB, 100, status=0)
    processes = json.loads(memspy("report", "--json", "out").stdout)["processes"]
    (worker,) = [each for each in processes if each["forked"]]
    assert (worker["state"], worker["ending"]["dismissed"]) == ("exited", True)
    text = memspy("report", "--full", "out").stdout
    assert "ended by memspy" in text
    assert "died" not in text
    memspy("check", "--max-peak", "1G", "out")


def test_a_job_that_uses_no_gpu_is_not_said_to_fit():
    assert dry_run(sys.executable, "-c", "", status=2)[1]["fits"] is None


def test_the_machines_own_driver_is_never_loaded(tmp_path):
    source = tmp_path / "driver.c"
    source.write_text("#include <stdlib.h>\n__attribute__((constructor)) void f(void) { abort(); }")
    folder = build_library(source, "-Wl,-soname,libcuda.so.1", name="libcuda.so.1").parent
    run([sys.executable, JOB], status=-6, LD_LIBRARY_PATH=folder)
    dry_run(sys.executable, JOB, 100, status=0, LD_LIBRARY_PATH=folder, CUDA_VISIBLE_DEVICES="")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the CUDA toolkit: nvcc is not on PATH")
@pytest.mark.parametrize(("runtime", "status"), [("shared", 0), ("static", 2)])
def test_a_native_program_needs_the_shared_runtime(runtime, status):
    Path("main.c").write_text(
        "#include <cuda_runtime_api.h>\nint main(void) { void *p; cudaMalloc(&p, 1 << 30); }"
    )
    libraries = Path(shutil.which("nvcc")).resolve().parents[1] / "lib64"
    run(["nvcc", "-cudart", runtime, "-Xlinker", f"-rpath={libraries}", "main.c", "-o", "main"])
    result, verdict = dry_run("./main", status=status)
    if runtime == "shared":
        assert verdict["needed_bytes"] == (1024 + 512) * MIB
    else:
        assert "its own copy of CUDA's runtime" in " ".join(result.stderr.split())
