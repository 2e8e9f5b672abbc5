"""jax_cases.py CASE...: runs each case in a fork, and prints what JAX itself says of it."""

import json
import os
import sys
import traceback
import weakref

import jax
import jax.numpy as jnp
import numpy as np

SIDE = 1024  # a square of float32 has 4 MiB


def queued():
    """Four calls are queued before any has run, two of one function, and one line waits."""

    @jax.jit
    def slow(x):
        return jnp.tanh(x @ x)

    @jax.jit
    def repeat(x):
        return jnp.concatenate([x, x + 1, x + 2])

    @jax.jit
    def fold(x):
        return x[:SIDE] * 2

    x = jnp.ones((SIDE, SIDE))
    ahead = jax.jit(lambda x: jnp.concatenate([x, -x])).lower(x).compile()
    jax.block_until_ready((fold(repeat(slow(x))), ahead(x)))
    a = slow(x)  # first
    b = repeat(a)  # second
    c = fold(b)  # third
    d = repeat(c)  # fourth
    e = ahead(c)  # fifth
    globals()["kept"] = jax.block_until_ready((a, b, c, d, e))
    return {"bytes": [each.nbytes for each in (a, b, c, d, e)]}


def update(params, count, x):
    grads = jax.grad(lambda params: jnp.tanh(jnp.tanh(x @ params[0]) @ params[1]).sum())(params)
    return [w - 0.01 * g for w, g in zip(params, grads)], count + 1


def train(donates=(), keeps=False):
    step, kept = jax.jit(update, donate_argnums=donates), []
    evaluate = jax.jit(lambda params, x: (x @ params[0]).sum())
    params = jax.jit(lambda: [jnp.full((2 * SIDE, 2 * SIDE), n) for n in (0.1, 0.2)])()
    count, x = jnp.zeros(()), jnp.ones((4, 2 * SIDE))
    for turn in range(7):
        kept += [params] * keeps
        params, count = step(params, count, x)
        for _ in range(3 * (turn % 3 == 2)):
            float(evaluate(params, x))
    jax.block_until_ready(params)
    return {"steps": int(count), "bytes": sum(w.nbytes for w in params)}


def donating():
    return train(donates=(0, 1))


def keeping():
    return train(keeps=True)


def uneven(extra_sides):
    """One step holds `extra_sides` more rows. The weights have 8 * SIDE."""
    step, w = jax.jit(lambda w: w + 1), jnp.zeros((8 * SIDE, SIDE))
    for turn in range(8):
        extra = np.ones((extra_sides * SIDE if turn == 4 else 1, SIDE), np.float32)
        w = step(w).block_until_ready()
        del extra
    return {}


def third_copy():
    return uneven(8)


def large_step():
    return uneven(40)


def two_functions():
    grad = jax.jit(jax.grad(lambda w: (w * w).sum()))
    apply = jax.jit(lambda w, g: w - g / 10)
    w = jnp.ones(8)
    for _ in range(6):
        w = apply(w, grad(w))
    w.block_until_ready()
    return {"steps": 6}


def shapes(lengths=range(40, 64)):
    @jax.jit
    def score(x):
        return jnp.tanh(x @ x.T).sum()

    for length in lengths:
        score(np.ones((length, 16), np.float32)).block_until_ready()  # recompiled
    return {"compilations": score._cache_size()}


def buckets():
    return shapes([16, 32, 48] * 20)


def unseen():
    @jax.jit
    def fail(x, *, by):
        raise LookupError("from the program")

    try:
        fail(1.0, by=2.0)
    except LookupError as error:
        frames = [frame.name for frame in traceback.extract_tb(error.__traceback__)]
    double = jax.jit(lambda x: x * 2)
    x = double(jnp.arange(4.0))
    y = double(x)
    watched = [weakref.ref(each) for each in (x, y)]
    values = [y.tolist(), jax.grad(lambda x: double(x).sum())(x).tolist()]
    del x, y
    return {
        "seen": [frames, values, [each() is None for each in watched], sorted(vars(double))],
        "live": len(jax.live_arrays()),
    }


for case in sys.argv[1:]:  # JAX starts its threads with its first array
    if not (pid := os.fork()):
        print(json.dumps({"case": case, "pid": os.getpid(), **globals()[case]()}), flush=True)
        sys.exit()
    assert os.waitpid(pid, 0)[1] == 0
