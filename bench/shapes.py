"""Writes bench/shapes: programs of other shapes, layouts and types than bench/programs has. Needs JAX."""
import pathlib
import re

import jax
import jax.numpy as jnp
from jax import lax

jax.config.update("jax_enable_x64", True)


def array(*dims, dtype=jnp.float32):
    return jax.ShapeDtypeStruct(dims, dtype)


def conv(layouts, stride=1, groups=1):
    return lambda x, w: lax.conv_general_dilated(
        x, w, (stride, stride), "SAME", dimension_numbers=layouts, feature_group_count=groups
    )


def heat(u):
    def step(_, u):
        p = jnp.pad(u, 1)
        return u + 0.1 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)

    return lax.fori_loop(0, 20, step, u)


def jacobi(u):
    def step(_, u):
        return u.at[1:-1, 1:-1].set(0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]))

    return lax.fori_loop(0, 20, step, u)


def wave(u):
    return lax.fori_loop(0, 10, lambda _, u: sum(jnp.roll(u, s, a) for s in (1, -1) for a in range(3)) / 6, u)


def forces(p):
    d = p[:, None] - p[None]
    return (d * lax.rsqrt((d * d).sum(-1, keepdims=True) + 0.01) ** 3).sum(1)


def batch_norm(x):
    axes = (0, 2, 3)
    return jax.nn.relu((x - x.mean(axes, keepdims=True)) * lax.rsqrt(x.var(axes, keepdims=True) + 1e-5))


def rotary(x, angle):
    a, b = jnp.split(x, 2, -1)
    c, s = jnp.cos(angle)[:, None], jnp.sin(angle)[:, None]
    return jnp.concatenate([a * c - b * s, b * c + a * s], -1)


def decode(x, gate, up, down):
    x = x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)
    return (jax.nn.silu(x @ gate) * (x @ up)) @ down


def pool(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")


def rows(x, count):
    return (jnp.abs(x) * (count - 1)).astype(jnp.int32)


NHWC, NCHW = ("NHWC", "HWIO", "NHWC"), ("NCHW", "OIHW", "NCHW")
f64, bf16 = dict(dtype=jnp.float64), dict(dtype=jnp.bfloat16)
PROGRAMS = {
    "argmax": (lambda x: x.argmax(-1), array(64, 32003)),
    "batch-norm-nchw": (batch_norm, array(16, 48, 35, 35)),
    "column-sums": (lambda x: (x * x).sum(0), array(4099, 1001)),
    "conv-depthwise": (conv(NHWC, groups=96), array(2, 56, 56, 96), array(3, 3, 1, 96)),
    "conv-gradient": (jax.grad(lambda w, x: (conv(NHWC)(x, w) ** 2).sum()), array(3, 3, 32, 48), array(8, 28, 28, 32)),
    "conv-nchw": (conv(NCHW), array(4, 48, 37, 37), array(80, 48, 3, 3)),
    "conv-stem": (conv(NHWC, stride=2), array(2, 224, 224, 3), array(7, 7, 3, 64)),
    "cumsum": (lambda x: x.cumsum(-1), array(512, 2001)),
    "decode-mlp": (decode, array(1, 1024), array(1024, 4096), array(1024, 4096), array(4096, 1024)),
    "elementwise-bf16": (lambda x, y: jax.nn.silu(x) * y + x, array(1001, 2003, **bf16), array(1001, 2003, **bf16)),
    "elementwise-f64": (lambda x: jnp.exp(x) * jnp.sin(x) + jnp.log1p(x * x), array(1000003, **f64)),
    "embedding": (lambda table, x: table[rows(x, 8000)], array(8000, 384), array(8192)),
    "forces": (forces, array(1001, 3)),
    "matmul-batched": (jnp.matmul, array(500, 24, 40), array(500, 40, 24)),
    "matmul-f64": (jnp.matmul, array(500, 500, **f64), array(500, 500, **f64)),
    "matmul-odd": (jnp.matmul, array(517, 1001), array(1001, 771)),
    "matmul-s8": (
        lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.int32),
        array(512, 512, dtype=jnp.int8),
        array(512, 512, dtype=jnp.int8),
    ),
    "matmul-skinny": (lambda a, b: a @ b.T, array(8, 2048), array(2048, 2048)),
    "matmul-transposed": (lambda a, b: jnp.einsum("km,nk->mn", a, b), array(768, 640), array(512, 768)),
    "matrix-vector": (jnp.matmul, array(3001, 2003), array(2003)),
    "max-pool": (pool, array(4, 112, 112, 64)),
    "max-pool-gradient": (jax.grad(lambda x: (pool(x) ** 2).sum()), array(4, 56, 56, 64)),
    "random-normal": (lambda x: x + jax.random.normal(jax.random.key(1), x.shape, x.dtype), array(1000, 1000)),
    "rotary": (rotary, array(1024, 16, 128), array(1024, 64)),
    "segment-sum": (lambda x, i: jax.ops.segment_sum(x, rows(i, 1000), 1000), array(50000, 64), array(50000)),
    "softmax-columns": (lambda x: jax.nn.softmax(x, 0), array(1001, 1003)),
    "softmax-short": (jax.nn.softmax, array(100003, 10)),
    "stencil-heat": (heat, array(513, 513)),
    "stencil-jacobi-f64": (jacobi, array(400, 400, **f64)),
    "stencil-periodic": (wave, array(64, 64, 64)),
    "top-k": (lambda x: lax.top_k(x, 20), array(64, 32003)),
    "transpose": (lambda x: x.T + 1, array(2048, 2048)),
}

for name, (function, *args) in PROGRAMS.items():
    text = jax.jit(function).lower(*args).as_text("hlo")
    (pathlib.Path(__file__).parent / "shapes" / f"{name}.hlo").write_text(re.sub(r"\n{3,}", "\n\n", text))
