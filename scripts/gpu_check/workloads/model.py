"""A model's tensors by role and by line, as PyTorch counts them."""

import inspect
from collections.abc import Iterable
from typing import Any

from . import MIB, Facts
from .pytorch import WIDTH, Transformer, new, torch, totals


def size_of(tensors: Iterable[Any]) -> int:
    return sum(each.nbytes for each in tensors if each.is_cuda)


def roles() -> Facts:
    """The peak comes at the start of the second backward pass, with every role of training held."""
    transformer = Transformer()
    transformer.train()
    before = torch.cuda.memory_allocated()
    loss = transformer.model(torch.ones(8, 128, WIDTH, device="cuda")).sum()
    activations = torch.cuda.memory_allocated() - before
    temporaries = 256 * MIB

    def use_scratch(_gradient: object) -> None:
        new(temporaries)

    loss.register_hook(use_scratch)
    loss.backward()
    parameters = list(transformer.model.parameters())
    states = transformer.optimizer.state.values()
    lasting = {
        "weights": size_of(parameters),
        "gradients": size_of(each.grad for each in parameters),
        "optimizer_state": size_of(each for state in states for each in state.values()),
    }
    unused = size_of([transformer.words.weight, transformer.batch, transformer.caches[0]])
    return {
        "lasting": lasting,
        "passing": {"activations": activations, "temporaries": temporaries},
        "workspace_bytes": before - sum(lasting.values()) - unused,
        **totals(),
    }


def batches(size: str, steps: int = 4) -> Facts:
    transformer = Transformer()
    transformer.batch = torch.randn(int(size), 128, WIDTH, device="cuda")
    for _ in range(steps):
        transformer.train()
    return totals()


def for_dry_run() -> Facts:
    """It ends by itself, before a dry run would end it."""
    facts = batches("16", steps=2)
    free, total = torch.cuda.mem_get_info()
    return {
        **facts,
        "max_memory_reserved": torch.cuda.max_memory_reserved(),
        "outside_bytes": total - free - torch.cuda.memory_reserved(),
        "capability": torch.cuda.get_device_capability(),
    }


def this_line() -> int:
    return inspect.stack(0)[1].lineno


def lines() -> Facts:
    """On a GPU the gradient is made by autograd's thread, which has no Python frames."""
    weight, made = torch.ones(8 * MIB, device="cuda", requires_grad=True), this_line()
    result, computed = weight.mul(2), this_line()
    _, differentiated = result.backward(result), this_line()
    sizes = dict.fromkeys([made, computed, differentiated], weight.nbytes)
    return {"file": __file__, "lines": list(sizes.items()), **totals()}
