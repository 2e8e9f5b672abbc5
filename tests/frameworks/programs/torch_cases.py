"""Small PyTorch programs, which print what they compute: torch_cases.py CASE [ARGUMENT...]"""

import copy
import gc
import hashlib
import pickle
import runpy
import sys
import threading

import torch
from torch import nn
from torch.profiler import record_function

MIB = 1 << 20
kept = []
torch.manual_seed(0)


def keep(mebibytes):
    kept.append(torch.empty(mebibytes * MIB, dtype=torch.uint8))


def digest(*tensors):
    return hashlib.sha256(b"".join(each.detach().numpy().tobytes() for each in tensors)).hexdigest()


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.act = nn.Linear(64, 64), nn.ReLU()

    def forward(self, x):
        return x + self.act(self.linear(x))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks, self.head = nn.Sequential(Block(), Block()), nn.Linear(64, 4)

    def forward(self, x):
        return self.head(self.blocks(x))


class Broken(Net):
    def forward(self, x):
        x = self.blocks(x)
        torch._dynamo.graph_break()
        return self.head(x)


def ranges():
    keep(1)
    first, second = record_function("first"), record_function("second")
    first.__enter__()
    second.__enter__()
    keep(2)
    first.__exit__(None, None, None)
    keep(3)
    ender = threading.Thread(target=second.__exit__, args=(None, None, None))
    ender.start()
    ender.join()
    keep(4)


def profiled():
    model = Net()
    with torch.profiler.profile(profile_memory=True) as profile, record_function("mine"):
        model(torch.ones(8, 64)).sum().backward()
    print(sorted((each.key, each.count) for each in profile.key_averages()))


def train():
    model, loss = Net(), nn.MSELoss()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(3):
        for _ in range(2):
            loss(model(torch.randn(8, 64)), torch.ones(8, 4)).backward()
        optimizer.step()
    print(digest(*model.parameters()))


def unusual_calls():
    model, x = Net(), torch.ones(8, 64)
    for _ in range(3):
        nn.MSELoss()(model.forward(x), torch.ones(8, 4))
    try:
        model.head(torch.ones(3))
    except RuntimeError:
        keep(1)


def renamed():
    """Each change comes after calls in which the same layers ran in the same order."""
    import memspy

    def call(model):
        for _ in range(3):
            model(torch.ones(4))

    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    call(model)
    memspy.op("mine")(model[1])
    call(model)
    call(type("Outer", (nn.Sequential,), {})(model))
    # Its parts come and go, and one may take the address of the last.
    model = type("Host", (nn.Module,), {"forward": lambda self, x: self.part(x)})()
    for kind in "First", "Second":
        model.part = None
        gc.collect()
        model.part = type(kind, (nn.Linear,), {})(4, 4)
        call(model)


def unowned():
    """Two layers call the same module, which no model owns. It calls another, and then a layer."""
    inner, model = nn.Tanh(), nn.Sequential()
    outer = type("Helper", (nn.Module,), {"forward": lambda _, x, layer: layer(inner(x))})()
    for _ in range(2):
        model.append(type("Part", (nn.Module,), {"forward": lambda it, x: outer(x, it.linear)})())
        model[-1].linear = nn.Linear(4, 4)
    with torch.no_grad():
        for _ in range(3000):
            model(torch.ones(4))


def transformed():
    model, x = Net().eval(), torch.ones(8, 64)
    model(x)
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    graphs = [torch.fx.symbolic_trace(model)]
    if hasattr(torch.jit, "script"):  # the newest PyTorch has dropped it
        graphs += [torch.jit.script(model), torch.jit.trace(model, x)]
    print(digest(*(each(x) for each in copies + graphs)), *(each.code for each in graphs))
    print(torch.export.export(model, (x,)).graph)


def compiled():
    def backend(graph, _inputs):
        print(graph.code)
        return graph.forward

    x, hooked, in_place = torch.ones(8, 64), Net(), Net()
    hooked.head.register_forward_hook(lambda _module, _inputs, out: out * 2)
    in_place.compile(backend=backend)
    models = [
        torch.compile(Net(), backend=backend, fullgraph=True),
        torch.compile(Broken(), backend=backend),
        torch.compile(nn.Linear(64, 2), backend=backend),
        torch.compile(lambda x: hooked(x), backend=backend, fullgraph=True),
        in_place,
    ]
    for model in models:
        print(digest(model(x), model(x)))
    print(sorted(torch._dynamo.utils.counters["frames"].items()))


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        kept.append(torch.full((MIB // 4,), float(index)))
        return kept[-1][:64]


def loader(method):
    model = Net()
    batches = torch.utils.data.DataLoader(
        Images(), batch_size=4, num_workers=2, multiprocessing_context=method
    )
    print(digest(*(model(batch) for batch in batches)))


def generate():
    import transformers

    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    prompt = tokenizer("The memory of a program", return_tensors="pt")
    tokens = model.generate(**prompt, max_new_tokens=40, min_new_tokens=40, do_sample=False)
    print(tokenizer.decode(tokens[0]))


def fine_tune():
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").train()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(4):
        tokens = torch.randint(1000, (2, 16))
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def own_steps():
    import memspy

    model = Net()
    for _ in range(4):
        model(torch.ones(8, 64))
        memspy.step()


def misleading_names():
    model, x = nn.Linear(64, 64), torch.ones(8, 64)
    with record_function("app::serve"), record_function("v1.5"), record_function("aten::mine"):
        y = model(x)
    y.sum().backward()


def workload(*arguments):
    sys.argv = list(arguments)
    print(digest(runpy.run_path(arguments[0])["output"]))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
