"""The resident breakdown on real workloads."""

import os
from pathlib import Path

import pytest

from harness import MIB, ROOT, space, watch

WORKLOADS = ROOT / "tests/workloads"


def check(process):
    for resident in (process["resident"]["near_peak"], process["resident"]["now"]):
        assert resident["unexplained_bytes"] < 0.05 * resident["rss_bytes"]
    assert not {"retained_memory", "stranded_memory"} & {each["id"] for each in process["advice"]}
    return process["resident"]["near_peak"]


@pytest.mark.parametrize(
    "command",
    ["torch_resnet.py --batch 4", "torch_resnet.py --batch 2 --train", "ort_model.py"],
)
def test_little_is_unexplained(command):
    script, *arguments = command.split()
    process = watch([os.environ["FRAMEWORK_PYTHON"], WORKLOADS / script, *arguments])
    assert check(process)["live_bytes"] > 0.25 * space(process)["peak_bytes"]


def test_numpys_untouched_array_is_live_but_not_resident():
    peak = check(watch([os.environ["FRAMEWORK_PYTHON"], WORKLOADS / "numpy_mlp.py"]))
    assert peak["heap_live_bytes"] - peak["live_bytes"] > 250 * MIB


def test_llamas_weights_are_named():
    model = Path(os.environ["LLAMA_MODEL"]).resolve()
    command = [os.environ["LLAMA_BENCH"], "-m", model, "-p", 32, "-n", 4, "-r", 1, "-t", 2]
    largest = check(watch(command))["files"][0]
    assert largest["file"] == str(model)
    assert largest["resident_bytes"] > 0.5 * model.stat().st_size


def test_kept_batches_are_shared_memory():
    Path("keep.py").write_text(
        "import torch\n"
        "rows = torch.ones(1, 1 << 20).expand(40, -1)\n"
        "loader = torch.utils.data.DataLoader(rows, num_workers=1)\n"
        "kept = [(batch, batch.sum()) for batch in loader]\n"
    )
    process = watch([os.environ["FRAMEWORK_PYTHON"], "keep.py"])
    assert process["resident"]["now"]["shared_memory_bytes"] == pytest.approx(160 * MIB, abs=MIB)
    (advice,) = [each for each in process["advice"] if each["id"] == "shared_memory"]
    assert "40 segments mapped by keep.py:4" in advice["text"]
    assert "keep a .clone()" in advice["text"]
