// Kernels that write each element once: fused formulas, and updates in place.
import { gcd } from "../../ir/lists.js";
import type { ArrayNode, Update } from "../graph/nodes.js";
import { LANES } from "../vector/vector.js";
import { i32, i32x4 } from "../wasm/index.js";
import type { Index, Loop } from "./affine.js";
import { Emitter, type Pack, whole } from "./emitter.js";
import { type Kernel, Nest, type Setting, emitWrites, extentOf, widthFor, writesOf } from "./kernel.js";
import type { Load, Survey } from "./terms.js";
import { traceDomain } from "./tracer.js";

const workOf = (loops: readonly Loop[], { cost }: Survey): number => (extentOf(loops) / LANES + 1) * (cost + 2);

/** Rows that a transposing kernel takes together, so that it uses up each cache line that it reads. */
const TRANSPOSED_ROWS = 16;

function transposes(loads: readonly Load[], row: Loop, column: Loop): boolean {
  if (row.extent < TRANSPOSED_ROWS || column.extent < 128) return false;
  return loads.some(({ index }) => index.strideAlong(row) === 1 && (index.strideAlong(column) ?? 0) >= 64);
}

export function loopKernel(outputs: readonly ArrayNode[], { target, isFused }: Setting): Kernel {
  const { dims } = outputs[0]!;
  const groups = dims.map(() => "all");
  const { traced, survey, loopsOf } = traceDomain(dims, groups, isFused, (t, point) => {
    const writes = writesOf(t, outputs, dims, point);
    return { writes, terms: writes.map(({ value }) => value), indices: [writes[0]!.index] };
  });
  const { writes } = traced;
  const loops = loopsOf("all");
  const outer = loops.slice(0, -1);
  const vector = loops.at(-1);
  const nest = new Nest(outer, vector, widthFor(survey, extentOf(loops)), target);
  const isTransposing = loops.length > 1 && transposes(survey.loads, outer.at(-1)!, vector!);
  const { value, index, buffer } = writes[0]!;
  const isCopy =
    writes.length === 1 && value.kind === "load" && value.index.key === index.key && value.buffer.size === buffer.size;
  return {
    name: "loop",
    reads: survey.loads,
    writes,
    rows: nest.rows,
    rowMultiple: isTransposing ? TRANSPOSED_ROWS : nest.rowMultiple,
    rowLoops: nest.rowLoops,
    work: workOf(loops, survey),
    scratchBytes: 0,
    copies: isCopy ? value.buffer : undefined,
    isScalar: loops.length === 0,
    emit(site, memory, share) {
      const e = new Emitter(site, memory, loops, survey.conditions);
      if (!isTransposing) return nest.emit(e, share, (packs) => emitWrites(e, writes, packs));
      e.vectorize({ loop: vector! }, 2, (packs) =>
        e.flatLoop(outer, share.begin, share.end, () => emitWrites(e, writes, packs)),
      );
    },
  };
}

/** Of a scatter. With shorter rows, telling whose they are costs as much as updating them. */
const SHORTEST_SHARED_ROW = 32;

/** Where the row that `loop` runs along begins, if any two rows are the same or apart, whatever the data are. */
function startOfOwnRow(loop: Loop, index: Index): Index | undefined {
  const start = index.without(loop);
  const spacing = start.summands.reduce((common, [, factor]) => gcd(common, Math.abs(factor)), 0);
  return index.strideAlong(loop) === 1 && loop.extent >= SHORTEST_SHARED_ROW && spacing >= loop.extent
    ? start
    : undefined;
}

export function updateKernel(update: Update, { target, threads, isFused }: Setting): Kernel {
  const { dims, results, isOrdered } = update;
  const groups = dims.map(() => "all");
  const { traced, survey, loopsOf } = traceDomain(dims, groups, isFused, (t, point) => {
    const patch = update.patch(t, point, results);
    const terms = patch.condition ? [...patch.values, patch.condition] : patch.values;
    return { ...patch, terms, indices: [patch.index] };
  });
  const { index, values, condition } = traced;
  const writes = results.map((buffer, i) => ({ buffer, index, value: values[i]! }));
  const loops = loopsOf("all");
  const last = loops.at(-1);
  // Lanes must neither collide nor disagree on whether to write.
  const suitsLanes = last && index.strideAlong(last) && ((condition?.loops ?? 0) & last.loops) === 0;
  const vector = suitsLanes ? last : undefined;
  const outer = vector ? loops.slice(0, -1) : loops;
  const nest = isOrdered ? undefined : new Nest(outer, vector, 1, target);
  // Each thread of a scatter goes through all updates, in order, and makes those that begin in its part of the array.
  const rowStart = isOrdered && vector && threads > 1 ? startOfOwnRow(vector, index) : undefined;
  const { size } = results[0]!;
  return {
    name: isOrdered ? "scatter" : "update",
    reads: survey.loads.filter(({ buffer }) => !results.some((result) => result === buffer)),
    writes: results.map((buffer) => ({ buffer })),
    rows: nest?.rows ?? (rowStart ? size : 1),
    rowMultiple: nest?.rowMultiple ?? (rowStart ? Math.ceil(size / threads) : 1),
    rowLoops: [],
    work: workOf(loops, survey),
    scratchBytes: 0,
    emit(site, memory, share) {
      const e = new Emitter(site, memory, loops, survey.conditions);
      const body = (packs: readonly Pack[]): void => {
        if (!condition) return emitWrites(e, writes, packs);
        const holds = i32x4.extractLane(e.value(condition, packs[0]!).parts[0]!, 0);
        e.block.if(holds, (block) => e.enter(block, [], () => emitWrites(e, writes, packs)));
      };
      if (nest) return nest.emit(e, share, body);
      const row = (): void => e.vectorize(vector && { loop: vector }, 1, body);
      e.loops(whole(outer), () => {
        if (!rowStart) return row();
        const isOwn = i32.ltU(i32.sub(e.indexValue(rowStart), share.begin), i32.sub(share.end, share.begin));
        e.block.if(isOwn, (block) => e.enter(block, [], row));
      });
    },
  };
}
