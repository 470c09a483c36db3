import type { Computation } from "../../ir/computation.js";
import { isFloat, isSigned } from "../../ir/element-type.js";
import { invert, omit, range } from "../../ir/lists.js";
import type { Point } from "../kernel/affine.js";
import type { Tracer } from "../kernel/tracer.js";
import { comparison, operation } from "../scalar/operations.js";
import { arithmeticType, isComputable, isWide } from "../scalar/types.js";
import { type GraphBuilder, inMemory, supported } from "./builder.js";
import { inTotalOrder } from "./elementwise.js";
import { fold, monoid } from "./folds.js";
import type { LoweringContext, Lowerings } from "./lowering.js";
import type { ArrayNode, ScalarFunction } from "./nodes.js";

interface Key {
  readonly node: ArrayNode;
  readonly isDescending: boolean;
}

const inputsOf = (node: ArrayNode): ArrayNode[] => node.operands.map((operand) => operand.node);
const isOperation = (node: ArrayNode, name: string): boolean =>
  node.kind === "formula" && node.operation?.name === name;
const directionOf = (node: ArrayNode): string | undefined =>
  node.kind === "formula" && node.operation?.kind === "compare" ? node.operation.direction : undefined;

function reaches(node: ArrayNode, targets: readonly ArrayNode[]): boolean {
  const found = new Set([node]);
  for (const next of found) for (const operand of inputsOf(next)) found.add(operand);
  return targets.some((target) => found.has(target));
}

/**
 * The keys that a comparator orders by, most significant first: it must be `f(a) < f(b)`, or that followed by
 * `|| (f(a) == f(b) && more)`. `mirror` is the comparator with its sides exchanged; as equal formulas are one node,
 * both sides apply the same f exactly if the two compare the same nodes.
 */
function keysOf(node: ArrayNode, mirror: ArrayNode, rights: readonly ArrayNode[]): Key[] | undefined {
  const [u, v] = inputsOf(node);
  const [mirrorU, mirrorV] = inputsOf(mirror);
  if (!u || !v || !mirrorU || !mirrorV) return undefined;
  const direction = directionOf(node);
  if (direction === "LT" || direction === "GT") {
    if (u !== mirrorV || v !== mirrorU) return undefined;
    if (!reaches(u, rights)) return [{ node: u, isDescending: direction === "GT" }];
    return reaches(v, rights) ? undefined : [{ node: v, isDescending: direction === "LT" }];
  }
  if (!isOperation(node, "or pred") || !isOperation(v, "and pred")) return undefined;
  const [tie, rest] = inputsOf(v);
  const [, mirrorRest] = inputsOf(mirrorV);
  const isTie =
    directionOf(tie!) === "EQ" && directionOf(u) && inputsOf(u).every((side) => inputsOf(tie!).includes(side));
  const first = isTie ? keysOf(u, mirrorU, rights) : undefined;
  const later = first && mirrorRest && keysOf(rest!, mirrorRest, rights);
  return later && [...first, ...later];
}

/** Arrays of u32, most significant first, that sort as `key` does. */
function wordsOf(b: GraphBuilder, { node, isDescending }: Key): ArrayNode[] {
  // Adding zero makes -0 equal to 0.
  const ordered = isFloat(node.type)
    ? inTotalOrder(b, b.apply(operation("add", node.type), node, b.number(node.type, 0)))
    : node;
  const type = isWide(node.type) ? "u64" : "u32";
  const top = isWide(node.type) ? 1n << 63n : 1n << 31n;
  const flipped = (isSigned(ordered.type) ? top : 0n) ^ (isDescending ? 2n * top - 1n : 0n);
  const bits = b.apply(operation("xor", type), b.convert(ordered, type), b.number(type, flipped));
  if (type === "u32") return [bits];
  const high = b.apply(operation("shift-right-logical", type), bits, b.number(type, 32));
  return [b.convert(high, "u32"), b.convert(bits, "u32")];
}

/** For each row, the positions of its first `count` elements in order. */
function rank(b: GraphBuilder, operands: readonly ArrayNode[], count: number, comparator?: ScalarFunction): ArrayNode {
  const { dims } = operands[0]!;
  const placed = b.place(operands.map(inMemory));
  const results = [b.stored({ type: "s32", dims: dims.with(-1, count) })];
  b.add({ kind: "ranking", ...placed, length: dims.at(-1)!, comparator, results });
  return results[0]!;
}

function permute(b: GraphBuilder, input: ArrayNode, order: ArrayNode): ArrayNode {
  const last = input.dims.at(-1)! - 1;
  const at = (point: Point, t: Tracer): Point => point.with(-1, t.terms.indexFrom(t.read(order, point), last));
  return b.view("permute", input, order.dims, at, [order]);
}

/** Sorts by the least significant word first; each later sort is stable. */
function rankByKeys(b: GraphBuilder, keys: readonly Key[], count: number): ArrayNode {
  let order: ArrayNode | undefined;
  const words = keys.flatMap((key) => wordsOf(b, key));
  for (const [i, word] of [...words.entries()].reverse()) {
    const kept = i === 0 ? count : word.dims.at(-1)!;
    const ranks: ArrayNode = rank(b, [order ? permute(b, word, order) : word], kept);
    order = order ? permute(b, order, ranks) : ranks;
  }
  return order!;
}

function hasNaN(b: GraphBuilder, arrays: readonly ArrayNode[]): ArrayNode {
  const masks = arrays.map((array) => b.apply(comparison("NE", array.type), array, array));
  const either = monoid(b, "or", "pred");
  const mask = masks.reduce((all, one) => b.apply(either.operation, all, one));
  return fold(b, mask, b.number("pred", 0), range(mask.dims.length), either);
}

function rankBy(context: LoweringContext, rows: readonly ArrayNode[], comparator: Computation): ArrayNode {
  const { b } = context;
  const types = rows.flatMap(({ type }) => [type, type]);
  const { parameters, results } = b.scalarFunction(types, (given) => {
    const exchanged = given.map((_, i) => given[i ^ 1]!);
    return [...context.inline(comparator, given), ...context.inline(comparator, exchanged)];
  });
  const [precedes, follows] = results;
  const lefts = parameters.filter((_, i) => i % 2 === 0);
  const rights = parameters.filter((_, i) => i % 2 === 1);
  const length = rows[0]!.dims.at(-1)!;
  const byComparing = (): ArrayNode => rank(b, rows, length, { parameters, results: [precedes!] });
  const scalarKeys = keysOf(precedes!, follows!, rights);
  if (!scalarKeys) return byComparing();

  const keyFunction = { parameters: lefts, results: scalarKeys.map(({ node }) => node) };
  const keysOfRows = (): Key[] => scalarKeys.map((key, i) => ({ ...key, node: b.map(keyFunction, i, rows) }));
  const byKeys = (): ArrayNode => rankByKeys(b, keysOfRows(), length);
  const floats = keysOfRows()
    .map(({ node }) => node)
    .filter(({ type }) => isFloat(type));
  if (floats.length === 0) return byKeys();
  // A plain comparison puts a NaN nowhere, so only the interpreter's own sequence of comparisons gives its order.
  const branch = b.convert(hasNaN(b, floats), "u32");
  return b.conditional(branch, [() => [byKeys()], () => [byComparing()]])[0]!;
}

export function topK(b: GraphBuilder, input: ArrayNode, k: number, direction: "largest" | "smallest"): ArrayNode[] {
  supported(isComputable(input.type));
  const node = inTotalOrder(b, b.convert(input, arithmeticType(input.type)));
  const order = rankByKeys(b, [{ node, isDescending: direction === "largest" }], k);
  return [permute(b, input, order), order];
}

export const sortingLowerings: Lowerings<"sort" | "topk"> = {
  sort(context, { attrs: { dimensions, to_apply } }, args) {
    const { b } = context;
    const axisLast = [...omit(range(args[0]!.dims.length), dimensions), ...dimensions];
    const rows = args.map((arg) => b.transpose(arg, axisLast));
    const order = rankBy(context, rows, to_apply);
    return rows.map((row) => b.transpose(permute(b, row, order), invert(axisLast)));
  },

  topk: ({ b }, { attrs: { k, largest } }, [input]) => topK(b, input!, k, largest ? "largest" : "smallest"),
};
