"""Writes a call of a function as the file that src/formats/saved-call.ts reads."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

FORMAT_VERSION = 1

HostArray = np.ndarray[Any, Any]


def is_array(leaf: object) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray | np.generic)


def on_host(array: Any) -> HostArray:
    """As the module takes or gives it."""
    if array.dtype == jax.dtypes.float0:
        return np.zeros(array.shape, bool)
    if jnp.issubdtype(array.dtype, jax.dtypes.prng_key):
        return np.asarray(jax.random.key_data(array))
    return np.asarray(array, jax.dtypes.canonicalize_dtype(array.dtype))


def named_arguments(fn: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, HostArray]:
    parameters = inspect.signature(fn).parameters.values()
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    names += [f"args[{index}]" for index in range(len(args) - len(names))]
    return {
        name + jax.tree_util.keystr(path): on_host(leaf)
        for name, value in [*zip(names, args, strict=False), *sorted(kwargs.items())]
        for path, leaf in jax.tree.leaves_with_path(value)
    }


def save(fn: Callable[..., Any], /, *args: Any, path: str | os.PathLike[str], **kwargs: Any) -> Any:
    """Calls `fn` under `jax.jit` and returns its result. `path` gets the module, the arguments and that result.

    The arrays in `args` and `kwargs` become the module's parameters. Any other leaf is fixed at its value.
    """
    leaves, tree = jax.tree.flatten((args, kwargs))
    array_args, array_kwargs = jax.tree.unflatten(tree, [leaf if is_array(leaf) else None for leaf in leaves])

    @functools.wraps(fn, updated=())
    def of_arrays(*traced_args: Any, **traced_kwargs: Any) -> Any:
        traced = iter(jax.tree.leaves((traced_args, traced_kwargs)))
        all_args, all_kwargs = jax.tree.unflatten(tree, [next(traced) if is_array(leaf) else leaf for leaf in leaves])
        return fn(*all_args, **all_kwargs)

    jitted = jax.jit(of_arrays, keep_unused=True)
    text = jitted.lower(*array_args, **array_kwargs).as_text(debug_info=True)
    members: dict[str, Any] = {
        "hlo_opt_version": np.int32(FORMAT_VERSION),
        "module": np.frombuffer(text.encode(), np.uint8),
    }
    for name, array in named_arguments(fn, array_args, array_kwargs).items():
        members[f"arguments/{name}"] = array
    result = jitted(*array_args, **array_kwargs)
    for keys, leaf in jax.tree.leaves_with_path(result):
        members[f"results/result{jax.tree_util.keystr(keys)}"] = on_host(leaf)
    with open(path, "wb") as file:
        np.savez(file, **members)
    return result
