"""What PyTorch needs in order to run on the GPU that `memspy dry-run` emulates.

It is attached only in a dry run, and unlike the other scripts it changes the program.
`in_c.guess(file, line, what, decides_size)` records where a value was read that nobody computed.
"""

from __future__ import annotations

from types import ModuleType
from typing import Any

from _memspy import after_import


def _wait_for_nobody(rendezvous: Any) -> None:  # noqa: ANN401
    """Rank 0 holds the store, and would wait in its constructor for all the others."""
    make_store = rendezvous.TCPStore

    def lone_store(*arguments: object, **options: object) -> object:
        return make_store(*arguments, **{**options, "wait_for_workers": False})

    rendezvous.TCPStore = lone_store


def attach(torch: ModuleType, ranks: int) -> None:
    """`ranks` is how many this process stands for, or 0 if each rank is a process."""
    if ranks and torch.distributed.is_available():
        after_import("torch.distributed.rendezvous", _wait_for_nobody)
