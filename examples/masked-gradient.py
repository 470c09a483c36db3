"""Writes masked-gradient.hlo: `where` hides two NaNs from the loss, but one of them gets into the gradient."""

import jax
import jax.numpy as jnp

jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")


def loss(x: jax.Array) -> jax.Array:
    roots = jnp.where(x > 0, jnp.sqrt(x), 0)
    logs = jnp.where(x > 0, jnp.log(x), 0)
    return (roots + logs).sum()


print(jax.jit(jax.value_and_grad(loss)).lower(jnp.ones(3)).as_text("hlo", debug_info=True))
