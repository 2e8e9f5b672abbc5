"""The checks. To add one, write a generator of lines here and name it in CHECKS; its workload is a
function in workloads.py, or a branch of program.cu."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .runner import Json, Line, Runner, SkipError, at_least, equal, figure

Lines = Iterator[Line]


def space(process: Json, name: str = "cuda:0") -> Json:
    empty = {"ops": [], "live_bytes": 0, "failures": 0, "device": {"libraries": [], "latest": None}}
    return next((each for each in process["spaces"] if each["name"] == name), empty)


def tagged(process: Json, tag: str, key: str = "total_bytes") -> int:
    """A figure of one tag, summed over the CUDA spaces."""
    spaces = [each for each in process["spaces"] if each["name"].startswith("cuda:")]
    return sum(row[key] for each in spaces for row in each["ops"] if row["path"] == [tag])


def asked_by(process: Json, library: str, key: str = "live_bytes") -> int:
    return sum(
        row[key] for row in space(process)["device"]["libraries"] if library in row["library"]
    )


def launches(process: Json, name: str = "", key: str = "launches") -> int:
    return sum(kernel[key] for kernel in process["kernels"] if name in kernel["name"])


def each_tag(facts: Json, process: Json) -> Lines:
    for tag, size in facts["tags"].items():
        yield equal(f"{tag}: bytes", size, tagged(process, tag))
    yield equal(
        "bytes left after the frees",
        0,
        sum(tagged(process, tag, "live_bytes") for tag in facts["tags"]),
    )


def driver(runner: Runner) -> Lines:
    facts, process = runner.watch(runner.python("driver"))
    yield from each_tag(facts, process)
    yield equal("out-of-memory failures", 1, space(process)["failures"])
    latest = space(process)["device"]["latest"] or {}
    yield at_least("unattributed bytes", 1, latest.get("unattributed_bytes") or 0)


def runtime(name: str, flags: list[str], runner: Runner) -> Lines:
    facts, process = runner.watch([runner.compile(name, *flags), "memory"])
    yield from each_tag(facts, process)
    yield equal("bytes left after cudaDeviceReset", 0, space(process)["live_bytes"])
    yield equal("bytes charged to cudart", 0, asked_by(process, "libcudart", "peak_bytes"))
    yield equal(
        "calls that missed the driver hooks",
        0,
        sum("cudaMalloc" in text or "variant" in text for text in process["warnings"]),
    )
    yield equal("launches, by name", 10, launches(process, "fill"))
    seen = sum(kernel["theoretical_occupancy"] or 0 for kernel in process["kernels"])
    yield equal("occupancy, in percent", round(100 * facts["occupancy"]), round(100 * seen))


def cublas(runner: Runner) -> Lines:
    _, process = runner.watch([runner.compile("static"), "cublas"])
    yield at_least("bytes that cuBLAS asked for", 1, asked_by(process, "libcublas", "peak_bytes"))
    yield at_least("launches", 1, launches(process))


def graph(runner: Runner) -> Lines:
    facts, process = runner.watch([runner.compile("static"), "graph"])
    seen = process["cuda"] or {"graph": {"total_bytes": 0}, "graph_launches": 0}
    yield equal("captured launches", 1, launches(process, "fill", "captured_launches"))
    yield equal("graph launches", 3, seen["graph_launches"])
    yield equal("graph bytes, kept apart", facts["graph_bytes"], seen["graph"]["total_bytes"])
    yield from each_tag(facts, process)


def tensors(facts: Json, seen: Json) -> Lines:
    holes = seen.get("holes") or {}
    idle = facts["memory_reserved"] - facts["memory_allocated"]
    yield equal("tensors against memory_allocated", facts["memory_allocated"], seen["live_bytes"])
    yield equal("their peak", facts["max_memory_allocated"], seen.get("peak_bytes", 0))
    yield equal("holes against the idle cache", idle, holes.get("free_bytes", 0))


def torch(setting: str, reference: str, runner: Runner) -> Lines:
    facts, process = runner.watch(
        runner.python("torch_memory", "torch"), PYTORCH_CUDA_ALLOC_CONF=setting
    )
    yield equal(
        f"libc10_cuda against {reference}", facts[reference], asked_by(process, "libc10_cuda")
    )
    if reference != "memory_reserved":  # the pool's idle part is the driver's, and unattributed
        yield figure("memory_reserved", f"{facts['memory_reserved']:,}")
    else:
        yield from tensors(facts, space(process, "torch:cuda:0"))
    outside = space(process)["live_bytes"] - asked_by(process, "libc10_cuda")
    yield figure("bytes outside PyTorch", f"{outside:,}")
    yield at_least("bytes under an NVTX range", 1, tagged(process, "weights"))
    yield at_least("kernels that torch.profiler saw", 1, facts["profiled_kernels"])
    imports = b"reportMemoryUsageToProfiler" in Path(facts["allocator_library"]).read_bytes()
    yield equal("imports reportMemoryUsageToProfiler", 1, int(imports))


def framework(module: str, runner: Runner) -> Lines:
    facts, process = runner.watch(runner.python(f"{module}_memory", module))
    yield at_least("bytes on the device", facts["bytes"], space(process)["live_bytes"])
    yield at_least(
        "launches", 1, launches(process) + (process["cuda"] or {}).get("graph_launches", 0)
    )


def triton(runner: Runner) -> Lines:
    _, process = runner.watch(runner.python("triton_launch", "torch", "triton"))
    yield equal("launches, by name", 5, launches(process, "triton_fill"))


def overhead(runner: Runner) -> Lines:
    command = runner.python("torch_step", "torch")
    plain, watched = (runner.run(command, watched=on)["step_ns"] for on in (False, True))
    yield figure("training step without memspy", f"{plain / 1e6:.3f} ms")
    yield figure("training step with memspy", f"{watched / 1e6:.3f} ms")
    yield figure("overhead", f"{watched / plain - 1:+.1%}")


def counters(_runner: Runner) -> Lines:
    """memspy reads no counters, but a program that feeds memspy_kernel_record may need them."""
    settings = Path("/proc/driver/nvidia/params")
    if not settings.exists():
        raise SkipError(f"{settings} does not exist")
    restricted = "RmProfilingAdminOnly: 1" in settings.read_text(encoding="utf-8")
    yield figure("hardware counters are open to", "root only" if restricted else "all users")


CHECKS: dict[str, Callable[[Runner], Lines]] = {
    "driver": driver,
    "static": partial(runtime, "static", []),
    "shared": partial(runtime, "shared", ["-cudart=shared", "-default-stream=per-thread"]),
    "cublas": cublas,
    "graph": graph,
    "torch": partial(torch, "", "memory_reserved"),
    "torch-expandable": partial(torch, "expandable_segments:True", "memory_reserved"),
    "torch-async": partial(torch, "backend:cudaMallocAsync", "memory_allocated"),
    "overhead": overhead,
    "cupy": partial(framework, "cupy"),
    "jax": partial(framework, "jax"),
    "triton": triton,
    "counters": counters,
}
