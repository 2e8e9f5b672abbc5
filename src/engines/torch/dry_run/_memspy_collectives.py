"""Carries the values of small collectives, which the emulated NCCL does not send.

Ranks that are processes pass them through the job's own store. One that stands for all, or whose
peer has ended, takes the others to hold what it holds itself.
"""

from __future__ import annotations

import collections
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as distributed

import _memspy_values as values
from _memspy_repeat import Arguments, Operator, Options, tensors_in
from _memspy_roles import in_c
from _memspy_values import Tensor

# Every rank must come to the same choice, so floats travel only where all have the same size.
MAX_FLOATS = 16
POLL_SECONDS = 0.005

_OF_ONE_SIZE = ("allreduce", "broadcast", "reduce_", "send", "recv_")
_TO_THE_ROOT = ("reduce_", "gather_", "gather_into_tensor_")
_FROM_THE_ROOT = ("broadcast_", "scatter_")
_REDUCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "SUM": lambda rows: rows.sum(0),
    "AVG": lambda rows: rows.sum(0) / len(rows),
    "PRODUCT": lambda rows: rows.prod(0),
    "MIN": lambda rows: rows.amin(0),
    "MAX": lambda rows: rows.amax(0),
}

# Whether the values were computed, and the part for each rank. None if there are no values.
Parcel = Any

_stands_for_all = bool(in_c.dry_run_ranks())
_counts: collections.Counter[str] = collections.Counter()


def _has_ended(store: Any, rank: int) -> bool:  # noqa: ANN401
    if not store.check([f"memspy/pid/{rank}"]):
        return False
    try:
        status = Path(f"/proc/{int(store.get(f'memspy/pid/{rank}'))}/stat").read_bytes()
    except OSError:
        return True
    return status.rpartition(b") ")[2].startswith(b"Z")


def _exchange(channel: str, ours: Parcel, is_sender: bool, senders: list[int]) -> list[Parcel]:
    """`senders` are those that this rank listens to, by their ranks in the whole job."""
    if _stands_for_all:
        return [ours] * len(senders)
    store, rank = distributed.distributed_c10d._get_default_store(), distributed.get_rank()
    _counts[channel] += 1
    parcels = dict.fromkeys(senders, ours)
    try:
        store.set(f"memspy/pid/{rank}", str(os.getpid()))
        if is_sender:
            store.set(f"memspy/{channel}/{_counts[channel]}/{rank}", json.dumps(ours))
        for sender in senders:
            key = f"memspy/{channel}/{_counts[channel]}/{sender}"
            while not store.check([key]) and not _has_ended(store, sender):
                time.sleep(POLL_SECONDS)
            if store.check([key]):
                parcels[sender] = json.loads(store.get(key))
    except RuntimeError:
        pass  # the store has ended, with the rank that held it
    return list(parcels.values())


def _is_in_a_batch() -> bool:
    """There a receive may come before the send that its peer waits for."""
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "batch_isend_irecv":
        frame = frame.f_back
    return bool(frame)


class Collective:
    """A call of c10d. Its first argument receives, and its second or first sends."""

    def __init__(self, operator: Operator, arguments: Arguments, options: Options) -> None:
        self._name = operator.name
        self._given = dict(zip(operator.names, arguments), **options)
        self._outputs = tensors_in(arguments[:1])
        self._inputs = (
            self._outputs if operator.names[1] == "process_group" else tensors_in(arguments[1:2])
        )

    def run(self, kernel: Callable[[], Any]) -> Any:  # noqa: ANN401
        group = distributed.ProcessGroup.unbox(self._given["process_group"])
        pairs = [(self._inputs, self._outputs)]
        if "coalesced" in self._name and len(self._inputs) == len(self._outputs):
            pairs = [([each], [self._outputs[at]]) for at, each in enumerate(self._inputs)]
        received = [self._carry(group, *pair) for pair in pairs]
        result = kernel()
        for at, (_, outputs) in enumerate(pairs):
            is_computed, items = received[at]
            if items is None:
                for tensor in outputs:
                    values.forget(tensor)
            elif len(items) == sum(each.numel() for each in outputs):
                for to, part in enumerate(items.split([each.numel() for each in outputs])):
                    values.write(outputs[to], part.view(outputs[to].shape), is_computed)
        return result

    def _pack(self, inputs: list[Tensor], ranks: int) -> Parcel:
        if not inputs or not all(values.holds_values(t) and values.is_small(t) for t in inputs):
            return None
        parts = [values.read(each).flatten() for each in inputs]
        if "scatter" not in self._name and "alltoall" not in self._name:
            parts = [torch.cat(parts)]
        elif splits := self._given.get("input_split_sizes"):
            parts = [each.flatten() for each in values.read(inputs[0]).split(splits)]
        elif len(parts) == 1:
            parts = parts[0].tensor_split(ranks)
        return all(map(values.is_computed, inputs)), [each.tolist() for each in parts]

    def _route(self, rank: int, ranks: int) -> tuple[str, bool, list[int]]:
        """A name that only those who take part share, whether this rank sends, and who to it."""
        name, root = self._name, self._given.get("root_rank", 0)
        if name == "send":
            return f"{rank}>{self._given['dst']}", True, []
        if name == "recv_":
            return f"{self._given['src']}>{rank}", False, [self._given["src"]]
        if name in _FROM_THE_ROOT:
            return "all", rank == root, [root]
        return "all", True, [] if name in _TO_THE_ROOT and rank != root else list(range(ranks))

    def _carry(self, group: Any, inputs: list[Tensor], outputs: list[Tensor]) -> tuple[bool, Any]:  # noqa: ANN401
        """Whether what arrives was computed, and its items: None if unknown, empty if none do."""
        name, rank, sample = self._name, group.rank(), (inputs or outputs)[0]
        channel, is_sender, senders = self._route(rank, group.size())
        is_of_one_size = name.startswith(_OF_ONE_SIZE) and "scatter" not in name
        travels = not sample.is_complex() and "any_source" not in name
        if values.is_float(sample) and travels:
            travels = is_of_one_size and sample.numel() <= MAX_FLOATS
        if name in ("send", "recv_") and (_stands_for_all or _is_in_a_batch()):
            travels = False
        parcels: list[Parcel] = [None] * len(senders)
        if travels:
            members = distributed.get_process_group_ranks(group)
            ours = self._pack(inputs, group.size()) if is_sender or _stands_for_all else None
            channel = f"{group.group_name}/{channel}"
            parcels = _exchange(channel, ours, is_sender, [members[each] for each in senders])
        if not parcels or (name == "broadcast_" and is_sender):
            return True, ()
        if not all(parcels):
            return False, None
        parts = [torch.tensor(each[rank % len(each)], dtype=sample.dtype) for _, each in parcels]
        is_computed = all(computed for computed, _ in parcels)
        if "reduce_op" not in self._given:
            items = torch.cat(parts)
            return is_computed, items if len(items) == sum(t.numel() for t in outputs) else None
        reduce = _REDUCTIONS.get(_name_of(self._given["reduce_op"]))
        return is_computed, reduce(torch.stack(parts)) if reduce else None


def _name_of(reduction: object) -> str:
    """An older PyTorch does not tell Python which it is, and there nearly all are sums."""
    unbox = getattr(distributed.ReduceOp, "unbox", None)
    return str(unbox(reduction).op.name) if unbox else "SUM"
