// Kernels that write each element once: fused formulas, and updates in place.
import type { ArrayNode, Update } from "../graph/nodes.js";
import { LANES } from "../vector/vector.js";
import { i32x4 } from "../wasm/index.js";
import type { Loop } from "./affine.js";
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

export function updateKernel(update: Update, { target, isFused }: Setting): Kernel {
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
  return {
    name: isOrdered ? "scatter" : "update",
    reads: survey.loads.filter(({ buffer }) => !results.some((result) => result === buffer)),
    writes: results.map((buffer) => ({ buffer })),
    rows: nest?.rows ?? 1,
    rowMultiple: nest?.rowMultiple ?? 1,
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
      if (nest) nest.emit(e, share, body);
      else e.loops(whole(outer), () => e.vectorize(vector && { loop: vector }, 1, body));
    },
  };
}
