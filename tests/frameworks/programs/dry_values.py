"""Programs that branch on tensors, for an emulated GPU. A comment marks each line that guesses."""

import json
import sys
import threading

import torch
import torch.nn.functional as F
from torch import nn


def integer_work(device):
    lengths = torch.tensor([5, 2, 7]).to(device)
    mask = torch.arange(7, device=device) < lengths[:, None]
    ids = (torch.arange(21, device=device).view(3, 7) * 5 + 1) % 8
    padded = ids.masked_fill(~mask, 0)
    filled = torch.empty(2, 3, dtype=torch.long, device=device)
    filled[0], filled[1] = lengths, 9
    filled[:, 1] += 4
    counts = torch.zeros(8, dtype=torch.long, device=device)
    counts.index_add_(0, ids[0], ids[1])
    times = torch.linspace(0, 8, 5, device=device)
    many = torch.arange(400_000).to(device)
    results = [mask.all(), mask.any(), mask.cumsum(-1), ids[mask], mask.nonzero(), filled, counts]
    results += [
        *padded.unique(return_counts=True),
        ids.flatten().bincount(),
        *ids.sort(stable=True),
    ]
    results += [lengths.repeat_interleave(lengths), F.pad(ids, (1, 2), value=-100), ids.t().clone()]
    results += [(times == 4).nonzero(), mask.float().sum(1) / 2, F.one_hot(lengths), many.sum()]
    results += [torch.isin(ids, lengths), torch.where(mask, ids, -1), ids.masked_select(mask)]
    results += [torch.cat([ids, padded]).argmax(0), lengths & 3, 10 - lengths, lengths // 2]
    return [each.tolist() for each in results] + [torch.equal(ids, padded), int(lengths.max())]


def in_a_thread(work):
    results = []
    thread = threading.Thread(target=lambda: results.append(work()))
    thread.start()
    thread.join()
    return results[0]


def scaled_training():
    model = nn.Linear(512, 512).cuda()
    optimizer, scaler = torch.optim.Adam(model.parameters()), torch.amp.GradScaler()
    for _ in range(2):
        target = torch.randint(512, (64,)).cuda()
        with torch.autocast("cuda"):
            logits = model(torch.randn(64, 512).cuda())
            loss = F.cross_entropy(logits, target)
        (logits.argmax(1) == target).sum().item()  # guess
        scaler.scale(loss).backward()
        scaler.step(optimizer)  # guess
        scaler.update()
        assert torch.isfinite(loss)  # guess
    large = torch.ones(4096, 512, device="cuda") @ model.weight
    assert not large.isnan().any() and large.isfinite().all()  # guess
    return optimizer.state[model.weight]["step"].item()


def generated_lengths():
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=1000, num_hidden_layers=1, **sizes)).cuda()
    ids = torch.randint(3, 1000, (2, 5)).cuda()
    ways = [{}, {"do_sample": True, "top_p": 0.9, "repetition_penalty": 1.2}, {"num_beams": 2}]
    given = {"attention_mask": torch.ones_like(ids), "max_new_tokens": 12, "pad_token_id": 0}
    return [model.generate(ids, **given, **way).shape[1] for way in ways]


def allocations():
    """Each block of a training step and of the encoder's fast path, and all that is then alive."""
    torch.cuda.memory._record_memory_history(context=None, clear_history=True)
    layer = nn.TransformerEncoderLayer(256, 4, 512, batch_first=True, device="cuda")
    table = nn.Embedding(1000, 256, device="cuda")
    optimizer = torch.optim.AdamW([*layer.parameters(), *table.parameters()])
    ids = torch.randint(1000, (8, 128), device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        hidden = layer(layer(table(ids) * 2))
        F.cross_entropy(F.linear(hidden, table.weight).flatten(0, 1), ids.flatten()).backward()
    optimizer.step()
    with torch.inference_mode():
        layer.eval()(table(ids))
    events = torch.cuda.memory._snapshot()["device_traces"][0]
    torch.cuda.memory._record_memory_history(None)
    level, found = 0, []
    for event in events:
        level += {"alloc": 1, "free_completed": -1}.get(event["action"], 0) * event["size"]
        if event["action"] == "alloc":
            found.append([event["size"], level])
    return found


def compiled():
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph

    def broken_in_two(x):
        y = x * 2 + 1
        torch._dynamo.graph_break()
        return y % 5

    ours = torch.compile(broken_in_two, backend=backend)(torch.arange(4).cuda()).tolist()
    dynamic = torch.compile(lambda x: (x * x.shape[0]).sum(), backend="aot_eager", dynamic=True)
    return [ours, len(graphs), dynamic(torch.arange(4).cuda()).item()]


def branches():
    found = {"cpu": integer_work("cpu"), "cuda": in_a_thread(lambda: integer_work("cuda"))}
    found.update(steps=scaled_training(), lengths=generated_lengths(), compiled=compiled())
    allocations()  # cuBLAS takes its workspaces
    found["followed"] = allocations()
    for library in sys.modules["_memspy_dispatch"]._libraries:
        library._destroy()
    found["plain"] = allocations()
    found["plain sum"] = torch.full((3,), 1234567, device="cuda").sum().item()  # no longer seen
    return found


class Router(nn.Linear):
    def forward(self, x):
        experts = super().forward(x).topk(2).indices
        return F.one_hot(experts, 8).sum((0, 1)).tolist()  # size


def sizes():
    from torchvision.ops import nms

    scores = nn.Linear(4, 4).cuda()(torch.ones(100, 4, device="cuda"))
    found = {"loads": Router(4, 8).cuda()(scores)}
    found["selected"] = len(scores[scores > 0.5])  # size
    scores.masked_select(scores < 0)  # size
    scores.argmax(1).unique()  # size
    scores.argmax(1).bincount()  # size
    found["boxes"] = len(nms(scores, scores[:, 0], 0.5))
    count = int((scores[:, 0] > 0).sum())  # size
    torch.zeros(count * 3, 77, device="cuda")
    large = torch.empty(3000, 1000, device="cuda")
    found["large"] = len((large > 0).nonzero())  # size
    return found


print(json.dumps(globals()[sys.argv[1]]()))
