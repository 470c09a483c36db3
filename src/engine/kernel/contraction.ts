// A matrix product, one tile of the result at a time. The factors are traced like any formula and copied into tiles,
// which is where transposes, conversions and a convolution's windows happen; the outputs are traced from the sums.
import { byteWidth } from "../../ir/element-type.js";
import { product } from "../../ir/lists.js";
import type { Contraction, ArrayNode } from "../graph/nodes.js";
import { type Address, LANES, loadAdjacent, storeAdjacent } from "../vector/vector.js";
import { type I32, call, callFor, i32, minU, plus, times } from "../wasm/index.js";
import type { Loop } from "./affine.js";
import { Emitter, type Pack, type Span, countersAt, digitsOf, whole } from "./emitter.js";
import { type Kernel, emitWrites, extentOf, gathersAlong, writesOf } from "./kernel.js";
import { Survey, type Term } from "./terms.js";
import {
  BLOCK_ROWS,
  TILE_PITCH,
  TILE_WIDTH,
  carefulArithmetic,
  quickArithmetic,
  tileHasNaN,
  tileProduct,
} from "./tile-product.js";
import { traceDomain } from "./tracer.js";

const MOST_ROWS = 256;
/** Packs that a step of a copying loop takes. */
const COPY_WIDTH = 2;
/** Products below which a tile is not worth a thread. */
const SMALLEST_TILE = 2 ** 17;

/** One side of a tile: a range of one loop, with the loops inside it whole and the loops outside it fixed. */
class Tiling {
  private readonly outer: readonly Loop[] = [];
  private readonly cut: Loop | undefined;
  private readonly inner: readonly Loop[];
  /** Steps of the cut loop in a tile. */
  private readonly steps: number = 1;
  private readonly radices: readonly number[] = [];

  constructor(loops: readonly Loop[], mostElements: number) {
    let first = loops.length;
    while (first > 0 && extentOf(loops.slice(first - 1)) <= mostElements) first--;
    this.inner = loops.slice(first);
    this.cut = loops[first - 1];
    if (!this.cut) return;
    this.outer = loops.slice(0, first - 1);
    const { extent } = this.cut;
    const pieces = Math.ceil(extent / Math.floor(mostElements / extentOf(this.inner)));
    const multiple = this.inner.length === 0 ? COPY_WIDTH * LANES : 1;
    this.steps = Math.ceil(extent / pieces / multiple) * multiple;
    this.radices = [...this.outer.map((loop) => loop.extent), Math.ceil(extent / this.steps)];
  }

  get count(): number {
    return product(this.radices);
  }
  /** Of the largest tile. */
  get size(): number {
    return this.steps * extentOf(this.inner);
  }

  enter(e: Emitter, number: I32, body: (side: Side) => void): void {
    const { cut, inner, outer } = this;
    const digits = digitsOf(e.block, number, this.radices);
    let spans = whole(inner);
    let size = i32.const(this.size);
    if (cut) {
      const begin = e.block.let(times(digits.at(-1)!, this.steps));
      const end = e.block.let(minU(plus(begin, this.steps), i32.const(cut.extent)));
      spans = [{ loop: cut, bounds: [begin, end] }, ...spans];
      size = e.block.let(times(i32.sub(end, begin), extentOf(inner)));
    }
    e.enter(e.block, countersAt(outer, digits), () => body({ spans, size }));
  }
}

interface Side {
  readonly spans: readonly Span[];
  readonly size: I32;
}

/** How far the counters are into a side. */
function positionIn(e: Emitter, { spans }: Side): I32 {
  return spans.reduce((outer, { loop, bounds }) => {
    const steps = bounds ? i32.sub(e.counter(loop), bounds[0]) : e.counter(loop);
    return i32.add(times(outer, loop.extent), steps);
  }, i32.const(0));
}

/** Visits a tile in the order that suits what `terms` read, and gives each pack's place in it. */
function visitTile(
  e: Emitter,
  tile: I32,
  [down, across]: readonly [Side, Side],
  width: number,
  terms: readonly Term[],
  body: (packs: readonly Pack[], place: (pack: Pack) => Address) => void,
): void {
  const run = (packs: readonly Pack[]): void => {
    const rowStart = i32.add(tile, times(positionIn(e, down), TILE_PITCH));
    const base = e.block.let(i32.add(rowStart, times(positionIn(e, across), width)));
    body(packs, (pack) => [base, pack.offset * width]);
  };
  const vector = across.spans.at(-1);
  const row = down.spans.at(-1);
  const { loads } = new Survey(terms);
  const isTransposing = vector && row && gathersAlong(row.loop, loads) < gathersAlong(vector.loop, loads);
  const outer = across.spans.slice(0, -1);
  if (isTransposing) {
    const downColumns = (packs: readonly Pack[]): void => e.loops(down.spans, () => run(packs));
    e.loops(outer, () => e.vectorize(vector, COPY_WIDTH, downColumns));
  } else {
    e.loops([...down.spans, ...outer], () => e.vectorize(vector, COPY_WIDTH, run));
  }
}

/** The largest tiles that still keep every thread busy. Their size has no effect on the result. */
function chooseTiles(
  rows: readonly Loop[],
  columns: readonly Loop[],
  mostColumns: number,
  batches: number,
  depth: number,
  threads: number,
): [Tiling, Tiling] {
  let best: [Tiling, Tiling] | undefined;
  let leastTime = Infinity;
  for (let height = MOST_ROWS; height >= 16; height /= 2) {
    for (let breadth = mostColumns; breadth >= 32; breadth /= 2) {
      const down = new Tiling(rows, height);
      const across = new Tiling(columns, breadth);
      const m = Math.ceil(down.size / BLOCK_ROWS) * BLOCK_ROWS;
      const n = Math.ceil(across.size / 8) * 8;
      const count = batches * down.count * across.count;
      // Copying an element costs as much as several products, and threads never finish quite together.
      const rounds = threads > 1 && m * n * depth >= SMALLEST_TILE ? Math.ceil(count / threads) + 0.25 : count;
      const time = rounds * (m * n + 5 * (m + n));
      if (time >= leastTime) continue;
      best = [down, across];
      leastTime = time;
    }
  }
  return best!;
}

export function contractionKernel(
  node: Contraction,
  outputs: readonly ArrayNode[],
  isFused: (node: ArrayNode) => boolean,
  threads: number,
): Kernel {
  const { dims, depthDims, type } = node;
  const groups = [...node.roles, ...depthDims.map(() => "depth")];
  const { traced, survey, loopsOf } = traceDomain([...dims, ...depthDims], groups, isFused, (t, both) => {
    const point = both.slice(0, dims.length);
    const factors = node.factors(t, point, both.slice(dims.length));
    const sum = t.terms.variable(type);
    t.given.set(node, sum);
    const writes = writesOf(t, outputs, dims, point);
    const terms = [...factors, ...writes.map(({ value }) => value)];
    return { factors, sum, writes, terms, indices: [writes[0]!.index] };
  });
  const { factors, sum, writes } = traced;
  const batch = loopsOf("batch");
  const rows = loopsOf("row");
  const columns = loopsOf("column");
  const depth = loopsOf("depth");
  const width = byteWidth(type);
  const [down, across] = chooseTiles(rows, columns, TILE_WIDTH / width, extentOf(batch), extentOf(depth), threads);
  const deep = new Tiling(depth, TILE_WIDTH / width);
  const radices = [...batch.map((loop) => loop.extent), across.count, down.count];
  const rowsBytes = Math.ceil(down.size / BLOCK_ROWS) * BLOCK_ROWS * TILE_PITCH;
  return {
    name: "matrix product",
    reads: survey.loads,
    writes,
    rows: product(radices),
    rowMultiple: 1,
    rowLoops: [],
    work: (node.size * (extentOf(depth) + survey.cost) * width) / 16,
    scratchBytes: 2 * rowsBytes + deep.size * TILE_PITCH,
    emit(site, memory, { begin, end, scratch }) {
      const e = new Emitter(site, memory, [...batch, ...rows, ...columns, ...depth]);
      const left = scratch;
      const sums = plus(scratch, rowsBytes);
      const right = plus(scratch, 2 * rowsBytes);
      const fill = (tile: I32, sides: readonly [Side, Side], factor: Term): void =>
        visitTile(e, tile, sides, width, [factor], (packs, place) => {
          for (const pack of packs) storeAdjacent(e.block, type, place(pack), e.value(factor, pack), pack.count);
        });
      const { assembler } = site;
      const sumSlabs = (m: Side, n: Side, multiply: (args: readonly I32[]) => void): void => {
        e.block.for(i32.const(0), i32.const(deep.count), 1, (block, slab) => {
          e.enter(block, [], () => {
            deep.enter(e, slab, (k) => {
              fill(left, [m, k], factors[0]);
              fill(right, [k, n], factors[1]);
              multiply([left, right, sums, m.size, n.size, k.size, slab]);
            });
          });
        });
      };
      const quick = tileProduct(assembler, quickArithmetic(node));
      /** Sums a tile quickly, and again with care if that gave a NaN. */
      const sumTwiceIfNaN = (m: Side, n: Side): void => {
        const careful = tileProduct(assembler, carefulArithmetic(node));
        const isRetry = e.block.let(i32.const(0));
        const multiply = (args: readonly I32[]): void =>
          e.block.if(
            isRetry,
            (block) => block.do(call(careful, ...args)),
            (block) => block.do(call(quick, ...args)),
          );
        e.block.doWhile((attempt) => {
          e.enter(attempt, [], () => sumSlabs(m, n, multiply));
          const hasNaN = callFor("i32", tileHasNaN(assembler, type), sums, m.size, n.size);
          attempt.set(isRetry, i32.and(hasNaN, i32.eqz(isRetry)));
          return isRetry;
        });
      };
      const computeTile = (m: Side, n: Side): void => {
        if (node.settlesNaNs || node.holesIn !== undefined) sumTwiceIfNaN(m, n);
        else sumSlabs(m, n, (args) => e.block.do(call(quick, ...args)));
        visitTile(e, sums, [m, n], width, [], (packs, place) => {
          for (const pack of packs) e.define(sum, pack, loadAdjacent(e.block, type, place(pack)));
          emitWrites(e, writes, packs);
        });
      };
      e.block.for(begin, end, 1, (block, tile) => {
        const digits = digitsOf(block, tile, radices);
        e.enter(block, countersAt(batch, digits), () => {
          down.enter(e, digits.at(-1)!, (m) => across.enter(e, digits.at(-2)!, (n) => computeTile(m, n)));
        });
      });
    },
  };
}
