"""Writes nan-in-scan.hlo: python nan-in-scan.py > nan-in-scan.hlo"""

import jax
import jax.numpy as jnp


def spend(balance, cost):
    balance = balance - cost
    return balance, jnp.log(balance)


def log_balances(balance, costs):
    return jax.lax.scan(spend, balance, costs)[1]


# Keeps this folder's path out of the dump.
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
print(jax.jit(log_balances).lower(jnp.zeros(2), jnp.zeros(4)).as_text("hlo", debug_info=True), end="")
