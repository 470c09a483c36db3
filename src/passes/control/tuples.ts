// Taking elements out of the tuples that loops and branches pass around.
import type { Changes } from "../../ir/computation.js";
import { element } from "../../ir/emit.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, pick } from "../../ir/lists.js";
import { asTuple, elementsOf, joinIndexed, leavesOf, sameShape, tupleShape, type Shape } from "../../ir/shape.js";

export type Reader = Instruction<"get-tuple-element">;

const isReader = (instr: Instruction): instr is Reader => instr.opcode === "get-tuple-element";

/** Whether anything sees more of the tuple than single elements. */
export const isUsedWhole = (tuple: Instruction): boolean => tuple.isRoot || !tuple.users().every(isReader);

export const readersOf = (tuple: Instruction): Reader[] => tuple.users().filter(isReader);

/** An unused reader with no control edge is as good as gone. */
export const isNeeded = (reader: Reader): boolean => reader.isUsed || reader.isRoot || reader.hasControlEdges;

export const indicesRead = (tuple: Instruction): Set<number> =>
  new Set(readersOf(tuple).flatMap((reader) => (isNeeded(reader) ? [reader.attrs.index] : [])));

/** Whether it has this tuple shape, with no float changing precision on the way in, and a sharding that can be split. */
export function isSeparable(tuple: Instruction, shape: Shape): boolean {
  if (shape.type !== "tuple" || !sameShape(tuple.shape, shape)) return false;
  if (tuple.opcode === "tuple" && !sameShape(tupleShape(tuple.operands.map((operand) => operand.shape)), shape))
    return false;
  const leafShardings = leafShardingsOf(tuple);
  return !leafShardings || leafShardings.length === leavesOf(shape).length;
}

/** As `isSeparable`, and no float changes precision on the way out to a reader. */
export const isSeparableWithReaders = (tuple: Instruction, shape: Shape): boolean =>
  isSeparable(tuple, shape) &&
  readersOf(tuple).every((reader) => sameShape(reader.shape, elementsOf(shape)[reader.attrs.index] ?? shape));

/** Whether it is a `tuple` that its computation only returns, so that its operands may be changed. */
export const isPlainResult = (root: Instruction): root is Instruction<"tuple"> =>
  root.opcode === "tuple" && !root.isUsed && !root.hasControlEdges;

/** The items of `{{a}, {b}}`, one for each leaf; nothing if one sharding, or none, stands for all. */
function leafShardingsOf({ annotations: { sharding = "" } }: Instruction): string[] | undefined {
  if (!/^\{\s*\{/.test(sharding)) return;
  const items: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: mark, index } of sharding.matchAll(/"(?:[^"\\]|\\.)*"|[{}]/g)) {
    if (mark === "{" && ++depth === 2) start = index;
    if (mark === "}" && depth-- === 2) items.push(sharding.slice(start, index + 1));
  }
  return items;
}

function shardingOfElements(tuple: Instruction, kept: readonly number[]): string | undefined {
  const leaves = leafShardingsOf(tuple);
  if (!leaves) return tuple.annotations.sharding;
  let end = 0;
  const byElement = asTuple(tuple.shape).elements.map((shape) => leaves.slice(end, (end += leavesOf(shape).length)));
  const items = pick(byElement, kept).flat();
  return items.length > 0 ? `{${joinIndexed(items)}}` : undefined;
}

/**
 * Leaves a separable tuple with only the elements `kept`, and renumbers its readers. None that is needed may read
 * another element. The operands of a `tuple` follow; those of a loop or a conditional are the caller's job.
 */
export function keepElements<I extends Instruction>(tuple: I, kept: readonly number[], changes: Changes<I> = {}): I {
  const graph = tuple.parent;
  const places = new Map(kept.map((index, place) => [index, place]));
  for (const reader of readersOf(tuple)) {
    const index = places.get(reader.attrs.index);
    if (index === undefined) graph.remove(reader);
    else if (index !== reader.attrs.index) graph.rebuild(reader, { attrs: { index } });
  }
  const operands = operandsOf(tuple);
  const narrowed = graph.rebuild(tuple, {
    shape: tupleShape(pick(asTuple(tuple.shape).elements, kept)),
    operands: tuple.opcode === "tuple" ? pick(operands, kept) : operands,
    ...changes,
  });
  graph.annotate(narrowed, { sharding: shardingOfElements(tuple, kept), origin: undefined });
  return narrowed;
}

/** A new tuple of some elements of `value`. It takes the operands of a plain `tuple`, and reads anything else. */
export function subtuple(value: Instruction, kept: readonly number[]): Instruction {
  const graph = value.parent;
  const tuple = graph.emit(
    "tuple",
    kept.map((index) => elementOf(value, index)),
  );
  const { metadata } = value.annotations;
  graph.annotate(tuple, { metadata, sharding: shardingOfElements(value, kept) });
  return tuple;
}

/** Element `index` of a tuple, where it can be named without adding an instruction. */
export const knownElement = (tuple: Instruction, index: number): Instruction | undefined =>
  tuple.opcode === "tuple" && !tuple.hasControlEdges ? at(tuple.operands, index) : undefined;

export const elementOf = (tuple: Instruction, index: number): Instruction =>
  knownElement(tuple, index) ?? element(tuple.parent.emit, tuple, index);

/** Gives whatever uses `tuple` whole a tuple of its elements instead, so that only readers are left. */
export function readByElement(tuple: Instruction): void {
  if (!isUsedWhole(tuple)) return;
  const graph = tuple.parent;
  const users = tuple.users().filter((user) => !isReader(user));
  const { metadata, sharding, origin } = tuple.annotations;
  const readers = asTuple(tuple.shape).elements.map((_, index) => element(graph.emit, tuple, index));
  for (const reader of readers) graph.annotate(reader, { metadata });
  const whole = graph.emit("tuple", readers);
  graph.annotate(whole, { metadata, sharding, origin });
  for (const user of users) {
    operandsOf(user).forEach((operand, index) => operand === tuple && graph.setOperand(user, index, whole));
  }
  if (tuple.isRoot) graph.setRoot(whole);
}
