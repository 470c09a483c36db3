"""The process behind hlo-opt's xla engine. It answers requests on stdin until that closes.

A message is a line of JSON, followed by as many runs of bytes as its "sizes" lists. src/xla/protocol.ts has the fields.
"""

from __future__ import annotations

import json
import mmap
import os
import queue
import sys
import threading
from collections.abc import Sequence
from typing import Any, BinaryIO

# What Python printed as it started comes before this.
GREETING = b"\nhlo-opt engine\n"
LARGE_BYTES = 2**20

Message = tuple[dict[str, Any], list[memoryview]]


def read_bytes(source: BinaryIO, size: int) -> memoryview:
    # XLA:CPU takes whole pages without a copy.
    view = memoryview(mmap.mmap(-1, size) if size >= LARGE_BYTES else bytearray(size))
    source.readinto(view)  # type: ignore[attr-defined]
    return view


def listen(source: BinaryIO, inbox: queue.SimpleQueue[Message]) -> None:
    """Runs beside XLA, so that this process ends with its parent, however that ends and whatever XLA is doing."""
    try:
        for line in source:
            request = json.loads(line)
            inbox.put((request, [read_bytes(source, size) for size in request["sizes"]]))
    finally:
        os._exit(1)


def send(target: BinaryIO, answer: dict[str, Any], contents: Sequence[memoryview] = ()) -> None:
    target.write(json.dumps({**answer, "sizes": [content.nbytes for content in contents]}).encode() + b"\n")
    for content in contents:
        target.write(content)
    target.flush()


def main() -> None:
    source = os.fdopen(os.dup(0), "rb")
    target = os.fdopen(os.dup(1), "wb")
    # Whatever a library prints must not get among the answers.
    os.dup2(2, 1)
    target.write(GREETING)
    target.flush()
    inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(source, inbox), daemon=True).start()
    engine = None
    while True:
        request, contents = inbox.get()
        try:
            if engine is None:
                from hlo_opt._engine import Engine

                engine = Engine()
            send(target, *engine.answer(request, contents))
        except ImportError as error:
            send(target, {"error": f"{sys.executable} cannot import JAX: {error}", "isImport": True})
        except Exception as error:
            send(target, {"error": str(error) or type(error).__name__})


if __name__ == "__main__":
    main()
