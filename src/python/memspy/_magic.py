"""IPython's cell magic %%memspy."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Callable
from typing import Any

from ._library import library
from ._measure import how_to_start, measure
from ._measured import Cell

Shell = Any


def _compile(shell: Shell, cell: str) -> tuple[str, Callable[[], object]]:
    """Gives the cell's file name, and a function that runs it and returns its last expression."""
    # Lines keep the numbers that they have in the cell, under the magic's own line.
    blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")
    source = "\n" * (1 + blank_lines) + shell.transform_cell(cell)
    name = shell.compile.cache(source, shell.execution_count)
    tree = shell.transform_ast(shell.compile.ast_parse(source, name))
    last = None
    is_quiet = source.rstrip().endswith(";")
    if tree.body and isinstance(tree.body[-1], ast.Expr) and not is_quiet:
        last = shell.compile(ast.Expression(tree.body.pop().value), name, "eval")
    statements = shell.compile(tree, name, "exec")

    def run() -> object:
        exec(statements, shell.user_global_ns, shell.user_ns)
        return eval(last, shell.user_global_ns, shell.user_ns) if last else None

    return name, run


def _report(shell: Shell, measured: measure, names: list[str], cell_file: str) -> str:
    labels = {file: f"In[{n}]" for file, n in getattr(shell.compile, "_filename_map", {}).items()}
    labels[cell_file] = "this cell"
    cells = [Cell(file, label, "".join(linecache.getlines(file))) for file, label in labels.items()]
    spaces, text = measured.spaces, []
    gpus = [name for name in spaces if name.startswith("torch:") and spaces[name].peak_bytes]
    gpus = gpus or [name for name in spaces if name.startswith("cuda:") and spaces[name].peak_bytes]
    for name in names or [*gpus, "host"]:
        if name in spaces:
            text.append(spaces[name].describe(cells=cells))
        else:
            text.append(f"memspy has seen no space called {name!r}; there are: {', '.join(spaces)}")
    return "\n".join(text)


def _run_cell(shell: Shell, line: str, cell: str) -> object:
    cell_file, run = _compile(shell, cell)
    if not library:
        advice = how_to_start("jupyter lab" if hasattr(shell, "kernel") else "ipython")
        print(f"The cell runs, but nothing is measured: {advice}", file=sys.stderr)
        return run()
    measured = measure()
    try:
        with measured:
            return run()
    finally:  # the cell that runs out of memory needs its report most
        print(_report(shell, measured, line.partition("#")[0].split(), cell_file))


def load_ipython_extension(shell: Shell) -> None:
    """What `%load_ext memspy` calls."""

    def memspy(line: str, cell: str) -> object:
        """Run the cell, and show how far memory rose, by role and by line.

        Usage: %%memspy [SPACE...]. Without a space it shows the host, and each GPU that was used.
        """
        return _run_cell(shell, line, cell)

    shell.register_magic_function(memspy, "cell")
