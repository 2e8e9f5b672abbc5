"""What PyTorch needs in order to run on the GPU that `memspy dry-run` emulates.

It is attached only in a dry run, and unlike the other scripts it changes the program.
`in_c.guess(file, line, what, decides_size)` records where a value was read that nobody computed.
"""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any

from _memspy import after_import
from _memspy_roles import in_c


def _wait_for_nobody(rendezvous: Any) -> None:  # noqa: ANN401
    """Rank 0 holds the store, and would wait in its constructor for all the others."""
    make_store = rendezvous.TCPStore

    def lone_store(*arguments: object, **options: object) -> object:
        return make_store(*arguments, **{**options, "wait_for_workers": False})

    rendezvous.TCPStore = lone_store


def _keep_gloo_alone(c10d: Any) -> None:  # noqa: ANN401
    """Gloo really connects to the other ranks. As a group of one it serves barriers, broadcasts and
    reductions, and refuses to gather."""

    class LoneGloo(c10d.ProcessGroupGloo):  # type: ignore[misc]
        def __init__(
            self, store: object, _: int, __: int, *rest: object, **options: object
        ) -> None:
            super().__init__(store, 0, 1, *rest, **options)

    c10d.ProcessGroupGloo = LoneGloo


def _avoid_splits(distributed: Any) -> None:  # noqa: ANN401
    """A group that is bound to a device makes its subgroups with ncclCommSplit, which does not tell
    their sizes. Unbound, it makes the same ones from scratch."""
    distributed.ProcessGroup.bound_device_id = property(lambda _: None, lambda *_: None)


def _do_without_hub(kernels: Any) -> None:  # noqa: ANN401
    """On a GPU, transformers swaps layers for kernels from its hub, and fails if it is offline."""
    kernelize = getattr(kernels, "kernelize", None)
    if not kernelize or os.environ.get("HF_HUB_OFFLINE") != "1":
        return

    def kernelize_if_cached(model: object, *arguments: object, **options: object) -> object:
        try:
            return kernelize(model, *arguments, **options)
        except (ValueError, OSError) as error:
            if "offline" not in str(error).lower():
                raise
            what = "plain layers stand for the hub's kernels, which --network would fetch"
            __import__("_memspy_guesses").report(what, False)
            return model

    kernels.kernelize = kernelize_if_cached


def _follow_values() -> None:
    try:
        __import__("_memspy_dispatch").attach()
    except (AttributeError, TypeError) as error:
        what = f"every value, since this PyTorch's operators cannot be followed ({error})"
        in_c.guess(b"<PyTorch>", 0, what.encode(), True)


def attach(torch: ModuleType, ranks: int) -> None:
    """`ranks` is how many this process stands for, or 0 if each rank is a process."""
    torch.cuda._lazy_call(_follow_values)  # a launcher never needs it
    # A stand-in for probabilities does not add up to 1.
    torch.distributions.Distribution.set_default_validate_args(False)
    after_import("kernels", _do_without_hub)
    if not torch.distributed.is_available():
        return
    _avoid_splits(torch.distributed)
    if ranks:
        after_import("torch.distributed.rendezvous", _wait_for_nobody)
        _keep_gloo_alone(torch.distributed.distributed_c10d)
