// Modules that compute one instruction of another module, or a stretch of one loop's iterations.
import { Builder } from "../../../builder/builder.js";
import { isFloat } from "../../../ir/element-type.js";
import { operandShapes, type Instruction } from "../../../ir/instruction.js";
import { at, range } from "../../../ir/lists.js";
import type { Module } from "../../../ir/module.js";
import { arrayShape, elementsOf } from "../../../ir/shape.js";
import { copyCallees } from "../../../ir/copy.js";
import type { Kind } from "./kinds.js";

type Loop = Instruction<"while">;

function moduleOf(module: Module, b: Builder, root: Instruction): Module {
  b.graph.setRoot(root);
  return module.withEntry(b.graph);
}

/** It has a parameter for each operand. */
export function instructionAlone(module: Module, instr: Instruction): Module {
  const b = new Builder();
  const operands = operandShapes(instr).map(b.parameterOf);
  return moduleOf(module, b, b.graph.clone(instr, { operands, callee: copyCallees([instr]) }));
}

const nextValueOf = ({ attrs: { body } }: Loop, part: number): Instruction | undefined =>
  body.root.opcode === "tuple" ? body.root.operands[part] : undefined;

/** The elements of a loop's state that its body may change. A state that is no tuple counts as one element. */
export const changingParts = (loop: Loop): number[] =>
  range(elementsOf(loop.shape).length).filter((part) => {
    const next = nextValueOf(loop, part);
    return !(
      next?.opcode === "get-tuple-element" &&
      next.attrs.index === part &&
      next.operands[0].opcode === "parameter"
    );
  });

/** The update that gives this part of the state, if an iteration writes only a slice of it, as a scan stacks its outputs. */
export function stackingOf(loop: Loop, part: number): Instruction | undefined {
  let value = nextValueOf(loop, part);
  while (value) {
    const whole = value.opcode === "get-tuple-element" ? value.operands[0] : value;
    if (whole.opcode !== "call" && whole.opcode !== "fusion")
      return value.opcode === "dynamic-update-slice" ? value : undefined;
    const { root } = at(whole.callees, 0);
    if (value.opcode !== "get-tuple-element") value = root;
    else value = root.opcode === "tuple" ? root.operands[value.attrs.index] : undefined;
  }
  return undefined;
}

/** A flag for each array of floats: whether an element that was not finite, or was a NaN, no longer is. */
function recoveries(b: Builder, before: Instruction, after: Instruction, kinds: readonly Kind[]): Instruction[] {
  const isSound = (x: Instruction): Instruction => (kinds.includes("inf") ? b.isFinite(x) : b.eq(x, x));
  const { leaves } = b.leavesOf(after);
  return b.leavesOf(before).leaves.flatMap((old, i) => {
    if (!isFloat(old.type)) return [];
    const hasRecovered = b.and(b.not(isSound(old)), isSound(at(leaves, i)));
    return b.reduce(hasRecovered, 0, range(old.dims.length), (inner, x, y) => inner.or(x, y));
  });
}

/**
 * Takes (the most iterations, whether to ignore the loop's condition, the state), and gives (the iterations run,
 * whether a NaN vanished from the state on the way, and then the `changingParts` of the state).
 */
export function loopStretch(module: Module, loop: Loop, kinds: readonly Kind[]): Module {
  const copy = copyCallees([loop]);
  const changing = changingParts(loop);
  const partOf = (b: Builder, state: Instruction, part: number): Instruction =>
    state.shape.type === "tuple" ? b.getTupleElement(state, part) : state;
  const opened = (
    b: Builder,
    carry: Instruction,
  ): Record<"count" | "limit" | "isForced" | "hasLost" | "state", Instruction> => ({
    count: b.getTupleElement(carry, 0),
    limit: b.getTupleElement(carry, 1),
    isForced: b.getTupleElement(carry, 2),
    hasLost: b.getTupleElement(carry, 3),
    state: b.getTupleElement(carry, 4),
  });

  function condition(b: Builder, carry: Instruction): Instruction {
    const { count, limit, isForced, state } = opened(b, carry);
    return b.and(b.lt(count, limit), b.or(isForced, b.call([state], copy(loop.attrs.condition))));
  }

  function body(b: Builder, carry: Instruction): Instruction {
    const { count, limit, isForced, hasLost, state } = opened(b, carry);
    const next = b.call([state], copy(loop.attrs.body));
    const losses = changing
      .filter((part) => !stackingOf(loop, part))
      .flatMap((part) => recoveries(b, partOf(b, state, part), partOf(b, next, part), kinds));
    return b.tuple([b.add(count, 1), limit, isForced, losses.reduce((any, each) => b.or(any, each), hasLost), next]);
  }

  const b = new Builder();
  const limit = b.parameterOf(arrayShape("s32", []));
  const isForced = b.parameterOf(arrayShape("pred", []));
  const start = b.tuple([b.scalar("s32", 0), limit, isForced, b.scalar("pred", 0), b.parameterOf(loop.shape)]);
  const { count, hasLost, state } = opened(b, b.while(start, condition, body));
  return moduleOf(module, b, b.tuple([count, hasLost, ...changing.map((part) => partOf(b, state, part))]));
}
