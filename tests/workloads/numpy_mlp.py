"""Attention-shaped NumPy arithmetic, plus one large calloc that is never touched."""

import numpy as np

rng = np.random.default_rng(0)
x = rng.standard_normal((2048, 512), dtype=np.float32)
weights = rng.standard_normal((512, 512), dtype=np.float32)
cache = np.zeros((64, 1024, 1024), np.float32)  # 256 MiB allocated, about 0 resident
for _ in range(3):
    scores = (x @ weights) @ x.T
    exponents = np.exp(scores - scores.max(1, keepdims=True))
    output = (exponents / exponents.sum(1, keepdims=True)) @ x
print("ok", output.shape)
