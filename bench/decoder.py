"""Writes the train step of a large sharded decoder, to time the partitioner: python bench/decoder.py > decoder.hlo"""

import jax
import jax.numpy as jnp

LAYERS, WIDTH, HEADS, HIDDEN, WORDS, BATCH, LENGTH = 96, 8192, 64, 32768, 128000, 1024, 2048
MESH = jax.sharding.AbstractMesh((16, 32, 8), ("data", "fsdp", "model"), axis_types=(jax.sharding.AxisType.Auto,) * 3)
BY_BATCH = jax.NamedSharding(MESH, jax.P(("data", "fsdp")))

Layer = dict[str, jax.Array]
Weights = tuple[jax.Array, list[Layer]]


def weight(shape: tuple[int, ...], *axes: str | None) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, jnp.float32, sharding=jax.NamedSharding(MESH, jax.P(*axes)))


def norm(x: jax.Array, gain: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6) * gain


def rotate(x: jax.Array) -> jax.Array:
    half = x.shape[-1] // 2
    angles = jnp.arange(LENGTH)[:, None] * 1e4 ** (-jnp.arange(half) / half)
    cos, sin = jnp.cos(angles)[:, None], jnp.sin(angles)[:, None]
    return jnp.concatenate([x[..., :half] * cos - x[..., half:] * sin, x[..., half:] * cos + x[..., :half] * sin], -1)


def layer(x: jax.Array, w: Layer) -> jax.Array:
    y = norm(x, w["attention_gain"])
    q, k, v = (jnp.einsum("bsd,dhk->bshk", y, w[name]) for name in "qkv")
    scores = jnp.einsum("bshk,bthk->bhst", rotate(q), rotate(k)) / 8
    shares = jax.nn.softmax(jnp.where(jnp.tril(jnp.ones((LENGTH, LENGTH), bool)), scores, -1e9))
    x += jnp.einsum("bshk,hkd->bsd", jnp.einsum("bhst,bthk->bshk", shares, v), w["out"])
    y = norm(x, w["mlp_gain"])
    x += (jax.nn.silu(y @ w["gate"]) * (y @ w["up"])) @ w["down"]
    return jax.lax.with_sharding_constraint(x, BY_BATCH)


def loss(weights: Weights, tokens: jax.Array) -> jax.Array:
    table, layers = weights
    x = jax.lax.with_sharding_constraint(table[tokens], BY_BATCH)
    for each in layers:
        x = layer(x, each)
    return -jnp.take_along_axis(jax.nn.log_softmax(x @ table.T), jnp.roll(tokens, -1, 1)[..., None], -1).mean()


def step(weights: Weights, tokens: jax.Array) -> Weights:
    return jax.tree.map(lambda w, slope: w - 0.1 * slope, weights, jax.grad(loss)(weights, tokens))


def main() -> None:
    one_layer = {
        **{name: weight((WIDTH,)) for name in ("attention_gain", "mlp_gain")},
        **{name: weight((WIDTH, HEADS, WIDTH // HEADS), "fsdp", "model") for name in "qkv"},
        **{name: weight((WIDTH, HIDDEN), "fsdp", "model") for name in ("gate", "up")},
        "out": weight((HEADS, WIDTH // HEADS, WIDTH), "model", None, "fsdp"),
        "down": weight((HIDDEN, WIDTH), "model", "fsdp"),
    }
    weights = (weight((WORDS, WIDTH), "model", "fsdp"), [one_layer] * LAYERS)
    tokens = jax.ShapeDtypeStruct((BATCH, LENGTH), jnp.int32, sharding=BY_BATCH)
    traced = jax.jit(step, out_shardings=jax.tree.map(lambda w: w.sharding, weights)).trace(weights, tokens)
    print(traced.lower(lowering_platforms=("cpu",)).as_text("hlo", debug_info=True), end="")


if __name__ == "__main__":
    main()
