import type { ElementType } from "../../ir/element-type.js";
import { omit, pick, product, range } from "../../ir/lists.js";
import type { Monoid, ArrayNode, Reduction } from "../graph/nodes.js";
import { isWide } from "../scalar/types.js";
import { applyOperation } from "../vector/operations.js";
import {
  LANES,
  type Vector,
  assign,
  blend,
  constantParts,
  laneConstants,
  maskFor,
  variable,
} from "../vector/vector.js";
import { type Block, type V128, shuffle32, wide } from "../wasm/index.js";
import { type Index, type Loop, type Point, flatten } from "./affine.js";
import { BlockedSums, needsBlocks } from "./blocked-sums.js";
import { Emitter, type InEachRow, ONE_ELEMENT, type Pack, whole } from "./emitter.js";
import { type Kernel, Nest, type Setting, type Write, emitWrites, extentOf, gathersAlong, writesOf } from "./kernel.js";
import type { Load, Survey, Term } from "./terms.js";
import { type Traced, type Tracer, traceDomain } from "./tracer.js";

interface Parts extends Traced {
  readonly elements: readonly Term[];
  readonly initials: readonly Term[];
  readonly accumulators: readonly Term[];
  /** The accumulators after one more element. */
  readonly next: readonly Term[];
  /** Set for a sum that goes in blocks. `carried` is what the accumulator no longer holds. */
  readonly blocked: { readonly monoid: Monoid; readonly carried: Term } | undefined;
  /** Made at each element. */
  readonly writes: readonly Write[];
  readonly resultIndex: Index;
}

function traceReduction(t: Tracer, point: Point, reduction: Reduction, outputs: readonly ArrayNode[]): Parts {
  const { inputs, reduced, combiner, results, isRunning } = reduction;
  const { dims } = inputs[0]!;
  const elements = inputs.map((input) => t.read(input, point));
  const initials = reduction.initials.map((initial) => t.read(initial));
  const accumulators = results.map(({ type }) => t.terms.variable(type));
  const args = [...accumulators, ...elements];
  const isMonoid = "operation" in combiner;
  const next = isMonoid ? [t.terms.apply(combiner.operation, ...args)] : t.call(combiner, args);
  const isBlocked = isMonoid && needsBlocks(combiner, product(pick(dims, reduced)));
  const blocked = isBlocked ? { monoid: combiner, carried: t.terms.variable(results[0]!.type) } : undefined;
  const resultIndex = isRunning ? flatten(point, dims) : flatten(omit(point, reduced), omit(dims, reduced));
  const writes = writesOf(t, outputs, dims, point);
  if (isRunning) {
    const values = blocked ? [t.terms.apply(blocked.monoid.operation, blocked.carried, next[0]!)] : next;
    results.forEach((buffer, i) => writes.push({ buffer, index: resultIndex, value: values[i]! }));
  }
  const terms = [...initials, ...next, ...writes.map(({ value }) => value)];
  const indices = [resultIndex, ...writes.map(({ index }) => index)];
  return { elements, initials, accumulators, next, blocked, writes, resultIndex, terms, indices };
}

/** Several accumulators hide the latency of each; only a very long body needs the registers more. */
function packsAtOnce({ cost, loads }: Survey, results: readonly ArrayNode[]): number {
  if (cost > 300) return 1;
  const registers = results.reduce((count, { type }) => count + (isWide(type) ? 2 : 1), 0);
  const most = loads.length > 4 ? 2 : 4;
  return Math.max(1, Math.floor(most / 2 ** (registers - 1)));
}

/** `outputs` are formulas on the way to the inputs that others need too, so they are stored in passing. */
export function reduceKernel(
  reduction: Reduction,
  outputs: readonly ArrayNode[],
  { target, isFused }: Setting,
): Kernel {
  const { inputs, reduced, combiner, results, isRunning } = reduction;
  const { dims } = inputs[0]!;
  const groups = dims.map((_, d) => (reduced.includes(d) ? "reduced" : "kept"));
  const { traced, survey, loopsOf } = traceDomain(dims, groups, isFused, (t, point) =>
    traceReduction(t, point, reduction, outputs),
  );
  const kept = loopsOf("kept");
  const summed = loopsOf("reduced");
  const isAlongRows = "operation" in combiner && !isRunning && suitsLanes(summed.at(-1), kept.at(-1), survey.loads);
  const width = packsAtOnce(survey, results);
  const depth = extentOf(summed);
  const nest = isAlongRows
    ? new Nest(kept, undefined, 1, target, depth)
    : new Nest(kept.slice(0, -1), kept.at(-1), width, target, depth);
  const streams = target.spreadsRows && isAlongRows && traced.writes.length === 0 && nest.canSpread(width) ? width : 1;
  // Rows side by side hide latency too, and share the registers.
  const accumulators = streams > 1 ? width / 2 : width;
  const direction = isAlongRows ? "row" : "column";
  const finalWrites = isRunning ? [] : results.map((buffer) => ({ buffer, index: traced.resultIndex }));
  return {
    name: isRunning ? "scan" : `${direction} reduce`,
    reads: survey.loads,
    writes: [...traced.writes, ...finalWrites],
    rows: nest.rows,
    rowMultiple: nest.rowMultiple * streams,
    rowLoops: nest.rowLoops,
    work: ((extentOf(kept) * depth) / LANES + 1) * survey.cost,
    scratchBytes: 0,
    emit(site, memory, share) {
      const e = new Emitter(site, memory, [...kept, ...summed]);
      const store = (pack: Pack, totals: readonly Vector[]): void =>
        finalWrites.forEach(({ buffer, index }, i) => e.store(buffer, index, pack, totals[i]!));
      if (!isAlongRows) {
        return nest.emit(e, share, (packs) =>
          foldInOrder(e, traced, summed, packs).forEach((totals, p) => store(packs[p]!, totals)),
        );
      }
      nest.spread(e, share, streams, (inEach) => {
        const totals = foldLanes(e, traced, summed, accumulators, combiner, inEach);
        inEach((row) => store(ONE_ELEMENT, [totals[row]!]));
      });
    },
  };
}

/** Whether the lanes should hold neighbours along the reduced loop, rather than neighbouring results. */
function suitsLanes(reduced: Loop | undefined, kept: Loop | undefined, loads: readonly Load[]): boolean {
  if (!reduced || reduced.extent < 2 * LANES) return false;
  if (!kept) return true;
  const saved = gathersAlong(kept, loads) - gathersAlong(reduced, loads);
  return saved > 0 || (saved === 0 && kept.extent < LANES);
}

const varying = (parts: readonly V128[]): Vector => ({ parts, isUniform: false });

/** Each lane is one result, and takes its elements in row-major order. Returns the results of each pack. */
function foldInOrder(e: Emitter, parts: Parts, summed: readonly Loop[], packs: readonly Pack[]): Vector[][] {
  const { initials, accumulators, blocked } = parts;
  const totals = packs.map((pack) => initials.map((initial) => variable(e.block, e.value(initial, pack))));
  const blocks = blocked && new BlockedSums(e.site, blocked.monoid, totals.flat(), extentOf(summed));
  e.loops(whole(summed), () => {
    packs.forEach((pack, p) => {
      // Copies, since one accumulator's next value may be another's present one.
      accumulators.forEach((accumulator, i) => e.define(accumulator, pack, variable(e.block, totals[p]![i]!).parts));
      if (blocks) e.define(blocked.carried, pack, blocks.carried[p]!.parts);
    });
    const next = packs.flatMap((pack) => parts.next.map((term) => e.value(term, pack)));
    emitWrites(e, parts.writes, packs);
    totals.flat().forEach((total, i) => assign(e.block, total, next[i]!));
    blocks?.endStep(e.site);
  });
  blocks?.finish(e.site);
  return totals;
}

/** Each lane takes every so many elements of one result, and the lanes are combined at the end. Gives each row's result. */
function foldLanes(
  e: Emitter,
  parts: Parts,
  summed: readonly Loop[],
  width: number,
  monoid: Monoid,
  inEach: InEachRow,
): Vector[] {
  const { type, bits } = monoid.identity;
  const combine = (a: Vector, b: Vector): Vector => applyOperation(e.site, monoid.operation, [a, b]);
  const neutral = constantParts(type, bits);
  const elementsOf = (pack: Pack): Vector => {
    const element = e.value(parts.elements[0]!, pack);
    if (pack.count === e.lanes) return element;
    const masks = maskFor(
      type,
      laneConstants(e.block, (lane) => (lane < pack.count ? -1 : 0)),
    );
    return varying(masks.map((mask, i) => e.block.let(blend(mask, element.parts[i]!, neutral[i]!))));
  };

  const outer = summed.slice(0, -1);
  const last = summed.at(-1)!;
  const count = Math.min(width, Math.ceil(last.extent / e.lanes));
  const totals = inEach(() => range(count).map(() => variable(e.block, varying(neutral))));
  const steps = extentOf(outer) * Math.ceil(last.extent / (width * e.lanes));
  const blocks = needsBlocks(monoid, steps) ? new BlockedSums(e.site, monoid, totals.flat(), steps) : undefined;
  e.loops(whole(outer), () => {
    e.vectorize({ loop: last }, width, (packs) => {
      inEach((row) => {
        const own = totals[row]!;
        const elements = packs.map(elementsOf);
        emitWrites(e, parts.writes, packs);
        elements.forEach((element, p) => assign(e.block, own[p]!, combine(own[p]!, element)));
      });
      blocks?.endStep(e.site);
    });
  });
  blocks?.finish(e.site);
  return inEach((row) => {
    const [first, ...rest] = totals[row]!;
    const total = acrossLanes(e.block, type, rest.reduce(combine, first!), combine);
    return combine(e.value(parts.initials[0]!, ONE_ELEMENT), total);
  });
}

function acrossLanes(block: Block, type: ElementType, all: Vector, combine: (a: Vector, b: Vector) => Vector): Vector {
  const rotated = (x: V128, order: readonly number[]): V128 => block.let(shuffle32(x, x, order));
  const groupOf = (group: number): Vector => varying(all.parts.map((part) => block.let(wide.group(part, group))));
  const lanes = range(1, block.groups).map(groupOf).reduce(combine, all);
  const neighbours = isWide(type) ? lanes.parts.toReversed() : [rotated(lanes.parts[0]!, [1, 0, 3, 2])];
  const pairs = combine(lanes, varying(neighbours));
  return combine(pairs, varying(pairs.parts.map((part) => rotated(part, [2, 3, 0, 1]))));
}
