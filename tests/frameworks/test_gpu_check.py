"""gpu-check's PyTorch rows, with the real PyTorch on the doubles. So on a GPU, a row that fails
shows a fault in memspy and not in the row."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest

from harness import CLI, ROOT, captured, read_report, run

sys.path.append(str(ROOT / "scripts"))
ROWS = import_module("gpu_check.rows")


def gpu_check(python, preload, name, **env):
    command = [python, ROOT / "scripts/gpu-check", "--memspy", CLI, "-o", "out", name]
    command += ["--seconds", 3600]  # the machine may be busy
    env["TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC"] = 0  # sharing them needs NVML
    return run(command, status=None, LD_PRELOAD=preload, **env)


@pytest.mark.parametrize("name", [name for name in ROWS.CHECKS if name.startswith("torch")])
def test_the_check_passes(python, model_doubles, name):
    result = gpu_check(python, model_doubles, name)
    assert result.stdout.startswith("NOT A GPU")
    assert result.stdout.endswith(" 0 failed, 0 skipped\n"), result.stdout + result.stderr
    assert result.status == 0
    (folder,) = Path("out", name).glob("*-watched")
    assert captured(folder / "captures")[0]["state"] == "exited"

    facts = json.loads(re.findall("^{.*", (folder / "stdout.txt").read_text(), re.M)[-1])
    if "memory_allocated" in facts:  # a report that lacks the device must not pass
        blind = {**read_report(folder / "report.json"), "spaces": []}
        assert {line.verdict for line in ROWS.pytorch.totals(facts, blind)} == {"FAILED"}


@pytest.mark.parametrize(("context_mib", "failures"), [(300, 0), (20, 1)])
def test_a_dry_run_is_held_against_the_real_one(python, doubles, context_mib, failures):
    """The allowance for a context starts at 128 MiB."""
    result = gpu_check(python, doubles, "dry-run", CONTEXT_MIB=context_mib)
    ending = f"{4 - failures} passed, {failures} failed, 0 skipped\n"
    assert result.stdout.endswith(ending), result.stdout + result.stderr
