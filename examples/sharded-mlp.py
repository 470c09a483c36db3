"""Writes sharded-mlp.hlo: python sharded-mlp.py > sharded-mlp.hlo"""

import jax
import jax.numpy as jnp

# An abstract mesh needs no devices.
mesh = jax.sharding.AbstractMesh((2, 2), ("data", "model"), axis_types=(jax.sharding.AxisType.Auto,) * 2)


def array(shape, *axes):
    return jax.ShapeDtypeStruct(shape, jnp.float32, sharding=jax.NamedSharding(mesh, jax.P(*axes)))


def mlp(x, up, down):
    hidden = jax.nn.relu(x @ up)
    return x + hidden @ down


# Keeps this folder's path out of the dump.
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
x = array((256, 64), "data")
traced = jax.jit(mlp, out_shardings=x.sharding).trace(x, array((64, 128), "data", "model"), array((128, 64), "model", "data"))
print(traced.lower(lowering_platforms=("cpu",)).as_text("hlo", debug_info=True), end="")
