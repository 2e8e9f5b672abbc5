"""llama.cpp, unchanged, against its own log."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import MIB, build, build_library, captured, memspy, op, run, run_watched, space

SOURCE = Path(__file__).parent / "programs/llama_user.c"
HOLDS = {"model": "weights", "KV": "KV cache", "compute": "compute buffers", "output": "logits"}


@pytest.fixture
def model():
    return Path(os.environ["LLAMA_MODEL"]).resolve()


@pytest.fixture
def flags():
    prefix = Path(os.environ["LLAMA_BENCH"]).parents[1]
    return [f"-isystem{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lllama"]


def watch(*command, **env):
    """With only the library preloaded, and no call stacks."""
    result = run_watched(command, MEMSPY_CAPTURE="out/", MEMSPY_STACKS="off", **env)
    (process,) = captured("out")
    return result, process


def check_against_log(log, process):
    """The log rounds to two places of MiB."""
    logged = re.findall(r"(\w+) +(model|KV|compute|output) buffer size = +([\d.]+) MiB", log)
    buffers = process["ggml_buffers"]
    assert {(each["type"], each["holds"], f"{each['bytes'] / MIB:.2f}") for each in buffers} == {
        (kind, HOLDS[what], size) for kind, what, size in logged
    }
    held = Counter()
    for each in buffers:
        held[each["holds"]] += each["bytes"]
    assert set(held) == set(HOLDS.values())
    heap = space(process)
    roles = {each["role"]: each["at_peak_bytes"] + each["mapped_bytes"] for each in heap["roles"]}
    assert roles["weights"] == held["weights"]
    assert roles["kv_cache"] == held["KV cache"]
    # The row also has the buffer's own small struct.
    assert 0 <= op(heap, "KV cache")["at_peak_bytes"] - held["KV cache"] < 1024
    assert roles["activations"] == held["compute buffers"] + held["logits"]
    assert process["warnings"] == []
    return held


def named(process):
    blocks = space(process)["largest_blocks"]
    totals = [each["bytes"] * each["count"] for each in blocks]
    assert totals == sorted(totals, reverse=True)
    return {each["name"]: each for each in blocks}


@pytest.mark.parametrize("how", [[], ["copy"]], ids=["mapped", "copied"])
def test_buffers_tensors_and_steps(model, flags, how):
    command = [build(SOURCE, *flags), model, *how]
    result, process = watch(*command)
    assert result.stdout == run(command).stdout
    held = check_against_log(result.stderr, process)
    assert process["steps"] == 4
    blocks = named(process)
    for name, count, shape, role in [
        ("blk.*.ffn_up.weight", 8, [1536, 512], "weights"),
        ("token_embd.weight", 1, [6000, 512], "weights"),
        ("cache_k_l*", 8, [1024, 512], "kv_cache"),
    ]:
        block = blocks[name]
        assert (block["count"], block["shape"], block["role"]) == (count, shape, role)
        assert (block["bytes"], block["dtype"]) == (shape[0] * shape[1] * 2, "float16")
    graph = [each for each in blocks.values() if each["path"] == ["compute buffers"]]
    assert any(each["shape"] == [32, 1536] and "ffn" in each["name"] for each in graph)
    assert sum(each["bytes"] * each["count"] for each in graph) <= held["compute buffers"]
    assert ("mapped_weights" in [note["id"] for note in process["notes"]]) == (not how)


def test_a_plugin_with_local_scope_and_lazy_binding(model, flags):
    plugin = build_library(SOURCE, *flags, "-Wl,-z,lazy")
    code = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_LAZY)"
    code += ".generate(sys.argv[2].encode(), True)"
    result, process = watch(sys.executable, "-c", code, plugin, model)
    check_against_log(result.stderr, process)
    assert process["steps"] == 4


def test_llama_bench_with_a_quantised_cache(model):
    options = ["-p", 32, "-n", 0, "-r", 2, "-t", 1, "-ctk", "q8_0", "-v"]
    result, process = watch(os.environ["LLAMA_BENCH"], "-m", model, *options)
    check_against_log(result.stderr, process)
    assert process["steps"] == 3  # with the warm-up
    blocks = named(process)
    keys, values = blocks["cache_k_l*"], blocks["cache_v_l*"]
    # Keys go from 16 bits each to 8.5.
    assert (keys["dtype"], keys["bytes"] * 32) == ("q8_0", values["bytes"] * 17)


def test_without_the_hooks_call_stacks_still_tell_the_buffers(model, flags):
    """So it is in a program that has ggml linked into it."""
    command = ["run", "-q", "-o", "out", "--", build(SOURCE, *flags), model, "copy"]
    log = memspy(*command, MEMSPY_DISABLE="ggml").stderr
    (process,) = captured("out")
    assert (process["steps"], process["ggml_buffers"]) == (0, [])
    roles = {each["role"]: each["at_peak_bytes"] for each in space(process)["roles"]}
    for role, what in ("weights", "model"), ("kv_cache", "KV"):
        assert re.search(rf"{what} buffer size = +{roles[role] / MIB:.2f} MiB", log)
    assert "llama_buffers" in [note["id"] for note in process["notes"]]
