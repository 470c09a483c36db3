"""All that we use of JAX beyond its public API, which may change with any release."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import jax
import numpy as np
from jax.extend import backend

OLDEST_VERSION = (0, 9)
# Earlier ones take only bytecode in `with_module`.
OLDEST_FOR_TRANSFORM = (0, 10, 2)
TESTED_VERSION = "0.10.2"

P = ParamSpec("P")
T = TypeVar("T")


def ensure_version(oldest: tuple[int, ...]) -> None:
    if jax.__version_info__ < oldest:
        raise RuntimeError(f"this is JAX {jax.__version__}, and hlo-opt needs {'.'.join(map(str, oldest))} or later")


def version_checked(function: Callable[P, T]) -> Callable[P, T]:
    """Refuses a JAX that is too old, and names the version where a newer one lacks something."""

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        ensure_version(OLDEST_VERSION)
        try:
            return function(*args, **kwargs)
        except (AttributeError, ImportError, TypeError) as error:
            if jax.__version__ == TESTED_VERSION:
                raise
            advice = f"hlo-opt is tested with JAX {TESTED_VERSION}, and {jax.__version__} differs"
            raise RuntimeError(f"{advice}: {error}") from error

    return checked


@version_checked
def load_lapack() -> None:
    """JAX does this only when it lowers a decomposition itself, and a call without it crashes."""
    importlib.import_module("jaxlib.lapack")._lapack.initialize()


class Executable:
    """A module that XLA has compiled. `devices` has a row for each replica, and a column for each partition."""

    @version_checked
    def __init__(self, module: bytes, devices: np.ndarray[Any, Any], partitioner: str | None) -> None:
        replicas, partitions = devices.shape
        options = backend.get_compile_options(replicas, partitions, device_assignment=devices)
        build = options.executable_build_options
        build.use_spmd_partitioning = partitions > 1
        build.use_shardy_partitioner = partitioner == "shardy"
        if partitioner is None and partitions > 1:
            disabled = [build.debug_options.xla_disable_hlo_passes, "sharding-propagation", "spmd-partitioning"]
            build.debug_options.xla_disable_hlo_passes = ",".join(filter(None, disabled))
        client = devices.flat[0].client
        self._loaded = client.compile_and_load(module, list(devices.flat), options)

    @version_checked
    def shardings(self) -> tuple[list[bytes], list[bytes]]:
        """Those of the parameters and of the results, as OpSharding messages."""
        lists = (self._loaded.get_parameter_shardings(), self._loaded.get_output_shardings())
        parameters, results = ([sharding.SerializeToString() for sharding in each or []] for each in lists)
        return parameters, results

    @version_checked
    def run(self, arguments: Sequence[jax.Array]) -> list[list[jax.Array]]:
        """For each result, its value on each device of this process, once the run is over."""
        outcome = self._loaded.execute_sharded(list(arguments), with_tokens=True)
        outcome.consume_token().block_until_ready()
        results: list[list[jax.Array]] = jax.block_until_ready(outcome.disassemble_into_single_device_arrays())
        return results


@version_checked
def with_module(exported: jax.export.Exported, stablehlo: bytes) -> jax.export.Exported:
    """The field is documented to hold bytecode, but takes text as well."""
    return dataclasses.replace(exported, mlir_module_serialized=stablehlo)
