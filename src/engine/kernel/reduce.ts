import { omit, range } from "../../ir/lists.js";
import type { Monoid, Node, Reduction } from "../graph/nodes.js";
import { LANES, type Vector, applyOperation, blend, constantParts, isWide, maskFor } from "../vector/vector.js";
import { type Local, type V128, shuffle32, v128 } from "../wasm/index.js";
import { type Index, type Loop, flatten } from "./affine.js";
import { Emitter, ONE_ELEMENT, type Pack, whole } from "./emitter.js";
import { type Kernel, Nest, type Write, emitWrites, extentOf, gathersAlong, writesOf } from "./kernel.js";
import type { Load, Term } from "./terms.js";
import { traceDomain } from "./tracer.js";

interface Parts {
  readonly elements: readonly Term[];
  readonly initials: readonly Term[];
  readonly accumulators: readonly Term[];
  /** The accumulators after one more element. */
  readonly next: readonly Term[];
  /** Made at each element. */
  readonly writes: readonly Write[];
  readonly resultIndex: Index;
}

/** `outputs` are formulas on the way to the inputs that others need too, so they are stored in passing. */
export function reduceKernel(reduction: Reduction, outputs: readonly Node[], isFused: (node: Node) => boolean): Kernel {
  const { inputs, reduced, combiner, results, isRunning } = reduction;
  const { dims } = inputs[0]!;
  const groups = dims.map((_, d) => (reduced.includes(d) ? "reduced" : "kept"));
  const { traced, survey, loopsOf } = traceDomain(dims, groups, isFused, (t, point) => {
    const elements = inputs.map((input) => t.read(input, point));
    const initials = reduction.initials.map((initial) => t.read(initial));
    const accumulators = results.map(({ type }) => t.terms.variable(type));
    const args = [...accumulators, ...elements];
    const next = "operation" in combiner ? [t.terms.apply(combiner.operation, ...args)] : t.call(combiner, args);
    const resultIndex = isRunning ? flatten(point, dims) : flatten(omit(point, reduced), omit(dims, reduced));
    const writes = writesOf(t, outputs, dims, point);
    if (isRunning) results.forEach((buffer, i) => writes.push({ buffer, index: resultIndex, value: next[i]! }));
    const terms = [...initials, ...next, ...writes.map(({ value }) => value)];
    const indices = [resultIndex, ...writes.map(({ index }) => index)];
    return { elements, initials, accumulators, next, writes, resultIndex, terms, indices };
  });
  const [kept, summed] = [loopsOf("kept"), loopsOf("reduced")];
  const monoid =
    "operation" in combiner && !isRunning && suitsLanes(summed.at(-1), kept.at(-1), survey.loads)
      ? combiner
      : undefined;
  // Several accumulators hide the latency of each; only a very long body needs the registers more.
  const registers = results.reduce((count, { type }) => count + (isWide(type) ? 2 : 1), 0);
  const width = Math.max(1, (survey.cost > 300 ? 1 : survey.loads.length > 4 ? 2 : 4) >> (registers - 1));
  const depth = extentOf(summed);
  const nest = monoid ? new Nest(kept, undefined, 1, depth) : new Nest(kept.slice(0, -1), kept.at(-1), width, depth);
  return {
    name: isRunning ? "scan" : monoid ? "row reduce" : "column reduce",
    reads: survey.loads,
    writes: [...traced.writes, ...(isRunning ? [] : results.map((buffer) => ({ buffer, index: traced.resultIndex })))],
    rows: nest.rows,
    rowMultiple: nest.rowMultiple,
    rowLoops: nest.rowLoops,
    work: ((extentOf(kept) * depth) / LANES + 1) * survey.cost,
    scratchBytes: 0,
    emit(site, memory, share) {
      const e = new Emitter(site, memory, [...kept, ...summed]);
      nest.emit(e, share, (packs) => {
        const totals = monoid ? [[foldLanes(e, traced, summed, width, monoid)]] : foldInOrder(e, traced, summed, packs);
        if (isRunning) return;
        packs.forEach((pack, p) =>
          results.forEach((result, i) => e.store(result, traced.resultIndex, pack, totals[p]![i]!)),
        );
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

const variables = (e: Emitter, parts: readonly V128[]): Local<"v128">[] => parts.map((part) => e.block.let(part));
const varying = (parts: readonly V128[]): Vector => ({ parts, isUniform: false });

/** Each lane is one result, and takes its elements in row-major order. Returns the results of each pack. */
function foldInOrder(e: Emitter, parts: Parts, summed: readonly Loop[], packs: readonly Pack[]): Vector[][] {
  const totals = packs.map((pack) => parts.initials.map((initial) => variables(e, e.value(initial, pack).parts)));
  e.loops(whole(summed), () => {
    packs.forEach((pack, p) =>
      parts.accumulators.forEach((variable, i) => e.define(variable, pack, variables(e, totals[p]![i]!))),
    );
    const next = packs.map((pack) => parts.next.map((term) => e.value(term, pack)));
    emitWrites(e, parts.writes, packs);
    const values = next.flat().flatMap((vector) => vector.parts);
    totals.flat(2).forEach((total, i) => e.block.set(total, values[i]!));
  });
  return totals.map((ofPack) => ofPack.map(varying));
}

/** Each lane takes every so many elements of one result, and the lanes are combined at the end. */
function foldLanes(
  e: Emitter,
  parts: Parts,
  summed: readonly Loop[],
  width: number,
  { operation, identity }: Monoid,
): Vector {
  const { type } = operation;
  const combine = (a: Vector, b: Vector): Vector => applyOperation(e.site, operation, [a, b]);
  const neutral = constantParts(type, identity.bits);
  const last = summed.at(-1)!;
  const totals = range(Math.min(width, Math.ceil(last.extent / LANES))).map(() => variables(e, neutral));
  e.loops(whole(summed.slice(0, -1)), () => {
    e.vectorize({ loop: last }, width, (packs) => {
      const elements = packs.map((pack) => {
        const element = e.value(parts.elements[0]!, pack);
        if (pack.count === LANES) return element;
        const isInside = v128.const(Int32Array.from(range(LANES), (lane) => (lane < pack.count ? -1 : 0)));
        return varying(
          maskFor(type, isInside).map((mask, i) => e.block.let(blend(mask, element.parts[i]!, neutral[i]!))),
        );
      });
      emitWrites(e, parts.writes, packs);
      elements.forEach((element, p) => {
        combine(varying(totals[p]!), element).parts.forEach((part, i) => e.block.set(totals[p]![i]!, part));
      });
    });
  });
  const rotated = (x: V128, lanes: readonly number[]): V128 => e.block.let(shuffle32(x, x, lanes));
  const lanes = totals.map(varying).reduce(combine);
  const pairs = combine(
    lanes,
    varying(isWide(type) ? lanes.parts.toReversed() : [rotated(lanes.parts[0]!, [1, 0, 3, 2])]),
  );
  const total = combine(pairs, varying(pairs.parts.map((part) => rotated(part, [2, 3, 0, 1]))));
  return combine(e.value(parts.initials[0]!, ONE_ELEMENT), total);
}
