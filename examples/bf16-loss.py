"""Writes bf16-loss.hlo: python bf16-loss.py > bf16-loss.hlo"""

import jax
import jax.numpy as jnp


def norm(x):
    mean = x.mean(-1, keepdims=True)
    variance = (x * x).mean(-1, keepdims=True) - mean * mean
    return (x - mean) * jax.lax.rsqrt(jnp.abs(variance) + 1e-3)


def loss(x, w, v):
    hidden = norm(x @ w / 8 + 6)
    logits = jax.nn.gelu(hidden) @ v
    return -jax.nn.log_softmax(logits)[:, 0].mean()


# Keeps this folder's path out of the dump.
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
arguments = [jnp.zeros(shape, jnp.bfloat16) for shape in [(32, 64), (64, 64), (64, 10)]]
print(jax.jit(loss).lower(*arguments).as_text("hlo", debug_info=True), end="")
