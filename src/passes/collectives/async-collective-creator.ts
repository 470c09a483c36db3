import {
  anyOp,
  at,
  Builder,
  builderOf,
  byteSize,
  definePass,
  editMatches,
  oneOrTuple,
  opcodesWith,
  operandShapes,
  operandsOf,
  option,
  tupleShape,
  type Instruction,
} from "../../toolkit/index.js";

/** The ops that pass data between devices and end when it has arrived. */
const SYNC_COLLECTIVES = opcodesWith("exchange");

export const asyncCollectiveCreator = definePass({
  name: "async-collective-creator",
  summary: "Split each collective into a start and a done, so that a scheduler can put work between them.",
  options: {
    ops: option.list(option.choice("the collectives to split", SYNC_COLLECTIVES, "all-reduce"), SYNC_COLLECTIVES),
    "min-bytes": option.count("leave collectives with a smaller result", 0),
  },
  run(module, { ops, "min-bytes": minBytes }) {
    if (ops.length === 0) return;
    editMatches(module, anyOp(...ops), ({ root }) => {
      if (byteSize(root.shape) >= minBytes && !root.parent.isCalledBy("fusion")) split(root);
    });
  },
});

function split(instr: Instruction): void {
  const graph = instr.parent;
  graph.replace(instr, () => {
    const [start, done] = startAndDone(builderOf(graph), instr);
    const { frontendAttributes: frontend_attributes, backendConfig: backend_config, sharding } = instr;
    // Only this start has the shape that the sharding describes.
    const isAlike = start.opcode === "all-reduce-start";
    graph.annotate(start, { frontend_attributes, backend_config, sharding: isAlike ? sharding : undefined });
    for (const earlier of instr.controlPredecessors) {
      graph.order(earlier, start);
      graph.unorder(earlier, instr);
    }
    return { result: done, heir: done };
  });
}

function startAndDone({ emit, computation }: Builder, instr: Instruction): [Instruction, Instruction] {
  const shapes = operandShapes(instr);
  switch (instr.opcode) {
    case "all-reduce": {
      const start = emit("all-reduce-start", instr.operands, instr.attrs, instr.shape);
      return [start, emit("all-reduce-done", [start])];
    }
    case "all-gather": {
      const start = emit(
        "all-gather-start",
        instr.operands,
        instr.attrs,
        tupleShape([oneOrTuple(shapes), instr.shape]),
      );
      return [start, emit("all-gather-done", [start])];
    }
    case "collective-permute": {
      const sent = instr.attrs.slice_sizes ? at(shapes, 0) : oneOrTuple(shapes);
      const start = emit("collective-permute-start", instr.operands, instr.attrs, tupleShape([sent, instr.shape]));
      return [start, emit("collective-permute-done", [start])];
    }
    default: {
      const calls = computation(`async_${instr.opcode}`, shapes, ({ graph }, ...operands) =>
        graph.clone(instr, { operands }),
      );
      const attrs = { calls, async_execution_thread: calls.executionThread };
      const start = emit("async-start", operandsOf(instr), attrs, tupleShape([tupleShape(shapes), instr.shape]));
      return [start, emit("async-done", [start])];
    }
  }
}
