"""Small programs for the tests of lifetimes and advice: lifetime_cases.py CASE[:OPTION,...]...

Each case runs in a forked child, as in roles_cases.py. An option turns a knob.
"""

import contextlib
import gc
import json
import os
import resource
import sys
import traceback
import weakref
from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.utils.checkpoint import checkpoint


def stack(depth, width):
    return nn.Sequential(*(nn.Sequential(nn.Linear(width, width), nn.ReLU()) for _ in range(depth)))


def finish(loss, optimizer):
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


def wordy():
    model = nn.Sequential(nn.Embedding(4000, 8), nn.Linear(8, 4000))
    return model, torch.optim.SGD(model.parameters(), 0.1)


def loss_of(model, tokens, in_chunks):
    def part(hidden, wanted):
        return cross_entropy(model[1](hidden), wanted)

    if not in_chunks:
        return cross_entropy(model(tokens), tokens)
    chunks = zip(model[0](tokens).chunk(16), tokens.chunk(16))
    return sum(checkpoint(part, *chunk, use_reentrant=False) for chunk in chunks)


def stale(options):
    model, optimizer = wordy()
    tokens = torch.zeros(1024, dtype=torch.long)
    for _ in range(3):
        logits = model(tokens)  # makes the logits
        loss = cross_entropy(logits, tokens)
        if "del" in options:
            del logits
        finish(loss, optimizer)


def uneven(options):
    model, optimizer = wordy()
    for step in range(1, 13):
        tokens = torch.zeros(2, 1024 if step == 9 and "capped" not in options else 64).long()
        finish(cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()), optimizer)


def teacher(options):
    large, small, x = stack(16, 16), stack(2, 16), torch.ones(65536, 16)
    optimizer = torch.optim.SGD(small.parameters(), 0.1)
    for _ in range(3):
        with torch.set_grad_enabled("no_grad" not in options):
            target = large(x).detach() if "detach" in options else large(x)
        if "killed" in options:
            os.kill(os.getpid(), 9)
        finish(mse_loss(small(x), target), optimizer)


class Scored(nn.Module):
    def __init__(self):
        super().__init__()
        self.model = wordy()[0]

    def forward(self, tokens):
        return cross_entropy(self.model(tokens), tokens)


def reference(options):
    """The untrained model has a loss of its own, and its backward pass comes first."""
    model, fixed, tokens = Scored(), Scored(), torch.zeros(1024, dtype=torch.long)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        loss = model(tokens)
        with torch.set_grad_enabled("no_grad" not in options):
            other = fixed(tokens)
        finish(loss - other, optimizer)


def critic(_options):
    """The second model is in no optimizer, but the first one's gradients come through it."""
    large, small, x = stack(8, 16), stack(1, 16), torch.ones(65536, 16)
    optimizer = torch.optim.SGD(small.parameters(), 0.1)
    for _ in range(3):
        finish(large(small(x)).sum(), optimizer)


def backbone(options):
    model, x = nn.Sequential(stack(24, 1024), nn.Linear(1024, 4)), torch.ones(4, 1024)
    model[0].requires_grad_("frozen" not in options)
    optimizer = torch.optim.AdamW(model[1].parameters())
    for _ in range(3):
        finish(model(x).sum(), optimizer)


def wide(options):
    model, x = stack(4, 1024), torch.ones(2, 1024).to(device(options))
    choice = {"fused": True} if "fused" in options else {"foreach": True}
    optimizer = torch.optim.AdamW(model.to(x.device).parameters(), **choice)
    for _ in range(3):
        finish(model(x).sum(), optimizer)


def resumed(options):
    model, x = stack(4, 1024), torch.ones(2, 1024)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    saved = {name: torch.ones(each.shape) for name, each in model.state_dict().items()}
    model.load_state_dict(saved)
    saved["unread"] = torch.empty(1 << 20)
    if "del" in options:
        del saved
    for _ in range(4):
        finish(model(x).sum(), optimizer)


def late_zero(options):
    model, x = stack(24, 256), torch.ones(512, 256)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        loss = model(x).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if "early" in options:
            optimizer.zero_grad()


def prepared(_options):
    """The first steps read only a few of the batches, and none of the data for evaluation."""
    model = stack(1, 16)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    batches, held_out = [torch.ones(16384, 16) for _ in range(24)], torch.ones(24, 16384, 16)
    for x in batches:
        finish(model(x).sum(), optimizer)
    with torch.no_grad():
        for x in held_out:
            model.eval()(x)


@torch.no_grad()
def features(options):
    model, x, kept = stack(1, 16), torch.ones(4, 1024, 16), []
    for _ in range(200):  # so that each step is only a little above the one before
        hidden = model(x)
        first = hidden[:, 0]
        kept.append(
            hidden if "whole" in options else first.clone() if "clone" in options else first
        )
    if "whole" not in options:
        torch.cat(kept)


def validated(options):
    model, optimizer = wordy()
    tokens = torch.zeros(128, dtype=torch.long)
    for _ in range(2):
        model.train()
        for _ in range(3):
            finish(cross_entropy(model(tokens), tokens), optimizer)
        model.eval()
        with torch.no_grad():
            reduce = (lambda x: x.argmax(-1)) if "reduced" in options else (lambda x: x)
            torch.cat([reduce(model(tokens)) for _ in range(12)])


class Wave(nn.Module):
    def forward(self, x):
        return x.sin().cos().sin()


WAVE = Wave()  # which no model owns


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(16, 16)

    def forward(self, x):
        return WAVE(self.linear(x))


class Deep(nn.Module):
    def __init__(self, recomputes):
        super().__init__()
        self.blocks, self.recomputes = nn.ModuleList(Block() for _ in range(8)), recomputes

    def forward(self, x):
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.recomputes else block(x)
        return x


def device(options):
    return "cuda" if "cuda" in options else "cpu"


def deep(options):
    model = Deep("recompute" in options).to(device(options))
    if "compiled" in options:
        for block in range(8):
            model.blocks[block] = nn.Sequential(nn.Linear(16, 128), nn.GELU(), nn.Linear(128, 16))
        model = torch.compile(model, backend="aot_eager")
    parts = 8 if "eighths" in options else 2 if "accumulate" in options else 1
    x = torch.ones(32768, 16, device=device(options))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        for part in x.chunk(parts):
            lower = torch.autocast(device(options), torch.bfloat16, enabled="autocast" in options)
            with lower:
                loss = model(part).sum()
            loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def even(options):
    """All that it saves has one size, so compiled code shows no blocks."""
    model, x = stack(25, 16), torch.ones(32768, 16)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    length = 5 if "runs" in options else 1 if "each" in options else 0

    def run(x, layers):
        for layer in layers:
            x = layer(x)
        return x

    @torch.compile(backend="aot_eager")
    def forward(x):
        if not length:
            return model(x)
        for first in range(0, 25, length):
            x = checkpoint(run, x, list(model)[first : first + length], use_reentrant=False)
        return x

    for _ in range(3):
        finish(forward(x).sum(), optimizer)


def encoder(options):
    """Autocast leaves its norms and its residuals in float32."""
    layers = (nn.TransformerEncoderLayer(64, 2, 256, 0.0, batch_first=True) for _ in range(4))
    model, x = nn.Sequential(*layers).cuda(), torch.ones(256, 64, 64, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        with torch.autocast("cuda", torch.bfloat16, enabled="autocast" in options):
            loss = model(x).sum()
        finish(loss, optimizer)


def refused(options):
    """There is room for the logits of the last step, but not for their softmax."""
    model, optimizer = wordy()
    for rows in [16] * (0 if "first" in options else 4) + [4096]:
        if rows > 16:
            used = int(Path("/proc/self/status").read_text().split("VmData:")[1].split()[0])
            resource.setrlimit(resource.RLIMIT_DATA, ((used << 10) + (100 << 20), -1))
        tokens = torch.zeros(rows, dtype=torch.long)
        with contextlib.suppress(RuntimeError):
            finish(loss_of(model, tokens, "chunked" in options and rows > 16), optimizer)


def killed(_options):
    model, _optimizer = wordy()
    tokens = torch.zeros(1024, dtype=torch.long)
    loss = cross_entropy(logits := model(tokens), tokens)
    os.kill(os.getpid(), 9)
    return loss, logits


def generated(_options):
    """As Inductor does, it runs code from a file that is named by a hash."""
    made = {}
    exec(compile("def call(x): return x + 1", f"/cache/c{'a7' * 25}b.py", "exec"), made)
    made["call"](torch.ones(1024, 1024))  # calls generated code


def compiled_optimizer(options):
    model = nn.Linear(4, 4)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    step = torch.compile(optimizer.step, backend="eager")
    for _ in range(5):
        for _ in range(2):
            model(torch.ones(4)).sum().backward()
        step()
        optimizer.zero_grad()
    if "unfinished" in options:
        model(torch.ones(4)).sum().backward()
    if "gone" in options:
        left = weakref.ref(optimizer)
        del optimizer, step
        gc.collect()
        assert not left()
    model(torch.ones(4))  # in place of the exit, which a fork skips


def odd(_options):
    """Tensors whose sizes or data PyTorch would refuse to give, or give by running Python."""

    class Sized(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
            sys.exit(f"{function} was called")

    model, dense = nn.Sequential(nn.Identity()), torch.ones(256, 256)
    for each in (
        dense.to_sparse(),
        torch.nested.nested_tensor([dense, dense[1:]]),
        dense.to("meta"),
        dense.view(2, 2, 2, 2, 2, 2, -1),
        dense.to_mkldnn(),
    ):
        model(each * 2)
    model(torch.Tensor._make_subclass(Sized, dense, dispatch_sizes_strides_policy="sizes"))
    lazy = dense._lazy_clone()
    model(lazy + 1)
    assert torch._C._is_cow_tensor(lazy)


def main():
    torch.set_num_threads(1)
    __import__("torch._dynamo")  # an optimizer imports it
    for case in sys.argv[1:]:
        name, _, options = case.partition(":")
        if pid := os.fork():
            if os.waitpid(pid, 0)[1] and "killed" not in case:
                sys.exit(f"{case} failed")
            print(json.dumps({"case": case, "pid": pid}), flush=True)
            continue
        try:
            globals()[name](set(options.split(",")))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


if __name__ == "__main__":
    main()
