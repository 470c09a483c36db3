// Ops whose indices are data.
import { mostCollisions } from "../../interp/scalar/sums.js";
import { invert, omit, pick, product, range } from "../../ir/lists.js";
import { gatherIndexing, scatterIndexing, spannedDims, type Indexing } from "../../ir/ops/indexing.js";
import { Index, type Point, flatten } from "../kernel/affine.js";
import type { Term } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { comparison } from "../scalar/operations.js";
import { isComputable } from "../scalar/types.js";
import { accumulation } from "./accumulation.js";
import { type GraphBuilder, inMemory, readFrom, supported } from "./builder.js";
import type { Lowerings } from "./lowering.js";
import type { ArrayNode, Operand, Stored, Update } from "./nodes.js";

const MOST_SEARCHED = 200;

/** Whether fusing `node` might bring in a read of one of `targets`. */
function mayRead(node: ArrayNode, targets: readonly ArrayNode[]): boolean {
  const found = new Set([node]);
  for (const next of found) {
    if (targets.includes(next) || found.size > MOST_SEARCHED) return true;
    if (next.kind === "formula") for (const operand of next.operands) found.add(operand.node);
  }
  return false;
}

export function update(
  b: GraphBuilder,
  parts: Pick<Update, "targets" | "dims" | "isOrdered" | "patch">,
  sources: readonly ArrayNode[],
): Stored[] {
  // What is computed from a target is finished first, or the target could not be changed in place.
  const read = (node: ArrayNode): Operand =>
    mayRead(node, parts.targets) ? inMemory(node) : readFrom(node, product(parts.dims));
  const placed = b.place([...parts.targets.map(inMemory), ...sources.map(read)]);
  const results = parts.targets.map((target) => b.stored(target));
  b.add({ kind: "update", ...placed, ...parts, results });
  return results;
}

export function overwrite(
  b: GraphBuilder,
  target: ArrayNode,
  piece: ArrayNode,
  indices: readonly ArrayNode[],
  start: (t: Tracer) => Point,
): ArrayNode {
  const patch: Update["patch"] = (t, point) => {
    const inTarget = start(t).map((index, d) => index.plus(point[d]!));
    return { index: flatten(inTarget, target.dims), values: [t.read(piece, point)] };
  };
  return update(b, { targets: [target], dims: piece.dims, isOrdered: false, patch }, [piece, ...indices])[0]!;
}

function clampedStart(
  t: Tracer,
  starts: readonly ArrayNode[],
  dims: readonly number[],
  sizes: readonly number[],
): Point {
  const start = (d: number): Term =>
    starts[0]!.dims.length > 0 ? t.read(starts[0]!, [Index.of(d)]) : t.read(starts[d]!);
  return dims.map((size, d) => t.terms.indexFrom(start(d), size - sizes[d]!));
}

/** The input element that one point of the windows stands for, and for each index whether it needed no clamping. */
function locate(
  t: Tracer,
  indexing: Indexing,
  inputDims: readonly number[],
  indices: ArrayNode,
  windowsDims: readonly number[],
  point: Point,
): { point: Point; fits: Term[] } {
  const { windowDims, indexMap, inputBatching, indicesBatching, indexVectorDim } = indexing;
  const batch = omit(point, windowDims);
  const inIndices = (component: number): Point =>
    indexVectorDim < indices.dims.length ? batch.toSpliced(indexVectorDim, 0, Index.of(component)) : batch;
  const spanned = spannedDims(indexing, inputDims);
  const fits: Term[] = [];
  const located = inputDims.map((size, d) => {
    if (inputBatching.includes(d)) return inIndices(0)[indicesBatching[inputBatching.indexOf(d)]!]!;
    const windowDim = windowDims[spanned.indexOf(d)];
    const offset = windowDim === undefined ? Index.ZERO : point[windowDim]!;
    const length = windowDim === undefined ? 1 : windowsDims[windowDim]!;
    if (!indexMap.includes(d)) return offset;
    const start = t.read(indices, inIndices(indexMap.indexOf(d)));
    const clamped = t.terms.clamp(start, size - length);
    fits.push(t.terms.apply(comparison("EQ", clamped.type), clamped, t.terms.convert(start, clamped.type)));
    return t.terms.indexFrom(start, size - length).plus(offset);
  });
  return { point: located, fits };
}

/** A scatter's updates must come in the order of their indices, which row-major order breaks if windows can overlap. */
function loopOrder(indexing: Indexing, targetDims: readonly number[], dims: readonly number[]): number[] {
  const { windowDims, indexMap } = indexing;
  const spanned = spannedDims(indexing, targetDims);
  const batchDims = omit(range(dims.length), windowDims);
  const slides = (d: number, i: number): boolean => dims[d]! > 1 && indexMap.includes(spanned[i]!);
  const isOutOfOrder = windowDims.some((d, i) => slides(d, i) && batchDims.some((batchDim) => batchDim > d));
  return isOutOfOrder ? [...batchDims, ...windowDims] : range(dims.length);
}

const ensureIndices = (nodes: readonly ArrayNode[]): boolean =>
  supported(nodes.every(({ type }) => isComputable(type)));

export const indexingLowerings: Lowerings<"dynamic-slice" | "dynamic-update-slice" | "gather" | "scatter"> = {
  "dynamic-slice"({ b }, { dims }, [input, ...starts]) {
    ensureIndices(starts);
    const at = (point: Point, t: Tracer): Point =>
      clampedStart(t, starts, input!.dims, dims).map((start, d) => start.plus(point[d]!));
    return b.view("dynamic-slice", input!, dims, at, starts);
  },

  "dynamic-update-slice"({ b }, { type, dims }, [input, piece, ...starts]) {
    ensureIndices(starts);
    if (piece!.size === input!.size) return piece!;
    return overwrite(b, b.convert(input!, type), b.convert(piece!, type), starts, (t) =>
      clampedStart(t, starts, dims, piece!.dims),
    );
  },

  gather({ b }, { dims, attrs }, [input, indices]) {
    ensureIndices([indices!]);
    supported(!attrs.slice_sizes.includes(0));
    const indexing = gatherIndexing(attrs);
    const at = (point: Point, t: Tracer): Point => locate(t, indexing, input!.dims, indices!, dims, point).point;
    return b.view(`gather ${JSON.stringify(indexing)}`, input!, dims, at, [indices!]);
  },

  scatter(context, instr, args) {
    const count = args.length >> 1;
    const indices = args[count]!;
    const updates = args.slice(count + 1);
    ensureIndices([indices]);
    const { targets, combine } = accumulation(
      context,
      instr.attrs.to_apply,
      args.slice(0, count),
      updates,
      mostCollisions(instr),
    );
    const indexing = scatterIndexing(instr.attrs);
    const { dims } = updates[0]!;
    const targetDims = targets[0]!.dims;
    const order = loopOrder(indexing, targetDims, dims);
    const patch: Update["patch"] = (t, counters, results) => {
      const point = pick(counters, invert(order));
      const located = locate(t, indexing, targetDims, indices, dims, point);
      const index = flatten(located.point, targetDims);
      const terms = updates.map((node) => t.read(node, point));
      return { index, values: combine(t, results, index, terms), condition: t.terms.all(located.fits) };
    };
    const parts = { targets, dims: pick(dims, order), isOrdered: true, patch };
    return update(context.b, parts, [indices, ...updates]).slice(0, count);
  },
};
