"""Tensors on the GPU, against PyTorch itself. The CUDA wheel's own caching allocator runs here, on
doubles of the runtime and the driver."""

import json
import re
from pathlib import Path

import pytest

from harness import LIBRARY, MIB, ROOT, captured, memspy, pick, read_report, run, space

PROGRAMS = Path(__file__).parent / "programs"
CASES = PROGRAMS / "tensor_cases.py"
SYMBOLS = re.findall(r'"(_Z\w+)"', (ROOT / "src/engines/torch/watch/tensors_abi.h").read_text())


def torch_folder(python):
    script = "import importlib.util as u; print(u.find_spec('torch').origin)"
    return Path(run([python, "-c", script]).stdout.strip()).parent


def symbols(path, *flags):
    return set(run(["nm", *flags, "--format=just-symbols", path]).stdout.split())


def case(python, *words, preload=(), **env):
    result = run([python, CASES, *words], LD_PRELOAD=" ".join(map(str, preload)), **env)
    return json.loads(result.stdout)


def test_the_abi_matches_the_headers_and_the_library(each_python, needed_by):
    folder = torch_folder(each_python)
    assert len(SYMBOLS) == 2
    assert set(SYMBOLS) <= needed_by(PROGRAMS / "tensors_abi.cpp.in", folder)
    assert set(SYMBOLS) <= symbols(folder / "lib/libc10.so", "--dynamic", "--defined-only")


def test_the_engine_reaches_the_start_of_a_pass_by_its_symbol(each_python):
    library = torch_folder(each_python) / "lib/libtorch_cpu.so"
    assert "Engine20compute_dependencies" in run(["readelf", "--relocs", "--wide", library]).stdout


def test_the_cuda_allocator_imports_both(python):
    library = torch_folder(python) / "lib/libc10_cuda.so"
    assert set(SYMBOLS) <= symbols(library, "--dynamic", "--undefined-only")


@pytest.mark.parametrize("expandable", [False, True])
def test_the_figures_are_pytorchs_own(python, doubles, expandable):
    setting = {
        "PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{expandable}",
        "TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC": 0,  # sharing them needs NVML
    }
    theirs = case(python, "churn", preload=[LIBRARY, doubles], **setting)
    assert theirs == case(python, "churn", preload=[doubles], **setting)
    process = read_report("now.json")
    tensors = space(process, "torch:cuda:0")
    assert pick(tensors, "live_bytes", "peak_bytes", "total_bytes", "allocs", "failures") == pick(
        theirs,
        "allocated_bytes.all.current",
        "allocated_bytes.all.peak",
        "allocated_bytes.all.allocated",
        "allocation.all.allocated",
        "num_ooms",
    )
    split, holes = tensors["tensors"], tensors["holes"]
    assert split["expandable"] == expandable
    assert split["recoveries"] == theirs["num_alloc_retries"] - theirs["num_ooms"] > 0
    reserved = theirs["reserved_bytes.all.current"]
    assert split["now"]["tensor_bytes"] + split["now"]["idle_bytes"] == reserved
    assert pick(holes, "reserved_bytes", "outside_bytes") == (reserved, 0)
    assert list(pick(holes, "free_bytes", "largest_free_bytes", "count")) == theirs["holes"]
    assert space(process, "cuda:0")["last_failure"] is None
    assert process["warnings"] == []


def test_the_layer_that_pins_the_segments_is_named(python, doubles):
    result = memspy("run", "-o", "out", "--", python, CASES, "fragmented", LD_PRELOAD=doubles)
    tensors = space(read_report("now.json"), "torch:cuda:0")
    failed = tensors["holes"]["at_failure"]
    ours = list(pick(failed, "free_bytes", "largest_free_bytes", "count"))
    assert ours == json.loads(result.stdout)["holes"] == [792 * MIB, 88 * MIB, 9]
    assert [row["path"] for row in failed["stranded_by"]] == [["Model.cache", "aten::empty"]]
    assert "no hole was large enough" in result.stderr
    (process,) = captured("out")
    assert [leak["space"] for leak in process["leaks"]] == ["torch:cuda:0"]


def test_the_profiler_sees_the_same_cpu_memory(each_python):
    plain = case(each_python, "profiled", "cpu")
    assert ["CPU", 30 * MIB] in plain
    assert case(each_python, "profiled", "cpu", preload=[LIBRARY]) == plain


def test_the_profiler_sees_the_same_cuda_memory(python, doubles):
    plain = case(python, "profiled", "cuda", preload=[doubles])
    assert ["CUDA", -30 * MIB] in plain
    assert case(python, "profiled", "cuda", preload=[LIBRARY, doubles]) == plain
