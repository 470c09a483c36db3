"""Compiles and runs modules for xla_engine.py. It has a method for each kind of request."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils

from . import _internals

Request = dict[str, Any]
Answer = tuple[dict[str, Any], list[memoryview]]
HostArray = np.ndarray[Any, Any]


@dataclasses.dataclass
class Program:
    executable: _internals.Executable
    devices: list[Any]

    @property
    def local_devices(self) -> list[Any]:
        return [device for device in self.devices if device.process_index == device.client.process_index()]

    def upload(self, values: Sequence[HostArray]) -> jax.Array:
        """One argument, from its value on each device of this process. Only JAX takes them for copies."""
        sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(self.devices), "devices"), jax.P())
        shards = [jax.device_put(value, device) for value, device in zip(values, self.local_devices, strict=True)]
        return jax.make_array_from_single_device_arrays(values[0].shape, sharding, shards)


def bytes_of(array: HostArray) -> HostArray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def on_every_device(shards: Sequence[jax.Array]) -> list[HostArray]:
    """The bytes of one result, device by device. Each process has as many, and they are numbered process by process."""
    own = [bytes_of(np.asarray(shard)) for shard in shards]
    if jax.process_count() == 1:
        return own
    return list(multihost_utils.process_allgather(np.stack(own), tiled=True))


class Engine:
    def __init__(self) -> None:
        self._programs: dict[int, Program] = {}

    def answer(self, request: Request, contents: list[memoryview]) -> Answer:
        handlers = {
            "start": self.start,
            "compile": self.compile,
            "run": self.run,
            "release": self.release,
            "stop": self.stop,
        }
        return handlers[request["kind"]](request, contents)

    def start(self, request: Request, _: list[memoryview]) -> Answer:
        # First, since it refuses a JAX that is too old to know the options.
        _internals.load_lapack()
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_num_cpu_devices", request["cpuDevices"])
        if cluster := request.get("cluster"):
            jax.distributed.initialize(cluster["coordinator"], cluster["processes"], cluster["processId"])
        wanted = request.get("platform")
        devices = jax.devices(wanted)
        return {"platform": devices[0].platform, "devices": len(devices)}, []

    def compile(self, request: Request, contents: list[memoryview]) -> Answer:
        grid = (request["replicas"], request["partitions"])
        processes = range(jax.process_count())
        share = grid[0] * grid[1] // len(processes)
        devices = [device for index in processes for device in jax.local_devices(index, request["platform"])[:share]]
        start = time.perf_counter()
        table = np.array(devices).reshape(grid)
        executable = _internals.Executable(bytes(contents[0]), table, request.get("partitioner"))
        seconds = time.perf_counter() - start
        self._programs[request["program"]] = Program(executable, devices)
        parameters, results = executable.shardings()
        shardings = [memoryview(sharding) for sharding in parameters + results]
        return {"seconds": seconds, "parameterShardings": len(parameters)}, shardings

    def run(self, request: Request, contents: list[memoryview]) -> Answer:
        """The contents are the arguments, each with its value on every device of this process in turn."""
        program = self._programs[request["program"]]
        remaining = iter(contents)
        values = [
            [
                np.frombuffer(next(remaining), jnp.dtype(shape["dtype"])).reshape(shape["dims"])
                for _ in program.local_devices
            ]
            for shape in request["arguments"]
        ]
        arguments = [program.upload(value) for value in values]
        seconds = []
        for _ in range(request["runs"]):
            results = []
            # A run uses up the arguments that the module lets XLA write over.
            arguments = [
                program.upload(value) if old.is_deleted() else old for old, value in zip(arguments, values, strict=True)
            ]
            jax.block_until_ready(arguments)
            start = time.perf_counter()
            results = program.executable.run(arguments)
            seconds.append(time.perf_counter() - start)
        shapes = [shards[0].shape for shards in results]
        return {"seconds": seconds, "dims": shapes}, [
            each.data for shards in results for each in on_every_device(shards)
        ]

    def release(self, request: Request, _: list[memoryview]) -> Answer:
        del self._programs[request["program"]]
        return {}, []

    def stop(self, _: Request, __: list[memoryview]) -> Answer:
        """Waits for the other processes, which would take a sudden end for a failure."""
        jax.distributed.shutdown()
        return {}, []
