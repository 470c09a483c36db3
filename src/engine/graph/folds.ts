// Reductions as statements, and the stages in which a long one is done.
import { integerRange, isFloat, isSigned, type ElementType } from "../../ir/element-type.js";
import { omit, pick, product } from "../../ir/lists.js";
import type { Scalar } from "../../ir/literal.js";
import type { Opcode } from "../../ir/ops/index.js";
import { constantOf } from "../kernel/terms.js";
import { type GraphBuilder, inOrderOf, readFrom, supported } from "./builder.js";
import type { Monoid, ArrayNode, Reduction } from "./nodes.js";
import { pad } from "./windows.js";

const IDENTITIES = new Map<Opcode, (type: ElementType) => Scalar>([
  ["add", () => -0],
  ["multiply", () => 1],
  ["maximum", (type) => (isFloat(type) ? -Infinity : integerRange(type)[0])],
  ["minimum", (type) => (isFloat(type) ? Infinity : integerRange(type)[1])],
  ["and", (type) => (isSigned(type) ? -1 : integerRange(type)[1])],
  ["or", () => 0],
  ["xor", () => 0],
]);

export function monoid(b: GraphBuilder, opcode: Opcode, type: ElementType): Monoid {
  const operation = b.arithmetic(opcode, type);
  const identity = constantOf(type, supported(IDENTITIES.get(opcode))(type));
  return { operation, identity, isFloatSum: opcode === "add" && isFloat(type) };
}

export function reduction(
  b: GraphBuilder,
  parts: Pick<Reduction, "inputs" | "initials" | "reduced" | "combiner" | "isRunning">,
): ArrayNode[] {
  const { inputs, initials, reduced, isRunning } = parts;
  const dims = isRunning ? inputs[0]!.dims : omit(inputs[0]!.dims, reduced);
  const placed = b.place([...inputs.map(inOrderOf), ...initials.map((node) => readFrom(node, Infinity))]);
  const results = initials.map(({ type }) => b.stored({ type, dims }));
  b.add({ kind: "reduction", ...placed, ...parts, results });
  return results;
}

/** A reduction in one kernel. */
export function foldAtOnce(
  b: GraphBuilder,
  input: ArrayNode,
  initial: ArrayNode,
  reduced: readonly number[],
  combiner: Monoid,
): ArrayNode {
  const parts = { inputs: [input], initials: [initial], reduced, combiner, isRunning: false };
  return b.shared(`${combiner.operation.name} over ${reduced.join()}`, [input, initial], () => reduction(b, parts)[0]!);
}

/** A reduction of fewer elements is one kernel. */
const SMALLEST_STAGED = 2 ** 15;
/** The rows that a column reduction reads side by side: the processor prefetches only so many streams. */
const COLUMN_BLOCK = 12;

/**
 * A long reduction goes in stages, first over blocks. That gives threads their shares, and keeps a column reduction to
 * a few rows at a time. The blocks depend on the shape alone.
 */
export function fold(
  b: GraphBuilder,
  input: ArrayNode,
  initial: ArrayNode,
  reduced: readonly number[],
  combiner: Monoid,
): ArrayNode {
  const { dims } = input;
  const depth = product(pick(dims, reduced));
  if (input.size < SMALLEST_STAGED || depth === 1) return foldAtOnce(b, input, initial, reduced, combiner);
  const long = reduced.filter((d) => dims[d]! > 1);
  const stride = product(dims.slice(Math.max(...long) + 1));
  const blockDepth = stride === 1 ? SMALLEST_STAGED / 4 : Math.max(COLUMN_BLOCK, 2048 / stride);
  if (depth < 4 * blockDepth) return foldAtOnce(b, input, initial, reduced, combiner);

  const axis = Math.min(...long);
  const length = dims[axis]!;
  const steps = blockLength(length, (blockDepth * length) / depth);
  const blocks = Math.ceil(length / steps);
  const excess = blocks * steps - length;
  const identity = b.constant(combiner.identity, []);
  const padding = dims.map((_, d) => ({ low: 0, high: d === axis ? excess : 0, interior: 0 }));
  const even = excess === 0 ? input : pad(b, input, identity, padding);
  const blocked = b.reshape(even, dims.toSpliced(axis, 1, blocks, steps));
  const withinBlocks = reduced.map((d) => (d >= axis ? d + 1 : d));
  const partial = fold(b, blocked, identity, withinBlocks, combiner);
  return fold(b, partial, initial, [axis - reduced.filter((d) => d < axis).length], combiner);
}

/** Near `wanted`, and a divisor of `size` if there is one. */
export function blockLength(size: number, wanted: number): number {
  const most = Math.max(1, Math.floor(wanted));
  for (let length = most; length >= most / 3; length--) {
    if (size % length === 0) return length;
  }
  return most;
}
