// The inner loop of every matrix product. It works on tiles in scratch memory, whose layout never varies, so one
// function per type serves a whole module and is optimized early.
import { byteWidth, isFloat, type ElementType } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import type { Contraction } from "../graph/nodes.js";
import { isWide } from "../scalar/types.js";
import { settled, unlessHole } from "../vector/nans.js";
import { Reals } from "../vector/reals.js";
import type { Site } from "../vector/vector.js";
import { type Assembler, type Func, type V128, i32, i32x4, i64x2, plus, splat32, times, v128 } from "../wasm/index.js";

/** The bytes of a tile's row that hold elements. */
export const TILE_WIDTH = 1024;
/** An odd number of cache lines, so that a column of a tile does not crowd into a few cache sets. */
export const TILE_PITCH = TILE_WIDTH + 64;

/** The sums kept in registers are 4 rows of 2 vectors: V8 spills any more. */
export const BLOCK_ROWS = 4;
const BLOCK_VECTORS = 2;
const BLOCK_BYTES = 16 * BLOCK_VECTORS;

export interface TileArithmetic {
  readonly type: ElementType;
  add(site: Site, a: V128, b: V128): V128;
  multiplyAdd(site: Site, a: V128, b: V128, sum: V128): V128;
}

/** Right wherever it gives no NaN. */
export function quickArithmetic({ type, isPaired }: Contraction): TileArithmetic {
  if (isFloat(type)) {
    return {
      type,
      add: (site, a, b) => new Reals(site, isWide(type)).add(a, b),
      multiplyAdd: (site, a, b, sum) => new Reals(site, isWide(type)).madd(a, b, sum),
    };
  }
  const { add, mul } = isWide(type) ? i64x2 : i32x4;
  const multiply = isPaired ? i32x4.dotI16x8S : mul;
  return { type, add: (_, a, b) => add(a, b), multiplyAdd: (_, a, b, sum) => add(multiply(a, b), sum) };
}

/** For floats: skips holes, and settles NaNs. Every other sum comes out as the quick one does. */
export function carefulArithmetic({ type, holesIn }: Contraction): TileArithmetic {
  return {
    type,
    add(site, a, b) {
      const r = new Reals(site, isWide(type));
      return settled(r, r.add(a, b), [a, b]);
    },
    multiplyAdd(site, a, b, sum) {
      const r = new Reals(site, isWide(type));
      const left = holesIn === 1 ? r.let(unlessHole(r, b, a)) : a;
      const right = holesIn === 0 ? r.let(unlessHole(r, a, b)) : b;
      return settled(r, r.madd(left, right, sum), [left, right, sum]);
    },
  };
}

/**
 * `(left, right, sums, rows, columns, depth, slab)` adds left × right to sums, or for slab 0 sets them. The first three
 * are tiles; rows and columns are rounded up to whole blocks, so the tiles must have room for that.
 */
export function tileProduct(assembler: Assembler, arithmetic: TileArithmetic): Func {
  const width = byteWidth(arithmetic.type);
  const splat = isWide(arithmetic.type) ? v128.load64Splat : v128.load32Splat;
  return assembler.function((body) => {
    const [left, right, sums, rows, columns, depth, slab] = range(7).map(() => body.parameter("i32"));
    body.for(i32.const(0), body.let(times(columns!, width)), BLOCK_BYTES, (panel, column) => {
      panel.for(i32.const(0), panel.let(times(rows!, TILE_PITCH)), BLOCK_ROWS * TILE_PITCH, (block, row) => {
        const totals = range(BLOCK_ROWS).map(() => range(BLOCK_VECTORS).map(() => block.let(splat32(0))));
        const a = block.let(i32.add(left!, row));
        const b = block.let(i32.add(right!, column));
        const end = block.let(i32.add(a, times(depth!, width)));
        block.doWhile((step) => {
          const site = { assembler, block: step };
          const across = range(BLOCK_VECTORS).map((j) => step.let(v128.load(b, 16 * j)));
          totals.forEach((ofRow, i) => {
            const factor = step.let(splat(a, i * TILE_PITCH));
            ofRow.forEach((total, j) => step.set(total, arithmetic.multiplyAdd(site, factor, across[j]!, total)));
          });
          step.set(a, plus(a, width));
          step.set(b, plus(b, TILE_PITCH));
          return i32.ne(a, end);
        });
        const corner = block.let(i32.add(sums!, i32.add(row, column)));
        const cells = totals.flatMap((ofRow, i) =>
          ofRow.map((total, j) => ({ total, offset: i * TILE_PITCH + 16 * j })),
        );
        block.if(slab!, (later) => {
          for (const { total, offset } of cells) {
            later.set(total, arithmetic.add({ assembler, block: later }, v128.load(corner, offset), total));
          }
        });
        for (const { total, offset } of cells) block.do(v128.store(corner, total, offset));
      });
    });
  });
}

/** `(tile, rows, columns)` tells whether a tile of floats holds a NaN. */
export function tileHasNaN(assembler: Assembler, type: ElementType): Func {
  return assembler.function((body) => {
    const [tile, rows, columns] = range(3).map(() => body.parameter("i32"));
    const { floats } = new Reals({ assembler, block: body }, isWide(type));
    const rowBytes = body.let(times(columns!, byteWidth(type)));
    const found = body.let(splat32(0));
    body.for(i32.const(0), rowBytes, 16, (strip, column) => {
      const inStrip = strip.let(splat32(0));
      const top = strip.let(i32.add(tile!, column));
      strip.for(top, strip.let(i32.add(top, times(rows!, TILE_PITCH))), TILE_PITCH, (step, address) => {
        const sums = step.let(v128.load(address));
        step.set(inStrip, v128.or(inStrip, floats.ne(sums, sums)));
      });
      // The last strip may reach past the columns, into what an earlier kernel left.
      const isInside = i32x4.ltS(v128.const(Int32Array.of(0, 4, 8, 12)), i32x4.splat(i32.sub(rowBytes, column)));
      strip.set(found, v128.or(found, v128.and(inStrip, isInside)));
    });
    return v128.anyTrue(found);
  });
}
