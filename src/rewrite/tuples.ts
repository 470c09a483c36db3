// Taking elements out of the tuples that calls, loops and branches pass around.
import { builderOf } from "../builder/builder.js";
import type { AnnotationValues } from "../ir/annotations/index.js";
import type { Changes } from "../ir/computation.js";
import { HloError, resultOrFault } from "../ir/error.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { at, pick, sorted } from "../ir/lists.js";
import { ShapeTree } from "../ir/shape-tree.js";
import { asTuple, elementsOf, leavesOf, sameShape, subshape, tupleShape, type Shape } from "../ir/shape.js";
import { leafShardings, shardingOfTree } from "../ir/sharding/sharding.js";
import { isSharded, shardyAttributesOf, withShardyShardings } from "../ir/sharding/shardy.js";

/** An instruction that takes one element out of a tuple. */
export type Reader = Instruction<"get-tuple-element">;

const isReader = (instr: Instruction): instr is Reader => instr.opcode === "get-tuple-element";

/** Whether anything sees more of the tuple than single elements. */
export const isUsedWhole = (tuple: Instruction): boolean => tuple.isRoot || tuple.someUser((user) => !isReader(user));

/** The users of a tuple that take one element out of it. */
export const readersOf = (tuple: Instruction): Reader[] => tuple.users().filter(isReader);

/** An unused reader with no control edge is as good as gone. */
export const isNeeded = (reader: Reader): boolean => reader.isUsed || reader.isRoot || reader.hasControlEdges;

/** The indices, in order, at which any of `tuples` is needed; nothing if one is used whole. */
export function elementsRead(tuples: readonly Instruction[]): number[] | undefined {
  if (tuples.some(isUsedWhole)) return undefined;
  const needed = tuples.flatMap(readersOf).filter(isNeeded);
  return sorted([...new Set(needed.map(({ attrs }) => attrs.index))]);
}

/** Whether it has this tuple shape, with no float changing precision on the way in, and a sharding that can be split. */
export function isSeparable(tuple: Instruction, shape: Shape): boolean {
  if (shape.type !== "tuple" || !sameShape(tuple.shape, shape)) return false;
  if (tuple.opcode === "tuple" && !sameShape(tupleShape(tuple.operands.map((operand) => operand.shape)), shape))
    return false;
  const shardy = resultOrFault(() => shardyAttributesOf(tuple).shardings);
  const lists = [tuple.sharding && leafShardings(tuple.sharding), shardy];
  return lists.every((list) => !list || (!(list instanceof HloError) && list.length === leavesOf(shape).length));
}

/** As `isSeparable`, and no float changes precision on the way out to a reader. */
export const isSeparableWithReaders = (tuple: Instruction, shape: Shape): boolean =>
  isSeparable(tuple, shape) &&
  readersOf(tuple).every((reader) => sameShape(reader.shape, elementsOf(shape)[reader.attrs.index] ?? shape));

/** Whether it is a `tuple` that its computation only returns, so that its operands may be changed. */
export const isPlainResult = (root: Instruction): root is Instruction<"tuple"> =>
  root.opcode === "tuple" && !root.isUsed && !root.hasControlEdges;

/** The annotations that say something of each leaf, for a tuple of the elements `kept`. */
function shardingsOfElements(tuple: Instruction, kept: readonly number[]): AnnotationValues {
  const keptOf = <T>(leaves: readonly T[]): ShapeTree<T> => {
    const tree = new ShapeTree(tuple.shape, leaves);
    return ShapeTree.tuple(kept.map((index) => tree.at(index)));
  };
  const { sharding, frontendAttributes: attributes } = tuple;
  const shardy = shardyAttributesOf(tuple).shardings;
  return {
    sharding: sharding && shardingOfTree(keptOf(leafShardings(sharding))),
    frontend_attributes: shardy ? withShardyShardings(attributes, keptOf(shardy).leaves) : attributes,
  };
}

/**
 * Leaves a separable tuple with only the elements `kept`, and renumbers its readers. None that is needed may read
 * another element. The operands of a `tuple` follow; those of anything else are for `changes` to give.
 */
export function narrowTuple<I extends Instruction>(tuple: I, kept: readonly number[], changes: Changes<I> = {}): I {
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
  graph.annotate(narrowed, { ...shardingsOfElements(tuple, kept), origin: undefined });
  return narrowed;
}

/** Whether a tuple's one remaining element could stand alone with nothing lost that hangs on it or on its readers. */
export const canUnwrap = (tuple: Instruction): boolean =>
  [tuple, ...tuple.users()].every(
    (instr) =>
      !isSharded(instr) &&
      !instr.origin &&
      (instr === tuple || (!instr.hasControlEdges && !instr.someUser((user) => user.opcode === "bitcast"))),
  );

/** As `narrowTuple`, for a sort, a barrier or a call, whose single result stands alone. */
export function narrowResults<I extends Instruction>(
  tuple: I,
  kept: readonly number[],
  changes: Changes<I> = {},
): void {
  const graph = tuple.parent;
  const narrowed = narrowTuple(tuple, kept, changes);
  if (kept.length !== 1) return;
  const readers = readersOf(narrowed);
  const shape = subshape(narrowed.shape, [0]);
  const alone = narrowed.opcode === "tuple" ? at(operandsOf(narrowed), 0) : graph.rebuild(narrowed, { shape });
  for (const wrapper of [...readers, narrowed].filter((instr) => graph.has(instr))) {
    graph.replaceUses(wrapper, alone);
    graph.remove(wrapper);
  }
}

/** A new tuple of some elements of `value`. It takes the operands of a plain `tuple`, and reads anything else. */
export function subtuple(value: Instruction, kept: readonly number[]): Instruction {
  const graph = value.parent;
  const tuple = graph.emit(
    "tuple",
    kept.map((index) => elementOf(value, index)),
  );
  graph.annotate(tuple, { metadata: value.metadata, sharding: shardingsOfElements(value, kept).sharding });
  return tuple;
}

/** Element `index` of a tuple, where it can be named without adding an instruction. */
export const knownElement = (tuple: Instruction, index: number): Instruction | undefined =>
  tuple.opcode === "tuple" && !tuple.hasControlEdges ? at(tuple.operands, index) : undefined;

/** Element `index` of a tuple: its operand if it is a plain `tuple`, or else a new reader. */
export const elementOf = (tuple: Instruction, index: number): Instruction =>
  knownElement(tuple, index) ?? builderOf(tuple.parent).getTupleElement(tuple, index);

/** Gives whatever uses `tuple` whole a tuple of its elements instead, so that only readers are left. */
export function readByElement(tuple: Instruction): void {
  if (!isUsedWhole(tuple)) return;
  const graph = tuple.parent;
  const users = tuple.users().filter((user) => !isReader(user));
  const { metadata, sharding, origin } = tuple;
  const readers = asTuple(tuple.shape).elements.map((_, index) => builderOf(graph).getTupleElement(tuple, index));
  for (const reader of readers) graph.annotate(reader, { metadata });
  const whole = graph.emit("tuple", readers);
  graph.annotate(whole, { metadata, sharding, origin });
  for (const user of users) {
    operandsOf(user).forEach((operand, index) => operand === tuple && graph.setOperand(user, index, whole));
  }
  if (tuple.isRoot) graph.setRoot(whole);
}
