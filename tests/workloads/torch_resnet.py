"""ResNet with random weights, on the CPU. It knows nothing of memspy."""

import argparse
import os
import random
import signal
import time

import torch
import torchvision

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="resnet18")
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--iters", type=int, default=3)
parser.add_argument("--train", action="store_true", help="forward, backward and SGD step")
parser.add_argument("--leak", action="store_true", help="keep layer1's output each iteration")
parser.add_argument("--vary", action="store_true", help="a new input shape each iteration")
parser.add_argument("--kill", action="store_true", help="SIGKILL in the last iteration's layer3")
parser.add_argument("--time-loop", action="store_true", help="print the time of the loop alone")
args = parser.parse_args()

torch.manual_seed(0)
random.seed(0)
model = getattr(torchvision.models, args.model)(weights=None).train(args.train)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9) if args.train else None
kept = []
if args.leak:
    model.layer1.register_forward_hook(lambda _module, _inputs, out: kept.append(out.detach()))

start_ns = time.perf_counter_ns()
for iteration in range(args.iters):
    if args.kill and iteration == args.iters - 1:
        model.layer3.register_forward_hook(lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    shape = (random.randrange(96, 256), random.randrange(96, 256)) if args.vary else (224, 224)
    with torch.set_grad_enabled(args.train):
        output = model(torch.randn(args.batch, 3, *shape))
        if args.train:
            optimizer.zero_grad()
            output.square().mean().backward()
            optimizer.step()
if args.time_loop:
    print("measured_ns", time.perf_counter_ns() - start_ns)
print("ok", tuple(output.shape))
