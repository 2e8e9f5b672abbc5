"""A model whose tensors are so small that the cost per operator is all there is to measure."""

import time

import torch

OPERATORS = 20
PASSES = 5000

torch.set_num_threads(1)
model = torch.nn.Sequential(*(torch.nn.Tanh() for _ in range(OPERATORS)))
x = torch.ones(8)
with torch.no_grad():
    model(x)
    start_ns = time.perf_counter_ns()
    for _ in range(PASSES):
        model(x)
print("measured_ns", (time.perf_counter_ns() - start_ns) / (PASSES * OPERATORS))
