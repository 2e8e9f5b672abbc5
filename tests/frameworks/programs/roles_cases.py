"""Small models for the tests of roles: roles_cases.py CASE[:OPTION,...]...

Each case runs in a forked child, so that all share one import of PyTorch and each has a capture of
its own. A child prints a line of JSON: its case, its pid and what PyTorch says of its tensors.
"""

import contextlib
import json
import os
import sys
import traceback
import types

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


class Attention(nn.Module):
    def __init__(self, width, eager):
        super().__init__()
        self.qkv, self.eager = nn.Linear(width, 3 * width), eager

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        if self.eager:
            mixed = (q @ k.transpose(-1, -2)).softmax(-1) @ v
        else:
            mixed = functional.scaled_dot_product_attention(q, k, v)
        return mixed.transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self, width, eager):
        super().__init__()
        self.norm, self.attn = nn.LayerNorm(width), Attention(width, eager)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        x = x + self.attn(self.norm(x))
        return x + self.mlp(x)


class Model(nn.Module):
    def __init__(self, options, width=64, depth=4, vocab=64):
        super().__init__()
        self.options = options
        self.embed = nn.Embedding(vocab, width)
        self.blocks = nn.ModuleList(Block(width, "eager" in options) for _ in range(depth))
        self.lm_head = nn.Linear(width, vocab, bias=False)
        if "tied" in options:
            self.lm_head.weight = self.embed.weight
        if "frozen" in options:
            self.blocks[:2].requires_grad_(False)

    def loss(self, x, tokens):
        return functional.cross_entropy(self.lm_head(x), tokens, reduction="sum")

    def forward(self, tokens):
        x = self.embed(tokens)
        for block in self.blocks:
            x = (
                checkpoint(block, x, use_reentrant=False)
                if "recompute" in self.options
                else block(x)
            )
        x, tokens = x.flatten(0, 1), tokens.flatten()
        if "chunked" not in self.options:
            return self.loss(x, tokens)
        chunks = zip(x.chunk(32), tokens.chunk(32))
        return sum(checkpoint(self.loss, *chunk, use_reentrant=False) for chunk in chunks)


def size_of(tensors):
    """Each storage counts once."""
    tensors = [getattr(each, "_local_tensor", each) for each in tensors if torch.is_tensor(each)]
    storages = [each.untyped_storage() for each in tensors]
    return sum({each.data_ptr(): each.nbytes() for each in storages}.values())


def sizes(model, optimizer, device="cpu"):
    state = [each for values in optimizer.state.values() for each in values.values()]
    return {
        "weights": size_of([*model.parameters(), *model.buffers()]),
        "gradients": size_of([each.grad for each in model.parameters()]),
        "optimizer_state": size_of([each for each in state if each.device.type == device]),
    }


def start_tracker(options):
    if "tracked" not in options:
        return NoTracker()
    from torch.distributed._tools.mem_tracker import MemTracker

    return MemTracker()


class NoTracker(contextlib.nullcontext):
    def track_external(self, *_):
        pass

    reset_mod_stats = track_external


def peak_of(tracker):
    """What PyTorch's own tracker found at the peak, under its own names."""
    if isinstance(tracker, NoTracker):
        return {}
    peak = max(tracker.get_tracker_snapshot("peak").values(), key=lambda each: each["Total"])
    return {getattr(key, "value", key): value for key, value in peak.items()}


def die_in(optimizer):
    """The next step makes its state, and then the process is killed."""
    real = optimizer._init_group
    optimizer._init_group = lambda *arguments: (real(*arguments), os.kill(os.getpid(), 9))


def train(model, loss_of, options):
    parameters = [each for each in model.parameters() if each.requires_grad]
    kind = torch.optim.SGD if "sgd" in options else torch.optim.AdamW
    optimizer = kind(parameters, lr=1e-4)
    tracker = start_tracker(options)
    tracker.track_external(model, optimizer)
    with tracker:
        for _ in range(2):
            for _ in range(2 if "accumulate" in options else 1):
                with torch.autocast("cpu", enabled="autocast" in options):
                    loss = loss_of()
                loss.backward()
                del loss
                tracker.reset_mod_stats()
            if "killed" in options:
                die_in(optimizer)
            optimizer.step()
            facts = sizes(model, optimizer, parameters[0].device.type)
            optimizer.zero_grad()
    return facts | peak_of(tracker)


def spread(model, options, device):
    """It is one of four ranks. PyTorch's fake group stands for the others."""
    from torch.testing._internal.distributed.fake_pg import FakeStore

    if "ddp" in options:  # which checks what the others send
        torch.distributed.init_process_group(
            "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
        )
        return nn.parallel.DistributedDataParallel(
            model, gradient_as_bucket_view="views" in options
        )
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=4)
    from torch.distributed import fsdp

    if "flat" in options:
        return fsdp.FullyShardedDataParallel(
            model, auto_wrap_policy=fsdp.wrap.ModuleWrapPolicy([Block])
        )
    mesh = torch.distributed.device_mesh.init_device_mesh(device, (4,))
    for module in [*model.blocks, model]:
        fsdp.fully_shard(module, mesh=mesh)
    return model


def language(options, batch, length, **shape):
    device = "cuda" if "cuda" in options else "cpu"
    model = called = Model(options, **shape).to(device)
    if {"ddp", "fsdp"} & options:
        called = spread(model, options, device)
    if "compiled" in options:
        called = torch.compile(model, backend="aot_eager")
    tokens = torch.zeros(batch, length, dtype=torch.long, device=device)
    return train(model, lambda: called(tokens), options)


def deep(options):
    return language(options, 16, 64, depth=12)


def wide(options):
    return language(options, 1, 8, width=256)


def wordy(options):
    return language(options, 16, 64, width=16, depth=1, vocab=4000)


def long(options):
    return language(options, 1, 512, width=16)


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(_context, x):
        return 2 * x


def evaluate(options):
    model, tokens = Model(options, depth=24), torch.zeros(16, 64, dtype=torch.long)
    if "trained" in options:
        train(model, lambda: model(tokens[:1]), {"sgd"})
    if "function" in options:
        for block in model.blocks:
            block.register_forward_hook(lambda _module, _inputs, x: Doubled.apply(x))
    model.requires_grad_("all_frozen" not in options)
    with torch.set_grad_enabled("no_grad" not in options):
        model(tokens)


class Remembering(nn.Linear):
    def __init__(self):
        super().__init__(64, 64)
        self.register_buffer("cache_k", torch.zeros(64, 0, 64))
        self.cache_v = torch.zeros(64, 0, 64)

    def forward(self, x):
        self.cache_k = torch.cat([self.cache_k, x], dim=1)
        self.cache_v = torch.cat([self.cache_v, x], dim=1)
        return super().forward(x)


def remember(_options):
    model = nn.Sequential(*(Remembering() for _ in range(8)))
    model.register_forward_hook(lambda *_: torch.ones(1 << 20).sum())  # the peak of each call
    with torch.no_grad():
        for _ in range(40):
            model(torch.ones(64, 1, 64))
    return {"kv_cache": size_of([each for at in model for each in (at.cache_k, at.cache_v)])}


def too_large(_options):
    """The device has room for the weights, the gradients and a part of the state."""
    model = nn.Sequential(*(nn.Linear(2048, 2048, bias=False, device="cuda") for _ in range(18)))
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.ones(1, 2048, device="cuda")).sum().backward()
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        optimizer.step()
    return sizes(model, optimizer, "cuda")


def workspaces(options):
    """Each activation is 32 KiB, and cuBLAS gets 32 MiB for one product or for good."""
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    os.environ["TORCH_CUBLAS_WORKSPACE_CACHE"] = str(int("cached" in options))
    model = nn.Sequential(*(nn.Linear(1024, 1024, "bias" in options, "cuda") for _ in range(4)))
    with torch.no_grad():
        model(torch.ones(8, 1024, device="cuda"))
    return {"weights": size_of(model.parameters()), "peak": torch.cuda.max_memory_allocated()}


def quantised(_options):
    """Scales lie beside a plain weight, or as in bitsandbytes in a state that has a state."""

    class Packed(nn.Parameter):
        pass

    model, parts = nn.Sequential(nn.Identity(), nn.Identity()), []

    def new(mib):
        parts.append(torch.empty(mib << 20, dtype=torch.uint8, device="cuda"))
        return parts[-1]

    model[0].weight, model[1].weight = nn.Parameter(new(16), False), Packed(new(16), False)
    model[0].weight.scales = new(4)
    inner = types.SimpleNamespace(absmax=new(1))
    model[1].weight.quant_state = types.SimpleNamespace(absmax=new(2), state2=inner)
    model[1].weight.module = model[1]
    model[1].last_input = torch.empty(1 << 20, device="cuda")
    model[0].bias = nn.Parameter(new(4).view(torch.float))
    model[0].bias.main_grad = torch.empty(1 << 20, device="cuda")
    model(model[1].last_input)
    return {"weights": size_of(parts)}


def closure(_options):
    """As Lightning does, it runs both passes inside the optimizer's step."""
    model, tokens = nn.Embedding(1, 4000), torch.zeros(1000, dtype=torch.long)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    optimizer.step(lambda: functional.cross_entropy(model(tokens), tokens).backward())


def number(options, name, default):
    """An option such as "batch=8"."""
    return next(
        (int(each[len(name) + 1 :]) for each in options if each.startswith(f"{name}=")), default
    )


def resnet(options):
    from torchvision.models import resnet18

    model, images = resnet18(), torch.ones(number(options, "batch", 4), 3, 224, 224)
    return train(model, lambda: model(images).sum(), options)


def mapped(options):
    model = Model(options, width=256)
    torch.save(model.state_dict(), name := f"weights{os.getpid()}.pt")
    model.load_state_dict(torch.load(name, mmap=True), assign=True)
    with torch.no_grad():
        model(torch.zeros(1, 8, dtype=torch.long))
    return {"weights": size_of(model.parameters())}


def generate(options):
    from transformers import LlamaConfig, LlamaForCausalLM

    shape = {"hidden_size": 128, "intermediate_size": 64, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=64, num_hidden_layers=8, **shape))
    result = model.generate(
        torch.ones(32, 2, dtype=torch.long),
        min_new_tokens=40,
        max_new_tokens=40,
        pad_token_id=0,
        return_dict_in_generate=True,
        cache_implementation="static" if "static" in options else None,
        disable_compile=True,
    )
    layers = result.cache.layers
    return {"kv_cache": size_of([each for at in layers for each in (at.keys, at.values)])}


def llama(options):
    from transformers import LlamaConfig, LlamaForCausalLM

    width, depth, vocab, batch = (256, 4, 16000, 16) if "full" in options else (64, 2, 4000, 4)
    config = LlamaConfig(
        vocab_size=vocab,
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=depth,
        num_attention_heads=4,
        attn_implementation="eager" if "eager" in options else "sdpa",
    )
    shape = number(options, "batch", batch), number(options, "length", 128)
    model, tokens = LlamaForCausalLM(config), torch.ones(shape, dtype=torch.long)
    return train(model, lambda: model(tokens, labels=tokens, use_cache=False).loss, options)


def trainer(options):
    """With "full" it downloads distilgpt2. Otherwise it loads a small model of that kind."""
    import transformers

    name = "distilbert/distilgpt2"
    if "full" not in options:
        config = transformers.GPT2Config(vocab_size=4000, n_embd=128, n_layer=2, n_head=4)
        transformers.GPT2LMHeadModel(config).save_pretrained(name := f"model{os.getpid()}")
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    if "lora" in options:
        import peft

        model = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM"))
    facts, tracker = {}, start_tracker(options)

    class Measure(transformers.TrainerCallback):
        def on_train_begin(self, *_, optimizer, **__):
            tracker.track_external(model, optimizer.optimizer)

        def on_substep_end(self, *_, **__):
            tracker.reset_mod_stats()

        def on_optimizer_step(self, *_, optimizer, **__):
            facts.update(sizes(model, optimizer))
            tracker.reset_mod_stats()

    tokens = torch.ones(128, dtype=torch.long)
    arguments = transformers.TrainingArguments(
        "trained",
        max_steps=2,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2 if "accumulate" in options else 1,
        save_strategy="no",
        use_cpu=True,
        disable_tqdm=True,
    )
    data = [{"input_ids": tokens, "labels": tokens}] * 8
    with tracker:
        transformers.Trainer(model, arguments, train_dataset=data, callbacks=[Measure]).train()
    return facts | peak_of(tracker)


def run(case):
    name, _, options = case.partition(":")
    facts = globals()[name](set(options.split(",")))
    print(json.dumps({"case": case, "pid": os.getpid(), "facts": facts}), flush=True)


def main():
    torch.set_num_threads(1)
    __import__("torch._dynamo")  # an optimizer imports it
    if any(case.startswith(("generate", "llama", "trainer")) for case in sys.argv):
        __import__("transformers.modeling_utils")
    for case in sys.argv[1:]:
        if pid := os.fork():
            status = os.waitpid(pid, 0)[1]
            if status and "killed" not in case:
                sys.exit(f"{case} failed")
            if status:
                print(json.dumps({"case": case, "pid": pid, "facts": None}), flush=True)
            continue
        try:
            run(case)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


if __name__ == "__main__":
    main()
