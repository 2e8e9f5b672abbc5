"""Programs for test_tensors.py: `tensor_cases.py NAME` prints what the function NAME returns."""

import ctypes
import json
import random
import sys

import torch

MIB = 1 << 20


def new(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def pytorchs_view():
    """Asks for memspy's report, and returns PyTorch's own figures for the same moment."""
    if report := getattr(ctypes.CDLL(None), "memspy_report", None):
        report(b"now.json")
    blocks = [block for each in torch.cuda.memory_snapshot() for block in each["blocks"]]
    free = [block["size"] for block in blocks if block["state"] == "inactive"]
    return {**torch.cuda.memory_stats(), "holes": [sum(free), max(free), len(free)]}


def churn():
    chance, tensors = random.Random(5), []
    for turn in range(1500):
        if tensors and chance.random() < 0.45:
            tensors.pop(chance.randrange(len(tensors)))
            continue
        try:
            tensors.append(new(int(2 ** chance.uniform(4, 27.5))))
        except torch.OutOfMemoryError:
            del tensors[::2]
        if turn % 400 == 0:
            torch.cuda.empty_cache()
    return pytorchs_view()


class Cache(torch.nn.Module):
    def forward(self):
        return new(12 * MIB)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cache = Cache()

    def forward(self):
        new(100 * MIB)
        return self.cache(), new(88 * MIB)


def fragmented():
    model = Model()
    kept = [model() for _ in range(9)]
    kept = [small for small, _ in kept]
    try:
        new(200 * MIB)
    except torch.OutOfMemoryError:
        return {**pytorchs_view(), "kept": len(kept)}
    return None


def profiled(device):
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        for size in 1000, MIB, 30 * MIB:
            torch.empty(size, dtype=torch.uint8, device=device)
    events = profile.profiler.kineto_results.events()
    return [[e.device_type().name, e.nbytes()] for e in events if e.name() == "[memory]"]


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
