"""Compares a dry run with the real run of the same workload."""

from collections.abc import Callable

from ..figures import space
from ..lines import Lines, equal, figure, near
from ..runner import Runner, SkipError
from .pytorch import TENSORS

# What the dry run answers by: its compute capability decides PyTorch's kernels and workspaces.
GPUS = {(7, 5): "t4", (8, 0): "a100-80", (8, 6): "a10g", (8, 9): "l40s", (9, 0): "h100"}


def training(runner: Runner) -> Lines:
    command = runner.python("model.for_dry_run", "torch")
    real = runner.plain(command)
    gpu = GPUS.get(tuple(real["capability"]))
    if not gpu:
        raise SkipError(f"no emulated GPU has compute capability {real['capability']}")
    folder = runner.execute(
        "watched", [runner.memspy, "dry-run", "--gpu", gpu, "-o", "captures", "--", *command]
    )
    report = runner.ask("report", "--json", folder / "captures")
    verdict = report["dry_run"]
    process = max(report["processes"], key=lambda each: space(each)["peak_bytes"])
    yield equal("calls that it does not know", "", " ".join(verdict["unknown_calls"]))
    for name, seen, key in (
        ("tensors at the peak", space(process, TENSORS), "max_memory_allocated"),
        ("the cache at its peak", space(process), "max_memory_reserved"),
    ):
        # A real cuDNN takes its workspaces from the cache, where the dry run only allows for them.
        yield near(
            name, real[key], seen["peak_bytes"], real[key] // 100 + 2 * verdict["cudnn_bytes"]
        )
    # The driver's figure is for the whole device, so this holds only where nothing else runs.
    needed = real["max_memory_reserved"] + real["outside_bytes"]
    yield figure("outside the cache, on the real GPU", real["outside_bytes"])
    yield near("all that it needs", needed, verdict["needed_bytes"], verdict["doubt_bytes"])


CHECKS: dict[str, Callable[[Runner], Lines]] = {"dry-run": training}
