// How a matrix product is cut into tiles.
import { product } from "../../ir/lists.js";
import { type BlockShape, columnBytes } from "../target.js";
import { type I32, i32, minU, plus, times } from "../wasm/index.js";
import type { Loop } from "./affine.js";
import { type Emitter, type Span, countersAt, digitsOf, whole } from "./emitter.js";
import type { Factor } from "./in-place.js";
import { extentOf } from "./kernel.js";
import { TILE_WIDTH } from "./tile-product.js";

const MOST_ROWS = 256;
/** The rows of a matrix in memory that the processor can fetch ahead side by side. */
const MOST_STREAMS = 16;
/** Packs that a step of a copying loop takes. */
export const COPY_WIDTH = 2;
/** Products below which a tile is not worth a thread. */
const SMALLEST_TILE = 2 ** 17;

/** One side of a tile: a range of one loop, with the loops inside it whole and the loops outside it fixed. */
export class Tiling {
  private readonly outer: readonly Loop[] = [];
  private readonly cut: Loop | undefined;
  private readonly inner: readonly Loop[];
  /** Steps of the cut loop in a tile. */
  private readonly steps: number = 1;
  private readonly radices: readonly number[] = [];

  constructor(loops: readonly Loop[], mostElements: number, lanes: number) {
    let first = loops.length;
    while (first > 0 && extentOf(loops.slice(first - 1)) <= mostElements) first--;
    this.inner = loops.slice(first);
    this.cut = loops[first - 1];
    if (!this.cut) return;
    this.outer = loops.slice(0, first - 1);
    const { extent } = this.cut;
    const pieces = Math.ceil(extent / Math.floor(mostElements / extentOf(this.inner)));
    const multiple = this.inner.length === 0 ? COPY_WIDTH * lanes : 1;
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

export interface Side {
  readonly spans: readonly Span[];
  readonly size: I32;
}

export interface Space {
  readonly left: Factor;
  readonly right: Factor;
  readonly depth: readonly Loop[];
  readonly batches: number;
  /** The bytes of an element. */
  readonly width: number;
}

export interface Tiles {
  readonly down: Tiling;
  readonly across: Tiling;
  readonly deep: Tiling;
  readonly shape: BlockShape;
}

/** In cycles. A processor does two multiplications and two loads in each, and a sum is ready after four. */
const stepTime = ({ rows, vectors }: BlockShape): number =>
  Math.max((rows * vectors) / 2, (rows + vectors) / 2, 4) + 0.25;
const TIME_TO_COPY = 0.6;

/** The largest tiles that still keep every thread busy. Only their depth has an effect on the result. */
export function chooseTiles(space: Space, shapes: readonly BlockShape[], lanes: number, threads: number): Tiles {
  const { left, right, depth, batches, width } = space;
  const panels = right.matrix?.panels;
  const fitting = shapes.filter((shape) => !panels || columnBytes(shape) === panels.width);
  const deep = new Tiling(depth, right.matrix && !panels ? MOST_STREAMS : TILE_WIDTH / width, lanes);
  let best: Tiles | undefined;
  let leastTime = Infinity;
  for (let height = MOST_ROWS; height >= 16; height /= 2) {
    const down = new Tiling(left.loops, height, lanes);
    for (let breadth = TILE_WIDTH / width; breadth >= 32; breadth /= 2) {
      const across = new Tiling(right.loops, breadth, lanes);
      const count = batches * down.count * across.count;
      // Threads never finish quite together.
      const isShared = threads > 1 && down.size * across.size * extentOf(depth) >= SMALLEST_TILE;
      const rounds = isShared ? Math.ceil(count / threads) + 0.25 : count;
      const copied = (left.matrix ? 0 : down.size) + (right.matrix ? 0 : across.size);
      for (const shape of fitting) {
        const blocks = Math.ceil(down.size / shape.rows) * Math.ceil((across.size * width) / columnBytes(shape));
        const time = rounds * (blocks * stepTime(shape) + TIME_TO_COPY * copied);
        if (time >= leastTime) continue;
        best = { down, across, deep, shape };
        leastTime = time;
      }
    }
  }
  return best!;
}
