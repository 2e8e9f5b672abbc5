"""The Python workloads: `workloads.py NAME` prints the facts that the function NAME returns."""

import contextlib
import ctypes
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from ctypes import byref, c_size_t, c_uint64, c_void_p
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

MIB = 1 << 20
Facts = dict[str, Any]


def memspy(function: str, *arguments: bytes) -> None:
    call = getattr(ctypes.CDLL(None), f"memspy_{function}", None)
    if call:
        call(*arguments)


def report() -> None:
    memspy("report", b"report.json")


@contextlib.contextmanager
def tag(name: str) -> Iterator[None]:
    memspy("op_push", name.encode())
    yield
    memspy("op_pop")


def cuda(function: str, *arguments: object, expect: int = 0) -> None:
    result = ctypes.CDLL("libcuda.so.1")[function](*arguments)
    if result != expect:
        sys.exit(f"{function} returned {result}")


def describe() -> Facts:
    cuda("cuInit", 0)
    if hasattr(ctypes.CDLL("libcuda.so.1"), "double_controls"):
        return {"device": "NOT A GPU: these figures come from the tests' double of the driver."}
    name, version = ctypes.create_string_buffer(256), ctypes.c_int()
    cuda("cuDeviceGetName", name, len(name), 0)
    cuda("cuDriverGetVersion", byref(version))
    return {"device": f"{name.value.decode()}, driver for CUDA {version.value}"}


def driver() -> Facts:
    context, address, size = c_void_p(), c_uint64(), c_size_t(4 * MIB)
    cuda("cuInit", 0)
    cuda("cuDevicePrimaryCtxRetain", byref(context), 0)
    cuda("cuCtxSetCurrent", context)
    with tag("linear"):
        cuda("cuMemAlloc_v2", byref(address), size)
        cuda("cuMemFree_v2", address)
    with tag("vmm"):
        pinned_on_device_0 = (ctypes.c_int * 8)(1, 0, 1, 0)
        cuda("cuMemCreate", byref(address), size, pinned_on_device_0, c_uint64())
        cuda("cuMemRelease", address)
    cuda("cuMemAlloc_v2", byref(address), c_size_t(1 << 42), expect=2)
    report()
    return {"tags": {"linear": size.value, "vmm": size.value}}


def trainer(torch: ModuleType) -> Callable[[], None]:
    """Returns one step of a small transformer, which launches often for the work that it does."""
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(16, 128, 512, device="cuda")

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()

    return step


def torch_memory() -> Facts:
    torch = import_module("torch")
    with torch.cuda.nvtx.range("weights"):
        step = trainer(torch)
    step()
    torch.cuda.empty_cache()
    with torch.profiler.profile() as profile:
        step()
    report()
    return {
        "memory_reserved": torch.cuda.memory_reserved(),
        "memory_allocated": torch.cuda.memory_allocated(),
        "max_memory_allocated": torch.cuda.max_memory_allocated(),
        "profiled_kernels": sum(event.device_type.name == "CUDA" for event in profile.events()),
        "allocator_library": str(Path(torch.__path__[0], "lib/libc10_cuda.so")),
    }


def torch_step() -> Facts:
    step = trainer(import_module("torch"))
    times = []
    for _ in range(220):
        start = time.perf_counter_ns()
        step()
        times.append(time.perf_counter_ns() - start)
    return {"step_ns": statistics.median(times[20:])}


def cupy_memory() -> Facts:
    cupy = import_module("cupy")
    doubled = cupy.ones(16 * MIB) * 2
    report()
    return {"bytes": max(doubled.nbytes, cupy.get_default_memory_pool().total_bytes())}


def jax_memory() -> Facts:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAX_PLATFORMS"] = "cuda"
    doubled = (import_module("jax.numpy").ones(16 * MIB) * 2).block_until_ready()
    report()
    return {"bytes": doubled.nbytes}


def triton_launch() -> Facts:
    # Triton reads a kernel's source, and resolves its names among the module's globals.
    Path("triton_kernel.py").write_text(
        "import triton\nimport triton.language as tl\n"
        "@triton.jit\ndef triton_fill(out):\n    tl.store(out + tl.arange(0, 128), 1.0)\n",
        encoding="utf-8",
    )
    sys.path.append(".")
    out = import_module("torch").empty(128, device="cuda")
    for _ in range(5):
        import_module("triton_kernel").triton_fill[(1,)](out)
    report()
    return {}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
