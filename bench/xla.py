"""Times XLA:CPU on an HLO file, and prints {"first": seconds, "run": seconds}. Needs JAX."""
import json
import pathlib
import sys
import time

import jax
import numpy as np
from jaxlib import _hlo, _jax

jax.config.update("jax_enable_x64", True)
device = jax.devices("cpu")[0]


def parse(text):
    return _hlo.XlaComputation(_hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto())


def build(text):
    return device.client.compile_and_load(_jax.mlir.xla_computation_to_mlir_module(parse(text)), [device])


def argument(shape):
    """Drawn as hlo-opt draws them: floats in [-1, 1] and integers in [0, 8)."""
    dtype = shape.numpy_dtype()
    low, high = (0, 8) if np.issubdtype(dtype, np.integer) else (-1, 1)
    return jax.device_put(np.random.uniform(low, high, shape.dimensions()).astype(dtype), device)


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


text, runs = pathlib.Path(sys.argv[1]).read_text(), int(sys.argv[2])
build("ENTRY warm { p = f32[] parameter(0) ROOT n = f32[] negate(p) }")
args = [argument(shape) for shape in parse(text).program_shape().parameter_shapes()]
compiling, executable = timed(lambda: build(text))
seconds = [timed(lambda: jax.block_until_ready(executable.execute(args)))[0] for _ in range(1 + runs)]
print(json.dumps({"first": compiling + seconds[0], "run": min(seconds[1:])}))
