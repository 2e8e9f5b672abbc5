"""turns.py KIND: does a turn of work for each line of input, and prints the time that it took.

Whole runs differ by more than a profiler costs, so scripts/bench keeps one of these alive for each
tool, and has them take turns.

  decode   a tiny Llama generates 30 tokens. The time goes to Python and to PyTorch's dispatch, as
           it does when a GPU generates tokens.
  gpt2     one training step of a model of distilgpt2's shape, where the kernels take the time
  resnet   one training step of ResNet-18
  minilm   ONNX Runtime embeds 8 sentences with the model that --model names
  route    FastAPI under uvicorn answers 500 requests to an empty route, over loopback
"""

import argparse
import contextlib
import socket
import subprocess
import sys
import time


def decode():
    import torch
    import transformers

    shape = transformers.LlamaConfig(
        num_hidden_layers=8,
        num_attention_heads=4,
        hidden_size=64,
        intermediate_size=256,
        vocab_size=1000,
    )
    model, prompt = transformers.LlamaForCausalLM(shape).eval(), torch.ones(1, 16, dtype=torch.long)
    return lambda: model.generate(prompt, min_new_tokens=30, max_new_tokens=30, pad_token_id=0)


def training(model, loss):
    import torch

    optimizer = torch.optim.AdamW(model.train().parameters())

    def step():
        loss().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def gpt2():
    import torch
    import transformers

    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6))
    tokens = torch.randint(50257, (2, 64))
    return training(model, lambda: model(tokens, labels=tokens).loss)


def resnet():
    import torch
    import torchvision

    model, images = torchvision.models.resnet18(), torch.randn(8, 3, 112, 112)
    return training(model, lambda: model(images).square().mean())


def minilm():
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(args.model, options, providers=["CPUExecutionProvider"])
    inputs = {each.name: np.ones((1, 64), np.int64) for each in session.get_inputs()}
    return lambda: [session.run(None, inputs) for _ in range(8)]


# It keeps eight connections busy, so that the server never waits for it.
CLIENT = """
import socket, sys
links = [socket.create_connection(("127.0.0.1", int(sys.argv[1]))) for _ in range(8)]
ask = lambda link: link.sendall(b"GET / HTTP/1.1\\r\\nHost: a\\r\\n\\r\\n")
for _ in sys.stdin:
    for number in range(500 + len(links)):
        link, answer = links[number % len(links)], b""
        while number >= len(links) and not answer.endswith(b"null"):
            answer += link.recv(4096)
        if number < 500:
            ask(link)
    print(flush=True)
"""


def route():
    import asyncio

    import fastapi
    import uvicorn

    app, listener = fastapi.FastAPI(), socket.create_server(("127.0.0.1", 0))

    @app.get("/")
    async def empty():
        return None

    config = uvicorn.Config(app, log_level="error", timeout_keep_alive=3600)
    runner = asyncio.Runner(loop_factory=config.get_loop_factory())
    serving = runner.get_loop().create_task(uvicorn.Server(config).serve([listener]))
    command = [sys.executable, "-c", CLIENT, str(listener.getsockname()[1])]
    client = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={})

    async def turn():
        assert not serving.done()
        client.stdin.write(b"\n")
        client.stdin.flush()
        await asyncio.to_thread(client.stdout.readline)

    return lambda: runner.run(turn())


def profiler():
    import torch

    return torch.profiler.profile(profile_memory=True)


KINDS = {"decode": decode, "gpt2": gpt2, "resnet": resnet, "minilm": minilm, "route": route}
parser = argparse.ArgumentParser()
parser.add_argument("kind", choices=KINDS)
parser.add_argument("--model")
parser.add_argument("--profile", action="store_true", help="run each turn under torch.profiler")
args = parser.parse_args()

work = KINDS[args.kind]()
for _ in sys.stdin:
    with profiler() if args.profile else contextlib.nullcontext():
        wall_ns, cpu_ns = time.perf_counter_ns(), time.thread_time_ns()
        work()
        wall_ns, cpu_ns = time.perf_counter_ns() - wall_ns, time.thread_time_ns() - cpu_ns
    print("turn", wall_ns, cpu_ns, flush=True)
