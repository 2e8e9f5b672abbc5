"""Checks of what a model's tensors are for, the lines that made them, and memspy fit."""

from collections.abc import Callable
from pathlib import Path

from ..figures import space
from ..lines import Lines, equal, figure, near
from ..runner import Runner
from .pytorch import TENSORS


def roles(runner: Runner) -> Lines:
    facts, process = runner.watch(runner.python("model.roles", "torch"))
    tensors = space(process, TENSORS)
    seen = {each["role"]: each["at_peak_bytes"] for each in tensors.get("roles") or []}
    yield equal(
        "roles against max_memory_allocated", facts["max_memory_allocated"], sum(seen.values())
    )
    # The allocator may give a tensor up to 1 MiB more than its size.
    for role, size in facts["lasting"].items():
        yield near(role, size, seen.get(role), size // 20)
    # cuBLAS's workspaces count for the pass that first needed them.
    yield figure("libraries' workspaces", facts["workspace_bytes"])
    for role, size in facts["passing"].items():
        yield near(role, size, seen.get(role), size // 100 + facts["workspace_bytes"])
    moment = tensors.get("peak_in") or {}
    yield equal("the peak's phase", "backward", moment.get("phase"))
    yield equal("the peak's step", 2, moment.get("step"))


def lines(runner: Runner) -> Lines:
    facts, process = runner.watch(runner.python("model.lines", "torch"))
    rows = space(process, TENSORS).get("lines") or []
    name = Path(facts["file"]).name
    seen = {
        row["line"]: row["at_peak_bytes"] for row in rows if Path(row["file"] or "").name == name
    }
    for line, size in facts["lines"]:
        yield equal(f"tensors of {name}:{line}", size, seen.get(line))


def fit(runner: Runner) -> Lines:
    command = runner.python("model.batches", "torch")
    facts, _ = runner.watch([*command, "24"])
    answer = runner.ask("fit", "--json", "--at=24", "--try=2,4", "--", *command, "{}")
    yield equal("the space", TENSORS, answer["space"])
    real, predicted = facts["max_memory_allocated"], answer["predictions"][0]["peak_bytes"]
    yield near("the peak at batch 24, from 2 and 4", real, predicted, real // 50)


CHECKS: dict[str, Callable[[Runner], Lines]] = {
    "torch-roles": roles,
    "torch-lines": lines,
    "torch-fit": fit,
}
