"""PyTorch's operators and layers, in the oldest and the newest version that memspy attaches to."""

import re
from pathlib import Path

import pytest

from harness import MIB, ROOT, captured, memspy, op, run, space, timing, watch

CASES = Path(__file__).parent / "programs/torch_cases.py"
RESNET = ROOT / "tests/workloads/torch_resnet.py"
ABI = (ROOT / "src/engines/torch/watch/abi.h").read_text()


def watched(python, *case, **env):
    """Returns the result of `memspy run`, and the processes that used PyTorch, the first first."""
    result = memspy("run", "--full", "-o", "out", "--", python, CASES, *case, **env)
    processes = [each for each in captured("out") if each["timings"]]
    return result, sorted(processes, key=lambda each: "multiprocessing" in each["command"])


def unchanged(python, *case):
    plain = run([python, CASES, *case])
    result, processes = watched(python, *case)
    assert result.stdout == plain.stdout
    assert result.stderr.count("Warning:") == plain.stderr.count("Warning:")
    return result, processes


def advice_ids(process):
    return [each["id"] for each in process["advice"]]


def running(process):
    return [row for row in space(process)["ops"] if not row["startup"]]


def under(process, *path, figure="total_bytes"):
    return sum(row[figure] for row in running(process) if row["path"][: len(path)] == list(path))


def named_share(process):
    rows = running(process)
    named = [row for row in rows if any("aten::" in name for name in row["path"])]
    return sum(row["total_bytes"] for row in named) / sum(row["total_bytes"] for row in rows)


def test_the_abi_matches_the_headers(each_python, needed_by):
    script = "import torch; print(torch.__version__, torch.__path__[0], sep='\\n')"
    version, folder = run([each_python, "-c", script]).stdout.splitlines()
    assert version.split(".")[1] in re.findall(r"EST_MINOR = (\d+)", ABI)
    ours = re.findall(r'#define TORCH_(?!BUILD_OPTIONS|LIST_CLASS)\w+[\s\\]+"(\w+)"', ABI)
    assert len(ours) == 10
    assert set(ours) <= needed_by(CASES.with_name("torch_abi.cpp.in"), folder)


def test_ranges_end_in_any_order_and_on_any_thread(each_python):
    process = watch([each_python, CASES, "ranges"])
    heap = space(process)
    paths = [(), ("first", "second"), ("second",)]
    assert [op(heap, *path, "aten::empty")["total_bytes"] // MIB for path in paths] == [5, 2, 3]
    assert timing(process, "first")["calls"] == timing(process, "first", "second")["calls"] == 1
    assert process["warnings"] == []


def test_the_profiler_sees_the_same(each_python):
    result, (process,) = unchanged(each_python, "profiled")
    assert "('aten::addmm', 3)" in result.stdout
    assert under(process, "mine", "Net.blocks.1.linear", "aten::linear")
    assert under(process, "mine", "autograd", "AddmmBackward0", "aten::mm")


def test_the_optimizer_ends_steps(each_python):
    result, (process,) = unchanged(each_python, "train")
    assert ", 3 steps" in " ".join(result.stderr.split())
    assert re.search(r"Attached:.* torch 2\.\d+\.\d+, layers", result.stderr)
    assert timing(process, "Net.head")["calls"] == 6


def test_the_programs_own_steps_are_not_counted_twice(python):
    _, (process,) = watched(python, "own_steps", PYTHONPATH=ROOT / "src/python")
    assert process["steps"] == 4


def test_layers_are_named_without_a_call_of_the_model_and_survive_an_exception(each_python):
    _, (process,) = watched(each_python, "unusual_calls")
    assert timing(process, "Net.blocks.0.linear")["calls"] == 3
    assert under(process, "aten::empty") // MIB == 1
    assert process["steps"] == 3


def test_a_layer_that_gets_another_name_or_tag_has_it_at_once(python):
    _, (process,) = watched(python, "renamed", PYTHONPATH=ROOT / "src/python")
    calls = {"Sequential.0": 6, "Sequential.1": 3, "Outer.0.0": 3, "Second": 3}
    assert {name: timing(process, name)["calls"] for name in calls} == calls
    assert timing(process, "mine", "Sequential.1")["calls"] == 3


def test_each_call_of_a_module_that_no_model_owns_counts_under_its_caller(python):
    _, (process,) = watched(python, "unowned")
    for part in "Sequential.0", "Sequential.1":
        paths = [part], [part, "Helper"], [part, "Helper", "Tanh"], ["Helper", f"{part}.linear"]
        assert [timing(process, *path)["calls"] for path in paths] == [3000] * 4


def test_a_program_sees_no_frame_of_memspys(each_python):
    command = [each_python, ROOT / "tests/e2e/programs/looks_at_its_stack.py"]
    assert memspy("run", "-o", "out", "--", *command).stdout == run(command).stdout
    timings = [row for process in captured("out") for row in process["timings"]]
    assert [row["calls"] for row in timings if row["path"] == ["Model.part"]] == [43]


def test_copies_scripts_traces_and_exports_are_the_same(each_python):
    unchanged(each_python, "transformed")


def test_compiled_graphs_are_the_same(each_python):
    result, (process,) = unchanged(each_python, "compiled")
    assert result.stdout.count("def forward") >= 5
    assert timing(process, "Net")["calls"]


@pytest.mark.parametrize(
    ("disabled", "present", "absent"),
    [("torch", "Net.head", "aten::linear"), ("layers", "aten::linear", "Net.head")],
)
def test_switches(python, disabled, present, absent):
    result, (process,) = watched(python, "train", MEMSPY_DISABLE=disabled)
    names = {name for row in running(process) for name in row["path"]}
    assert present in names
    assert absent not in names
    assert f"Switched off: {disabled}" in result.stderr
    assert disabled not in re.search("Attached:.*", result.stderr)[0]


@pytest.mark.parametrize("mode", [[], ["--train"]], ids=["inference", "train"])
def test_resnet_is_named_and_bit_identical(python, mode):
    result, (process,) = unchanged(python, "workload", RESNET, "--iters=4", *mode)
    assert named_share(process) >= 0.95
    assert re.search(r"^  ResNet\.conv1 > aten::conv2d  ", result.stderr, re.M)
    assert process["steps"] == 4
    knobs = ["accumulate", "checkpointing", "optimizer_state", "precision", "stale_gradients"]
    assert sorted(advice_ids(process)) == (knobs if mode else [])


def test_resnets_leak_is_under_its_layer(python):
    # Python frees what was kept as it exits, so the peak is where the leak shows.
    _, (process,) = watched(python, "workload", RESNET, "--leak", "--iters=12")
    held = under(process, "ResNet.layer1.1.bn2", "aten::batch_norm", figure="at_peak_bytes")
    assert held / (6.125 * MIB) == pytest.approx(11, abs=0.01)
    fastest = process["growth"][0]
    assert fastest["path"][:2] == ["ResNet.layer1.1.bn2", "aten::batch_norm"]
    assert fastest["bytes_per_step"] == pytest.approx(6.125 * MIB, rel=0.001)


def test_distilgpt2_generates(python):
    result, (process,) = unchanged(python, "generate")
    assert result.stdout.startswith("The memory of a program")
    assert under(process, "GPT2LMHeadModel.transformer.h.5.attn", "aten::cat")
    assert process["steps"] == 40
    assert process["advice"] == []


def test_distilgpt2_trains_without_alarms(python):
    _, (process,) = watched(python, "fine_tune")
    assert under(process, "Optimizer.step#AdamW.step", figure="at_peak_bytes") > 600 * MIB
    assert advice_ids(process) == ["optimizer_state"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_data_loader_workers_have_reports_of_their_own(each_python, method):
    _, processes = unchanged(each_python, "loader", method)
    assert sorted(under(each, "Images", "aten::full") // MIB for each in processes) == [0, 8, 8]
    assert sorted(each["steps"] for each in processes) == [2, 2, 4]
