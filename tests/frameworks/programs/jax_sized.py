"""jax_sized.py ROWS: trains a table of so many MiB, with momentum. Its step works in place: XLA
frees scratch memory on another thread, so with any of it the peak would differ between runs."""

import sys

import jax
import jax.numpy as jnp


def update(table, momentum):
    momentum = 0.9 * momentum + jax.grad(lambda w: (w * w).sum())(table)
    return table, momentum


def descend(table, momentum):
    return table - 0.1 * momentum, momentum


steps = [jax.jit(each, donate_argnums=(0, 1)) for each in (update, descend)]
state = [jnp.full((int(sys.argv[1]), 1 << 18), value, jnp.float32) for value in (1, 0)]
for _ in range(4):
    for step in steps:
        state = jax.block_until_ready(step(*state))
