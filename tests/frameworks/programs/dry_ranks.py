"""Collectives that carry values, then DDP, FSDP and FSDP2. Each rank prints what it saw."""

import gc
import json
import os
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard

torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
rank, ranks = dist.get_rank(), dist.get_world_size()


def collectives():
    names, seed, scattered = [None] * ranks, [f"seed of {rank}"], [None]
    dist.all_gather_object(names, "x" * (rank + 1))
    dist.broadcast_object_list(seed)
    dist.scatter_object_list(scattered, [[each] for each in range(ranks)] if rank == 0 else None)
    longest, total = torch.tensor(10 + rank).cuda(), torch.tensor([1.5 + rank]).cuda()
    dist.all_reduce(longest, dist.ReduceOp.MAX)
    dist.all_reduce(total)
    mine = torch.arange(ranks, device="cuda") + 100 * rank
    swapped, summed = torch.empty_like(mine), mine.new_empty(1)
    dist.all_to_all_single(swapped, mine)
    dist.reduce_scatter_tensor(summed, mine)
    dist.barrier()
    return [names, seed, scattered, longest.item(), total.item(), swapped.tolist(), summed.item()]


def ddp(model):
    return nn.parallel.DistributedDataParallel(model, find_unused_parameters=True)


def fsdp2(model):
    for part in *model, model:
        fully_shard(part)
    return model


def held_after_training(wrap):
    gc.collect()
    before = torch.cuda.memory_allocated()
    model = wrap(nn.Sequential(*(nn.Linear(2048, 2048, False, "cuda") for _ in range(4))))
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        model(torch.ones(4, 2048, device="cuda")).sum().backward()
        optimizer.step()
    torch._C._cuda_clearCublasWorkspaces()
    return torch.cuda.memory_allocated() - before


seen = [rank, collectives(), *map(held_after_training, [ddp, FullyShardedDataParallel, fsdp2])]
sys.stdout.write(json.dumps(seen) + "\n")
dist.destroy_process_group()
