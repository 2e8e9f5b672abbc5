"""A dry run's figures, against those that were published for real GPUs and against arithmetic."""

import json
import os
from pathlib import Path

import pytest
from pytest import approx

from harness import MIB, memspy

PROGRAM = Path(__file__).parent / "programs/dry_figures.py"
GIB = 1024 * MIB

# Peaks of plain PyTorch in MiB, from benchmark/data/all_benchmark_data.csv of Liger-Kernel.
PUBLISHED = {
    "cross_entropy:4096": 1280.126,
    "cross_entropy:131072": 40960.125,
    "kl_div:4096": 1792,
    "kl_div:131072": 57344,
    "swiglu:1024": 1294.25,
    "swiglu:8192": 6372.25,
    "linear_and_loss:4096": 6092.28,
    "linear_and_loss:32768": 27582.5,
}


def dry_run(python, gpu, *words, status=0):
    result = memspy("dry-run", "--gpu", gpu, "-o", "out", python, PROGRAM, *words, status=status)
    verdict = json.loads(memspy("report", "--json", "out").stdout)["dry_run"]
    assert verdict["unknown_calls"] == []
    return [json.loads(line) for line in result.stdout.splitlines()], verdict


@pytest.mark.parametrize("variable", ["FRAMEWORK_PYTHON", "CUDA_12_PYTHON"])
def test_layers_peak_as_on_real_gpus(variable):
    (peaks,), _ = dry_run(os.environ[variable], "a100-80", "layers", *PUBLISHED)
    assert peaks == approx(PUBLISHED, rel=0.01)


def test_a_model_that_does_not_fit_runs_on_and_takes_no_host_memory(python):
    (found,), verdict = dry_run(python, "a100-40", "llama_8b", status=1)
    # Each of its parameters has a gradient and two moments, all of two bytes.
    assert found["held"] == approx(8_030_261_248 * 8, rel=0.001)
    assert verdict["needed_bytes"] - verdict["outside_bytes"] == found["reserved"]
    assert found["host"] < 1.5 * GIB


@pytest.mark.parametrize("when", ["during", "after"])
def test_many_optimizers_make_one_step_for_each_backward_pass(python, when):
    peaks, verdict = dry_run(python, "t4", "optimizer_for_each_weight", when)
    assert 2 <= len(peaks) <= 4
    assert verdict["needed_bytes"] - verdict["outside_bytes"] == peaks[-1] > peaks[0]
