"""Work of real size, for an emulated GPU: `dry_figures.py NAME` prints what NAME returns."""

import json
import resource
import struct
import sys
from pathlib import Path

import torch
import torch.nn.functional as F

BF16 = torch.bfloat16
WIDTH, WORDS = 4096, 128256


def trained(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="cuda").requires_grad_()


def labels(count):
    return torch.zeros(count, dtype=torch.long, device="cuda")


# Each of these is a generator that makes one pass, forward and backward, for each item.


def cross_entropy(classes):
    scores, wanted = trained(16384, classes), labels(16384)
    while True:
        yield F.cross_entropy(scores, wanted).backward()


def kl_div(classes):
    ours = F.log_softmax(trained(16384, classes), 1)
    theirs = torch.empty_like(ours)
    while True:
        yield F.kl_div(ours, theirs, reduction="batchmean").backward(retain_graph=True)


def swiglu(length):
    weights = [trained(11008, WIDTH, dtype=BF16) for _ in range(2)]
    last, hidden = trained(WIDTH, 11008, dtype=BF16), trained(4, length, WIDTH, dtype=BF16)
    while True:
        result = F.linear(F.silu(F.linear(hidden, weights[0])) * F.linear(hidden, weights[1]), last)
        result.backward(torch.empty_like(result), retain_graph=True)
        del result
        yield


def linear_and_loss(tokens):
    head, _rival = (trained(WORDS, WIDTH, dtype=BF16) for _ in range(2))
    hidden, wanted = trained(tokens, WIDTH, dtype=BF16), labels(tokens)
    while True:
        yield F.cross_entropy(F.linear(hidden, head), wanted).backward()


def layers(*cases):
    """The peak of each NAME:SIZE in MiB, once its gradients exist."""
    peaks = {}
    for case in cases:
        name, size = case.split(":")
        passes = globals()[name](int(size))
        next(passes)
        torch.cuda.reset_peak_memory_stats()
        next(passes)
        peaks[case] = torch.cuda.max_memory_allocated() / 2**20
        passes.close()
        torch.cuda.empty_cache()
    return peaks


def save_hollow(model, path):
    """A safetensors file whose data are a hole."""
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, weight in model.state_dict().items():
        start, end = end, end + 2 * weight.numel()
        header[name] = {"dtype": "BF16", "shape": weight.shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(file.tell() + end)


def llama_8b():
    from transformers import AutoModelForCausalLM, LlamaConfig

    config = LlamaConfig(vocab_size=WORDS, intermediate_size=14336, num_key_value_heads=8)
    config.save_pretrained("llama")
    with torch.device("meta"):
        save_hollow(AutoModelForCausalLM.from_config(config), Path("llama/model.safetensors"))
    model = AutoModelForCausalLM.from_pretrained("llama", dtype=BF16, device_map="cuda").train()
    optimizer, ids = torch.optim.AdamW(model.parameters(), fused=True), labels(1024)[None]
    for _ in range(2):
        optimizer.zero_grad()
        model(ids, labels=ids, use_cache=False).loss.backward()
        optimizer.step()
    return {
        "held": torch.cuda.memory_allocated(),
        "reserved": torch.cuda.max_memory_reserved(),
        "host": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
    }


def optimizer_for_each_weight(when):
    """It never ends by itself. Its peak comes in the second step, when there is state."""
    model = torch.nn.Sequential(*(torch.nn.Linear(256, 256, device="cuda") for _ in range(150)))
    optimizers = {each: torch.optim.Adam([each]) for each in model.parameters()}

    def update(weight):
        optimizers[weight].step()
        weight.grad = None

    for weight in optimizers if when == "during" else ():
        weight.register_post_accumulate_grad_hook(update)
    while True:
        model(torch.empty(4096, 256, device="cuda")).sum().backward()
        for weight in optimizers if when == "after" else ():
            update(weight)
        print(torch.cuda.max_memory_reserved())


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
