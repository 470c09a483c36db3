"""Runs a function as hlo-opt's passes leave it."""

from __future__ import annotations

import functools
import os
import subprocess
import warnings
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

import jax

from . import _internals

P = ParamSpec("P")
T = TypeVar("T")


class HloOptError(RuntimeError):
    """hlo-opt cannot be started, or has refused the module or the passes."""


def run_passes(command: Sequence[str], stablehlo: str) -> bytes:
    try:
        ended = subprocess.run(command, input=stablehlo.encode(), capture_output=True, check=False)
    except OSError as error:
        advice = "install it with npm, or name it in HLO_OPT"
        raise HloOptError(f"cannot start {command[0]}: {error.strerror}; {advice}") from None
    messages = ended.stderr.decode(errors="replace").strip()
    if ended.returncode != 0:
        raise HloOptError(messages or f"{command[0]} ended with status {ended.returncode}")
    if messages:
        warnings.warn(messages, stacklevel=2)
    return ended.stdout


def mesh_of(arguments: object) -> jax.sharding.AbstractMesh:
    """An export does not find the mesh by its arguments, as `jax.jit` does."""
    meshes = [jax.typeof(leaf).sharding.mesh for leaf in jax.tree.leaves(arguments)]
    return next((mesh for mesh in meshes if not mesh.empty), jax.sharding.get_abstract_mesh())


def transform(fn: Callable[P, T], passes: str, *, flags: Sequence[str] = ()) -> Callable[P, T]:
    """A jitted function with the pytrees of `fn`, which runs its module after `passes`.

    The command `hlo-opt`, or the one in the variable HLO_OPT, runs once for each set of shapes. It also gets `flags`,
    such as `["--plugin", "my-pass.ts"]`.
    """
    _internals.ensure_version(_internals.OLDEST_FOR_TRANSFORM)
    command = [os.environ.get("HLO_OPT") or "hlo-opt", "-", "--to=stablehlo", f"--passes={passes}", *flags]

    @functools.wraps(fn, updated=())
    def transformed(*args: P.args, **kwargs: P.kwargs) -> T:
        with jax.sharding.use_abstract_mesh(mesh_of((args, kwargs))):
            exported = jax.export.export(jax.jit(fn, keep_unused=True))(*args, **kwargs)
        changed = _internals.with_module(exported, run_passes(command, exported.mlir_module()))
        result: T = changed.call(*args, **kwargs)
        return result

    return jax.jit(transformed)
