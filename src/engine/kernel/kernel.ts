import { product, range, sameList } from "../../ir/lists.js";
import type { ArrayNode } from "../graph/nodes.js";
import { type Target, lanesOf } from "../target.js";
import type { Site } from "../vector/vector.js";
import { type I32, i32, plus, select, times } from "../wasm/index.js";
import { type Index, type Loop, type Point, boundsOf, flatten, unflatten } from "./affine.js";
import { type Emitter, type InEachRow, type Memory, type Pack, countersAt, digitsOf, whole } from "./emitter.js";
import type { Load, Survey, Term } from "./terms.js";
import type { Tracer } from "./tracer.js";

export interface Touch {
  readonly buffer: ArrayNode;
  /** Absent if it may be anywhere. */
  readonly index?: Index | undefined;
}

export interface Write extends Touch {
  readonly index: Index;
  readonly value: Term;
}

/** What one call of a kernel is to do. */
export interface Share {
  /** A range of its rows, never empty. */
  readonly begin: I32;
  readonly end: I32;
  /** Memory that no other thread uses. */
  readonly scratch: I32;
}

/** What a kernel is made for. */
export interface Setting {
  readonly target: Target;
  readonly threads: number;
  readonly isFused: (node: ArrayNode) => boolean;
}

/** One pass over memory. Its work comes in rows, which may run in any order and on any thread. */
export interface Kernel {
  readonly name: string;
  readonly reads: readonly Touch[];
  readonly writes: readonly Touch[];
  readonly rows: number;
  /** A share must begin at a multiple of this. */
  readonly rowMultiple: number;
  /** The loops that the rows count through; none if rows are not slices of the arrays. */
  readonly rowLoops: readonly Loop[];
  /** Roughly, in instructions. */
  readonly work: number;
  readonly scratchBytes: number;
  /** Set if all that it does is to copy this to its one output. */
  readonly copies?: ArrayNode | undefined;
  /** Whether it has no loop, and reads and writes through registers where they are given. */
  readonly isScalar?: boolean | undefined;
  /** Whether its inner loop is native code, whatever the rest is. */
  readonly callsNativeCode?: boolean | undefined;
  emit(site: Site, memory: Memory, share: Share): void;
}

/** The writes of arrays that have one element for each point of `dims`. */
export function writesOf(t: Tracer, outputs: readonly ArrayNode[], dims: readonly number[], point: Point): Write[] {
  return outputs.map((buffer) => {
    const index = flatten(point, dims);
    const inBuffer = sameList(buffer.dims, dims) ? point : unflatten(index, buffer.dims);
    return { buffer, index, value: t.read(buffer, inBuffer) };
  });
}

/** Reads everything before it writes anything, since an output may lie over an input. */
export function emitWrites(e: Emitter, writes: readonly Write[], packs: readonly Pack[]): void {
  const values = packs.map((pack) => writes.map(({ value }) => e.value(value, pack)));
  packs.forEach((pack, p) => {
    writes.forEach(({ buffer, index }, w) => e.store(buffer, index, pack, values[p]![w]!));
  });
}

export const extentOf = (loops: readonly Loop[]): number => product(loops.map((loop) => loop.extent));

/** How many of the loads would have to fetch their lanes one by one. */
export function gathersAlong(loop: Loop, loads: readonly Load[]): number {
  return loads.filter(({ index }) => ![0, 1].includes(index.strideAlong(loop) ?? -1)).length;
}

/** The greatest n such that the i-th of n equal shares of the rows touches only the i-th n-th of the buffer. */
export function alignedRows({ buffer, index }: Touch, rowLoops: readonly Loop[]): number {
  let rows = 1;
  let best = 1;
  let rest = index?.summands ?? [];
  for (const loop of rowLoops) {
    rows *= loop.extent;
    const stride = buffer.size / rows;
    if (index?.factorOf(loop) !== stride) break;
    rest = rest.filter(([atom]) => atom !== loop);
    const [min, max] = boundsOf(rest, index.constant);
    if (min >= 0 && max < stride) best = rows;
  }
  return best;
}

/**
 * How many packs a step should take. A long chain of arithmetic leaves the processor waiting unless several run side
 * by side; but V8 issues all loads first, so many of those leave no registers to do it in.
 */
export function widthFor({ cost, loads, isWide }: Survey, elements: number): number {
  const streams = loads.filter(({ loops }) => loops !== 0).length;
  if (isWide || elements < 4096 || cost > 1000 || cost < 4 * streams + 4) return 1;
  return streams <= 4 && cost <= 300 ? 4 : 2;
}

/** Below this many elements, finding a row's coordinates would cost as much as the row. */
const SHORTEST_ROW = 64;

/** Loops whose steps are independent, arranged as rows with plain loops inside, and perhaps a vector loop. */
export class Nest {
  readonly rowLoops: readonly Loop[];
  readonly rows: number;
  readonly rowMultiple: number;
  private readonly inner: readonly Loop[];

  /** `depth` is the number of elements that each step goes on to visit. */
  constructor(
    scalars: readonly Loop[],
    private readonly vector: Loop | undefined,
    private readonly width: number,
    target: Target,
    depth = 1,
  ) {
    if (vector && (scalars.length === 0 || (extentOf(scalars) < 8 && vector.extent >= 1024))) {
      this.rowLoops = [vector];
      this.inner = scalars;
      this.rowMultiple = width * lanesOf(target);
    } else {
      let count = scalars.length;
      while (count > 1 && extentOf(scalars.slice(count)) * (vector?.extent ?? 1) * depth < SHORTEST_ROW) count--;
      this.rowLoops = scalars.slice(0, count);
      this.inner = scalars.slice(count);
      this.rowMultiple = 1;
    }
    this.rows = extentOf(this.rowLoops);
  }

  emit(e: Emitter, { begin, end }: Share, body: (packs: readonly Pack[]) => void): void {
    const { vector: loop, width } = this;
    const inner = whole(this.inner);
    if (loop && this.rowLoops[0] === loop) {
      e.loops(inner, () => e.vectorize({ loop, bounds: [begin, end] }, width, body));
    } else {
      const row = (): void => e.loops(inner, () => e.vectorize(loop && { loop }, width, body));
      e.flatLoop(this.rowLoops, begin, end, row);
    }
  }

  /** Whether it is only rows, and enough of them for so many streams. */
  canSpread(streams: number): boolean {
    return !this.vector && this.inner.length === 0 && this.rows >= 4 * streams;
  }

  /**
   * Goes through several parts of a share side by side, since a core fetches several streams faster than one. Where a
   * part has run out, the step's first row comes twice, so `body` must read all rows before it writes any.
   */
  spread(e: Emitter, share: Share, streams: number, body: (inEach: InEachRow) => void): void {
    if (streams === 1) return this.emit(e, share, () => body((action) => [action(0)]));
    const { begin, end } = share;
    const extents = this.rowLoops.map((loop) => loop.extent);
    const part = e.block.let(i32.divU(plus(i32.sub(end, begin), streams - 1), i32.const(streams)));
    e.block.for(begin, e.block.let(i32.add(begin, part)), 1, (block, first) => {
      const rows = range(streams).map((stream) => {
        const row = block.let(i32.add(first, times(part, stream)));
        return countersAt(this.rowLoops, digitsOf(block, block.let(select(i32.ltU(row, end), row, first)), extents));
      });
      e.enterEach(block, rows, body);
    });
  }
}
