"""Inference that is all dispatch, for long enough to use the operators' head start up."""

import sys
import time

import torch

MIB = 1 << 20
PASSES, ODD_PASS = 600, 550
case = sys.argv[1]
kept = []


class Busy(torch.nn.Module):
    def forward(self, x):
        for _ in range(200):
            x = x.t()  # three events each
        return x + torch.tensor(0.0)  # which has an event that is no operator


class Odd(torch.nn.Module):
    """Does something new in one late pass, with no sign of it in the input."""

    def forward(self, x, number):
        if case == "spike" and number == ODD_PASS:
            zeros = torch.zeros(1024, 4096)
            wide = zeros.to(torch.float64)
            sines = torch.ops.aten.sin(zeros)
            del zeros, wide, sines
        if case == "large_leak":
            kept.append(torch.ones(MIB // 16))
        if case == "small_leak":
            kept.extend(torch.ones(2048) for _ in range(8))
        with torch.profiler.record_function("mine"):
            return torch.cat([torch.ones(MIB // 16), x.flatten()])[:16].clone()


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(_context, x):
        return x * 2


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.busy, self.linear, self.odd = Busy(), torch.nn.Linear(16, 16), Odd()

    def forward(self, x, number):
        if case == "function":
            x = Twice.apply(x)
        return self.odd(self.linear(self.busy(self.busy(x))), number)


net, x = Net(), torch.ones(16, 16)
with torch.set_grad_enabled(case == "graphs"):
    for number in range(PASSES):
        net(x, number)
        if case == "pauses":
            x.neg()
    if case == "pauses":
        time.sleep(0.5)
        for _ in range(10):
            torch.ones(MIB).cos()
    if case == "profiled":
        with torch.profiler.profile() as profile:
            net(x, 0)
        print(sum(event.name == "aten::linear" for event in profile.events()))
