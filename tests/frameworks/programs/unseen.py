"""unseen.py CASE: prints what must be the same with memspy and without it."""

import contextlib
import functools
import signal
import sys
import threading
import time

import torch

import memspy


def graphs(function, **options):
    found = []

    def backend(graph, _inputs):
        found.append([node.name for node in graph.graph.nodes if node.op.startswith("call")])
        return graph.forward

    try:
        torch.compile(function, backend=backend, **options)(torch.ones(2))
    except torch._dynamo.exc.Unsupported:
        return "unsupported"
    return found


@memspy.op("plain")
def plain(x, *, scale=2):
    return x.sin() * scale


@memspy.op("broken")
def broken(x):
    x = x.sin()
    torch._dynamo.graph_break()
    return x.cos()


@memspy.op("generator")
def generator(x):
    yield x.sin()


@memspy.op("cached")
@functools.lru_cache
def cached(number):
    return number + 1


def block(x):
    with memspy.op("block"):
        x = x.sin()
    return x + 1


def compiled():
    built_in = memspy.op("built-in")(torch.relu)
    module = memspy.op("module")(torch.nn.Linear(2, 2))
    for function in (
        plain,
        block,
        lambda x: plain(x.cos(), scale=3) + 1,
        lambda x: sum(generator(x)) + 1,
        lambda x: x.sin() * cached(2),
        lambda x: module(built_in(x.cos())),
    ):
        print(graphs(function, fullgraph=True))
    print(graphs(lambda x: broken(x + 1) + 2))
    # More functions than one code object may be compiled for.
    made = [memspy.op("made")(eval(f"lambda x: x + {i}")) for i in range(12)]
    print([graphs(each, fullgraph=True) for each in made])
    if hasattr(torch.jit, "script"):
        print(torch.jit.script(scripted)(torch.zeros(2)))


@memspy.op("scripted")
def scripted(x):
    return torch.cos(x)


def module():
    linear = torch.nn.Linear(1024, 1024)
    print(memspy.op("net")(linear) is linear)
    linear(torch.ones(1024, 1024))


def signals():
    class Model(torch.nn.Sequential):
        def forward(self, x):
            return x

    def handler(*_):
        raised.append(1)
        raise RuntimeError

    signal.signal(signal.SIGALRM, handler)
    x, arrived = torch.ones(1, requires_grad=True), 0
    for _ in range(4):
        model = Model(*(torch.nn.Linear(1, 1) for _ in range(1000)))
        for _ in range(3):  # its layers are named in the first, and labelled in the others
            raised = []
            try:
                time.sleep(0.05)
                signal.setitimer(signal.ITIMER_REAL, 0.001)
                while not raised:
                    (model(x) * 2).backward()
            except RuntimeError:
                arrived += 1
    print(arrived)


def tuples():
    errors, done = [], threading.Event()

    def load():
        try:
            while not done.is_set():
                tuple(time.sleep(0.0002) for _ in range(3))
        except SystemError as error:
            errors.append(error)

    class Trainer:
        def fit(self):
            self.model = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(3000)))
            loader.start()
            self.model[0](torch.ones(4))

    loader = threading.Thread(target=load)
    with contextlib.ExitStack() as stack:
        stack.callback(done.set)
        Trainer().fit()
    loader.join()
    print(errors)


globals()[sys.argv[1]]()
