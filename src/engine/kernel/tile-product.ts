// The inner loop of every matrix product. It works on tiles in scratch memory, whose layout never varies, so one
// function per type serves a whole module and is optimized early.
import { byteWidth, type ElementType } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import { Reals } from "../vector/reals.js";
import { isWide } from "../vector/vector.js";
import { type Assembler, type Func, type V128, i32, i32x4, i64x2, plus, splat32, times, v128 } from "../wasm/index.js";

/** The bytes of a tile's row that hold elements. */
export const TILE_WIDTH = 1024;
/** An odd number of cache lines, so that a column of a tile does not crowd into a few cache sets. */
export const TILE_PITCH = TILE_WIDTH + 64;

/** The sums kept in registers are 4 rows of 2 vectors: V8 spills any more. */
export const BLOCK_ROWS = 4;
const BLOCK_VECTORS = 2;
export const BLOCK_BYTES = 16 * BLOCK_VECTORS;

/**
 * `(left, right, sums, rows, columns, depth, slab)` adds left × right to sums, or for slab 0 sets them. The first three
 * are tiles; rows and columns are rounded up to whole blocks, so the tiles must have room for that.
 */
export function tileProduct(assembler: Assembler, type: ElementType, isPaired: boolean): Func {
  const width = byteWidth(type);
  const splat = isWide(type) ? v128.load64Splat : v128.load32Splat;
  return assembler.function((body) => {
    const [left, right, sums, rows, columns, depth, slab] = range(7).map(() => body.parameter("i32"));
    const reals = new Reals({ assembler, block: body }, isWide(type));
    const isReal = type === "f32" || type === "f64";
    const { add, mul } = isReal ? reals.floats : isWide(type) ? i64x2 : i32x4;
    const madd = (a: V128, b: V128, c: V128): V128 =>
      isReal ? reals.madd(a, b, c) : add((isPaired ? i32x4.dotI16x8S : mul)(a, b), c);

    body.for(i32.const(0), body.let(times(columns!, width)), BLOCK_BYTES, (panel, column) => {
      panel.for(i32.const(0), panel.let(times(rows!, TILE_PITCH)), BLOCK_ROWS * TILE_PITCH, (block, row) => {
        const totals = range(BLOCK_ROWS).map(() => range(BLOCK_VECTORS).map(() => block.let(splat32(0))));
        const a = block.let(i32.add(left!, row));
        const b = block.let(i32.add(right!, column));
        const end = block.let(i32.add(a, times(depth!, width)));
        block.doWhile((step) => {
          const across = range(BLOCK_VECTORS).map((j) => step.let(v128.load(b, 16 * j)));
          totals.forEach((ofRow, i) => {
            const factor = step.let(splat(a, i * TILE_PITCH));
            ofRow.forEach((total, j) => step.set(total, madd(factor, across[j]!, total)));
          });
          step.set(a, plus(a, width));
          step.set(b, plus(b, TILE_PITCH));
          return i32.ne(a, end);
        });
        const c = block.let(i32.add(sums!, i32.add(row, column)));
        const cells = totals.flatMap((ofRow, i) =>
          ofRow.map((total, j) => ({ total, offset: i * TILE_PITCH + 16 * j })),
        );
        block.if(
          slab!,
          (later) =>
            cells.forEach(({ total, offset }) => later.do(v128.store(c, add(v128.load(c, offset), total), offset))),
          (first) => cells.forEach(({ total, offset }) => first.do(v128.store(c, total, offset))),
        );
      });
    });
  });
}
