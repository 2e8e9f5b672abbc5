"""The workloads: a row of the table each."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from .programs import SCRATCH, WORKLOADS, compiled


@dataclass(frozen=True)
class Row:
    name: str
    command: Callable[[], list[str]]  # called only if the row is chosen, since it may compile
    env: dict[str, str] = field(default_factory=dict)
    is_python: bool = False
    under_cli: bool = False  # watch it with `memspy run`, not LD_PRELOAD alone
    peers: bool = True  # false where the row measures something that only memspy has
    pairs_factor: int = 1
    has_loop: bool = False  # each run gives two lines: NAME-loop by its own figure, and NAME
    takes_turns: bool = False  # it is tests/workloads/turns.py
    takes_profile: bool = False  # with --profile it runs under torch.profiler


def native(source: str, *arguments: int) -> Callable[[], list[str]]:
    return lambda: [compiled(WORKLOADS / source), *map(str, arguments)]


def script(python: str, source: str, *arguments: str) -> Callable[[], list[str]]:
    return lambda: [python, str(WORKLOADS / source), *arguments]


def llama(llama_bench: str, python: str) -> list[str]:
    model = SCRATCH / "llama.gguf"
    if not model.exists():
        subprocess.run([python, WORKLOADS / "make_gguf.py", model], check=True)
    return [llama_bench, "-m", str(model), "-p", "128", "-n", "16", "-r", "25", "-t", "2"]


def all_rows(
    python: str | None, llama_bench: str | None, minilm: str | None, servers: str | None
) -> list[Row]:
    interpreter = python or sys.executable
    rows = [
        Row("churn-1", native("churn.c", 1, 20_000_000, 1000)),
        Row("churn-2", native("churn.c", 2, 20_000_000, 1000)),
        Row("churn-million", native("churn.c", 1, 5_000_000, 1_000_000)),
        Row("json", script(interpreter, "json_churn.py"), {"PYTHONMALLOC": "malloc"}, True),
        Row("json-pymalloc", script(interpreter, "json_churn.py"), is_python=True),
        Row("cross-thread", native("cross_thread.c", 3_000_000)),
        Row("grow-2", native("grow.c", 2, 4_000_000)),
        Row("new-delete", native("new_delete.cpp", 20_000_000, 1000)),
        Row("nothing", native("nothing.c"), pairs_factor=10),
        Row("push-pop", native("tagged.c", 1, 10, 0, 10_000_000), peers=False),
        # The time added per round should be the same in these four.
        Row("flat-base", native("tagged.c", 2, 100, 1000, 10_000_000), peers=False),
        Row("flat-blocks", native("tagged.c", 2, 100, 10_000, 10_000_000), peers=False),
        Row("flat-tags", native("tagged.c", 2, 1000, 1000, 10_000_000), peers=False),
        Row("flat-threads", native("tagged.c", 20, 100, 1000, 10_000_000), peers=False),
    ]
    if python:
        scripts = {
            "resnet": script(python, "torch_resnet.py"),
            "resnet-loop": script(python, "torch_resnet.py", "--iters=10", "--time-loop"),
            "torch-operator": script(python, "torch_tiny.py"),
        }
        rows += [Row(name, run, is_python=True, under_cli=True) for name, run in scripts.items()]
        rows.append(
            Row(
                "decoding",
                script(python, "decoding.py", "--time-loop"),
                {"OMP_NUM_THREADS": "1"},
                is_python=True,
                under_cli=True,
                has_loop=True,
                takes_profile=True,
            )
        )
        kinds: dict[str, list[str]] = {"decode": [], "gpt2": [], "resnet": []}
        if minilm:
            kinds["minilm"] = ["--model", minilm]
        rows += [
            Row(
                f"{kind}-turns",
                script(python, "turns.py", kind, *arguments),
                {"OMP_NUM_THREADS": "1"},
                is_python=True,
                under_cli=True,
                takes_turns=True,
                takes_profile=kind != "minilm",
            )
            for kind, arguments in kinds.items()
        ]
    if servers:
        run = script(servers, "turns.py", "route")
        rows.append(Row("route-turns", run, is_python=True, under_cli=True, takes_turns=True))
    if llama_bench:
        rows.append(Row("llama", lambda: llama(llama_bench, interpreter), under_cli=True))
    return rows
