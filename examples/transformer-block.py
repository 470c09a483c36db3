"""Prints transformer-block.hlo: python transformer-block.py > transformer-block.hlo (JAX 0.10)."""
import jax
import jax.numpy as jnp

TOKENS, WIDTH, HEADS = 16, 32, 4


def layer_norm(x):
    centered = x - x.mean(-1, keepdims=True)
    return centered * jax.lax.rsqrt((centered * centered).mean(-1, keepdims=True) + 1e-5)


def attention(x, w_qkv, w_out):
    q, k, v = (part.reshape(TOKENS, HEADS, -1) for part in jnp.split(x @ w_qkv, 3, axis=-1))
    scores = jnp.einsum("qhd,khd->hqk", q, k) * (WIDTH // HEADS) ** -0.5
    weights = jax.nn.softmax(jnp.where(jnp.tri(TOKENS, dtype=bool), scores, -jnp.inf))
    return jnp.einsum("hqk,khd->qhd", weights, v).reshape(TOKENS, WIDTH) @ w_out


def transformer_block(x, w_qkv, w_out, w_up, w_down):
    x = x + attention(layer_norm(x), w_qkv, w_out)
    return x + jax.nn.gelu(layer_norm(x) @ w_up) @ w_down


# Keeps this folder's path out of the dump.
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
shapes = [(TOKENS, WIDTH), (WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
lowered = jax.jit(transformer_block).lower(*(jax.ShapeDtypeStruct(shape, jnp.bfloat16) for shape in shapes))
print(lowered.as_text("hlo", debug_info=True), end="")
