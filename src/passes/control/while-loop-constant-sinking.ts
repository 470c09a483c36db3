import {
  anyOp,
  definePass,
  editMatches,
  isNeeded,
  isScalar,
  operandsOf,
  readersOf,
  type Computation,
  type Instruction,
  type Reader,
} from "../../toolkit/index.js";
import { Loop } from "./loop.js";

export const whileLoopConstantSinking = definePass({
  name: "while-loop-constant-sinking",
  summary: "Copy into a loop the constants that it only hands on, so that they can be folded there.",
  run(module) {
    editMatches(module, anyOp("while"), ({ root }) => sinkConstants(Loop.open(root)), { from: "callers" });
  },
});

function sinkConstants(shared: Loop | undefined): void {
  if (!shared) return;
  const constants = new Map<number, Instruction>();
  const isComputedWith = (reader: Reader): boolean =>
    isNeeded(reader) &&
    (reader.parent !== shared.body || !reader.hasOneUse || shared.next(reader.attrs.index) !== reader);
  for (const reader of shared.states.flatMap(readersOf)) {
    const { index } = reader.attrs;
    const value = shared.initial(index);
    if (value && isConstant(value) && shared.isInvariant(index) && isComputedWith(reader)) constants.set(index, value);
  }
  if (constants.size === 0) return;

  const loop = shared.owned();
  const { body } = loop;
  const handedOn = new Map([...constants.keys()].map((index) => [index, loop.next(index)]));
  loop.replaceReads(({ attrs, parent }) => {
    const value = constants.get(attrs.index);
    return value && (() => copyInto(parent, value));
  });
  // The elements stay invariant, which is what lets simplify-while-loops remove them.
  for (const [index, reader] of handedOn) {
    const constant = loop.next(index);
    body.setOperand(body.root, index, body.clone(reader));
    body.prune([constant]);
  }
}

/** A constant whose value we have, or a scalar one broadcast. */
function isConstant(instr: Instruction): boolean {
  const source = instr.opcode === "broadcast" && isScalar(instr.operands[0].shape) ? instr.operands[0] : instr;
  return source.opcode === "constant" && source.attrs.literal !== undefined;
}

const copyInto = (graph: Computation, constant: Instruction): Instruction =>
  graph.clone(constant, { operands: operandsOf(constant).map((scalar) => graph.clone(scalar)) });
