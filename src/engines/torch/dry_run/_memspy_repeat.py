"""Repeats an operator on the CPU, where its inputs are small and hold values.

The operator still runs on the device, so it allocates there what it always does. Only those that
ask the device for the size of their result cannot, and get just that result.
"""

from __future__ import annotations

import math
import re
import threading
from collections.abc import Callable, Iterable
from typing import Any

import torch

import _memspy_guesses as guesses
import _memspy_values as values
from _memspy_values import Tensor

Options = dict[str, Any]
Arguments = tuple[Any, ...]

# A model's own arithmetic, which would cost time and is never needed for a mask or a length.
_HEAVY = re.compile(r"mm|mv$|conv|attention|norm$|cudnn|softmax|loss|dropout|fused|rnn|backward")
# These give positions along a dimension, last among their results.
_ONLY_POSITIONS = {"argmax", "argmin", "multinomial"}
_CHOOSERS = _ONLY_POSITIONS | {"max", "min", "topk", "sort", "kthvalue", "median"}
_FILLERS = {"copy_", "fill_", "zero_", "random_", "uniform_", "normal_", "bernoulli_"}
_FILLERS |= {"exponential_", "_foreach_copy_", "_foreach_zero_"}
_COUNTERS = {"nonzero", "_unique", "_unique2", "unique_dim", "unique_consecutive"}
_COUNTERS |= {"unique_dim_consecutive", "nms"}
# These learn their result's size through other operators.
_SIZED_BY_VALUES = {"bincount", "repeat_interleave"}
# The device lacks cuSOLVER and cuFFT. For small inputs their workspaces do not matter.
_IN_LIBRARIES = re.compile(r"_?linalg_(inv|solve|cholesky|lu|qr|svd|eig|det|slogdet)|_fft_")
# Special tokens lie at the two ends of a vocabulary, and beam search joins several end to end. This
# far along is near no simple fraction of the way.
FIRST_CHOICE = 0.382

_generator = torch.Generator()  # the program's own stays as it would be beside a real device


class _Thread(threading.local):
    outer: Operator | None = None  # whose kernel is running


_thread = _Thread()


def tensors_in(items: Iterable[object]) -> list[Tensor]:
    found = []
    for item in items:
        if isinstance(item, torch.Tensor):
            found.append(item)
        elif isinstance(item, (list, tuple)):
            found += tensors_in(item)
    return found


def _mapped(item: object, change: Callable[[Tensor], Tensor]) -> Any:  # noqa: ANN401
    if isinstance(item, torch.Tensor):
        return change(item)
    if type(item) in (list, tuple):
        return type(item)(_mapped(each, change) for each in item)  # type: ignore[attr-defined,call-arg]
    return torch.device("cpu") if isinstance(item, torch.device) else item


class Operator:
    """What its schema tells of an operator."""

    def __init__(self, overload: Any) -> None:  # noqa: ANN401
        schema = overload._schema
        self.overload, self.name = overload, schema.name.partition("::")[2]
        self.names = [each.name for each in schema.arguments]
        written = [
            each for each in schema.arguments if each.alias_info and each.alias_info.is_write
        ]
        self.written = [each.name for each in written]
        self.unread = {each.name for each in written if each.kwarg_only or self.name in _FILLERS}
        self.is_heavy = bool(_HEAVY.search(self.name)) and self.name not in ("cummax", "cummin")
        self.is_in_a_library = bool(_IN_LIBRARIES.match(self.name))


def _first_item(tensor: Tensor) -> Tensor:
    return values.read(tensor)[(slice(1),) * tensor.dim()].clone()


def _spread(shape: torch.Size, dimension: int, choices: int) -> Tensor:
    """Each row goes on from where the last stopped, so all choices are taken equally often."""
    rows = (torch.arange(math.prod(shape)) + int(choices * FIRST_CHOICE)) % choices
    if len(shape) <= dimension:
        return rows.view(shape)
    others = [size for at, size in enumerate(shape) if at != dimension]
    return rows.view(*others, shape[dimension]).movedim(-1, dimension)


def _see_read(read: Tensor) -> None:
    """A kernel's own reads are checks of its arguments, with few exceptions."""
    if not _thread.outer:
        guesses.see_read(read)
    elif _thread.outer.name in _SIZED_BY_VALUES:
        guesses.report(f"the size of the result of {_thread.outer.name}", True)


class Call:
    """One call of an operator on the device."""

    def __init__(self, operator: Operator, arguments: Arguments, options: Options) -> None:
        self._operator = operator
        self._given = given = dict(zip(operator.names, arguments), **options)
        self._inputs = tensors_in(given[name] for name in given if name not in operator.unread)
        self._written = tensors_in(map(given.get, operator.written))
        self._has_values = all(map(values.holds_values, self._inputs))
        self._is_computed = self._has_values and all(map(values.is_computed, self._inputs))
        self._before: dict[int, Tensor] = {}

    def run(self, kernel: Callable[[], Any]) -> Any:  # noqa: ANN401
        name = self._operator.name
        if name in _COUNTERS:
            return self._count()
        if name == "_amp_foreach_non_finite_check_and_unscale_":
            result = kernel()
            for gradient in self._given["self"]:
                values.forget(gradient)
            values.doubt(self._given["found_inf"])  # it stays 0, so the optimizer steps
            return result
        is_lacking = self._operator.is_in_a_library and not self._written
        if is_lacking and all(map(values.is_small, self._inputs)):
            kernel = self._make_results
        self._keep_inputs()
        outer, _thread.outer = _thread.outer, _thread.outer or self._operator
        try:
            result = kernel()
        finally:
            _thread.outer = outer
        if name in ("_local_scalar_dense", "equal"):
            return self._give_number()
        if name == "copy_" and not result.is_cuda:
            self._give_copy()
            return result
        results = tensors_in([result])
        self._fill(self._written or results)
        for tensor in results if self._written else ():
            if not any(tensor is each for each in self._written):
                values.forget(tensor)
        if not outer:
            guesses.see_operator(self._inputs + results)
        return result

    def _make_results(self) -> Any:  # noqa: ANN401
        given = {name: _mapped(item, lambda t: t.to("meta")) for name, item in self._given.items()}
        new = self._inputs[0].new_empty_strided
        shapes = self._operator.overload(**given)
        return _mapped(shapes, lambda t: new(t.shape, t.stride(), dtype=t.dtype))

    def _keep_inputs(self) -> None:
        """The kernel may change them, through a copy or another operator."""
        if self._operator.is_heavy or self._operator.unread.issuperset(self._operator.written):
            return
        for tensor in self._written:
            if values.is_small(tensor) and (self._has_values or not values.is_float(tensor)):
                self._before[id(tensor)] = values.read(tensor).clone()

    def _read(self, tensor: Tensor) -> Tensor:
        before = self._before.get(id(tensor))
        return values.read(tensor) if before is None else before

    def _on_cpu(self, read: Callable[[Tensor], Tensor]) -> Any:  # noqa: ANN401
        """Returns what the operator writes to its arguments, or else its result."""
        operator = self._operator

        def blank(tensor: Tensor) -> Tensor:
            return torch.empty(read(tensor).shape, dtype=tensor.dtype)

        given = {
            name: _mapped(item, blank if name in operator.unread else read)
            for name, item in self._given.items()
        }
        if "generator" in operator.names:
            given["generator"] = _generator
        overload = operator.overload
        if operator.name in ("gt", "lt") and self._compares_unknowns():
            overload = torch.ops.aten.ge.Tensor  # a search goes on while it may find better
        result = overload(**given)
        return [given.get(name) for name in operator.written] or result

    def _compares_unknowns(self) -> bool:
        unknown = [t for t in self._inputs if values.is_float(t) and not values.holds_values(t)]
        return len(unknown) == 2 and not self._written

    def _fill(self, outputs: list[Tensor]) -> None:
        operator = self._operator
        is_small = all(map(values.is_small, outputs + self._inputs))
        is_exact = self._has_values and is_small
        try:
            if operator.is_heavy or not outputs:
                pass
            elif not is_exact and operator.name in _CHOOSERS and self._choose(outputs):
                return
            elif is_exact or (is_small and not any(map(values.is_float, outputs))):
                for at, result in enumerate(tensors_in([self._on_cpu(self._read)])):
                    values.write(outputs[at], result, self._is_computed)
                return
            elif len(outputs) == 1 and self._assume(outputs[0]):
                return
        except (RuntimeError, IndexError, ValueError):
            pass  # the CPU lacks this operator, or refuses the stand-ins
        for tensor in outputs:
            values.forget(tensor)

    def _choose(self, outputs: list[Tensor]) -> bool:
        source, positions = self._inputs[0], outputs[-1]
        gives_positions = len(outputs) == 2 or self._operator.name in _ONLY_POSITIONS
        if not gives_positions or not values.is_small(positions) or not source.numel():
            return False
        dimension = self._given.get("dim", None if self._operator.name[:3] == "arg" else -1)
        if dimension is None or not source.dim():
            dimension, choices = 0, source.numel()
        else:
            dimension, choices = dimension % source.dim(), source.shape[dimension]
        if positions.dim() < source.dim():
            dimension = positions.dim()
        for tensor in outputs:
            values.forget(tensor)
        values.write(positions, _spread(positions.shape, dimension, choices), computed=False)
        return True

    def _assume(self, output: Tensor) -> bool:
        """What holds for the first items of large inputs is taken to hold for all. So none is found
        to be infinite, however a program asks."""
        if output.dtype is not torch.bool and (values.is_float(output) or output.numel() > 1):
            return False
        stand_in = tensors_in([self._on_cpu(_first_item)])[0].flatten()[0]
        if values.is_small(output):
            values.write(output, stand_in, computed=False)
        else:
            values.assume(output, stand_in.item())
        return True

    def _give_number(self) -> object:
        is_small = all(map(values.is_small, self._inputs))
        number = self._on_cpu(values.read if is_small else _first_item)
        if not self._is_computed:
            _see_read(torch.tensor(number))
        return number

    def _give_copy(self) -> None:
        copy, source = self._written[0], self._inputs[0]
        read = values.read(source)
        if copy.numel() <= values.MAX_INTEGERS:
            values.on_host(copy).copy_(read)
        if not self._is_computed:
            _see_read(read)

    def _count(self) -> Any:  # noqa: ANN401
        name, source = self._operator.name, self._inputs[0]
        if name != "nonzero":
            found = self._on_cpu(values.read)
            result = _mapped(found, lambda t: source.new_empty(t.shape, dtype=t.dtype))
        else:
            if values.is_small(source):
                found = values.read(source).nonzero()
            else:
                count = source.numel() if _first_item(source) else 0
                found = torch.zeros((), dtype=torch.int64).expand(count, source.dim())
            result = self._given.get("out", source.new_empty(0, dtype=torch.int64))
            result.resize_(found.shape).as_strided_(found.shape, (1, len(found)))  # as CUDA's does
        is_computed = self._is_computed and values.is_small(source)
        for at, tensor in enumerate(tensors_in([result])):
            values.write(tensor, tensors_in([found])[at], is_computed)
        if not is_computed:
            count = len(tensors_in([found])[0])
            what = "items are selected" if name == "nonzero" else f"items {name.strip('_2')} keeps"
            guesses.report(f"how many {what}, taken as {count:,} of {source.numel():,}", True)
        return result
