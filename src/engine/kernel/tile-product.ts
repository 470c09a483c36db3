// The inner loop of every matrix product. The layout of tiles never varies, so a few functions serve a whole module.
import { byteWidth, isFloat, type ElementType } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import type { Contraction } from "../graph/nodes.js";
import { isWide } from "../scalar/types.js";
import { type BlockShape, columnBytes } from "../target.js";
import { settled, unlessHole } from "../vector/nans.js";
import { Reals } from "../vector/reals.js";
import { type Site, laneConstants } from "../vector/vector.js";
import {
  type Assembler,
  type Block,
  type Func,
  type I32,
  type V128,
  i32,
  i32x4,
  i64x2,
  plus,
  splat32,
  times,
  v128,
  wide,
} from "../wasm/index.js";
import type { Matrix } from "./in-place.js";

/** The bytes of a tile's row that hold elements. */
export const TILE_WIDTH = 1024;
/** An odd number of cache lines, so that a column of a tile does not crowd into a few cache sets. */
export const TILE_PITCH = TILE_WIDTH + 64;

const loadWhole = (groups: number, base: I32, offset: number): V128 =>
  wide.join(range(groups).map((group) => v128.load(base, offset + 16 * group)));

/** Native code always has a fused multiply-add. */
function productPlus(r: Reals, a: V128, b: V128, sum: V128): V128 {
  return r.site.block.isNative ? r.floats.relaxedMadd(a, b, sum) : r.madd(a, b, sum);
}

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
      multiplyAdd: (site, a, b, sum) => productPlus(new Reals(site, isWide(type)), a, b, sum),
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
      return settled(r, productPlus(r, left, right, sum), [left, right, sum]);
    },
  };
}

/** The factors that are not in tiles. */
export interface Layout {
  readonly left: Matrix | undefined;
  readonly right: Matrix | undefined;
}

/**
 * `(left, right, sums, rows, columns, depth, slab)` adds left × right to a tile of sums, or for slab 0 sets them. Rows
 * and columns are rounded up to whole blocks, so all three must have room for that.
 */
export function tileProduct(assembler: Assembler, arithmetic: TileArithmetic, shape: BlockShape, layout: Layout): Func {
  const width = byteWidth(arithmetic.type);
  const leftPitch = layout.left?.pitch ?? TILE_PITCH;
  const rightPitch = layout.right?.pitch ?? TILE_PITCH;
  const panels = layout.right?.panels;
  const splat = isWide(arithmetic.type) ? v128.load64Splat : v128.load32Splat;
  return assembler.nativeFunction(shape.groups, (body) => {
    const { groups } = body;
    const vectorBytes = 16 * groups;
    // Two steps of depth at a time leave the processor less counting to do, but V8 would spill the sums.
    const steps = groups > 1 ? 2 : 1;
    const [left, right, sums, rows, columns, depth, slab] = range(7).map(() => body.parameter("i32"));
    body.for(i32.const(0), body.let(times(columns!, width)), columnBytes({ ...shape, groups }), (panel, column) => {
      panel.for(i32.const(0), rows!, shape.rows, (block, row) => {
        const totals = range(shape.rows).map(() => range(shape.vectors).map(() => block.let(splat32(0))));
        const a = block.let(i32.add(left!, times(row, leftPitch)));
        const b = block.let(i32.add(right!, times(column, panels ? panels.pitch / panels.width : 1)));
        const limit = block.let(i32.add(a, times(plus(depth!, 1 - steps), width)));
        const addProducts = (step: Block, k: number): void => {
          const site = { assembler, block: step };
          const across = range(shape.vectors).map((j) =>
            step.let(loadWhole(groups, b, k * rightPitch + vectorBytes * j)),
          );
          totals.forEach((ofRow, i) => {
            const factor = step.let(splat(a, i * leftPitch + k * width));
            ofRow.forEach((total, j) => step.set(total, arithmetic.multiplyAdd(site, factor, across[j]!, total)));
          });
        };
        const hasEnoughLeft = i32.ltU(a, limit);
        block.if(hasEnoughLeft, (some) =>
          some.doWhile((step) => {
            for (const k of range(steps)) addProducts(step, k);
            step.set(a, plus(a, steps * width));
            step.set(b, plus(b, steps * rightPitch));
            return hasEnoughLeft;
          }),
        );
        if (steps > 1) block.if(i32.eq(a, limit), (odd) => addProducts(odd, 0));
        const corner = block.let(i32.add(sums!, i32.add(times(row, TILE_PITCH), column)));
        const cells = totals.flatMap((ofRow, i) =>
          ofRow.map((total, j) => ({ total, offset: i * TILE_PITCH + vectorBytes * j })),
        );
        block.if(slab!, (later) => {
          for (const { total, offset } of cells) {
            later.set(total, arithmetic.add({ assembler, block: later }, loadWhole(groups, corner, offset), total));
          }
        });
        for (const { total, offset } of cells) block.do(wide.store(groups, corner, total, offset));
      });
    });
  });
}

/** `(tile, rows, columns)` tells whether a tile of floats holds a NaN. */
export function tileHasNaN(assembler: Assembler, type: ElementType, groups: number): Func {
  return assembler.nativeFunction(groups, (body) => {
    const [tile, rows, columns] = range(3).map(() => body.parameter("i32"));
    const { floats } = new Reals({ assembler, block: body }, isWide(type));
    const rowBytes = body.let(times(columns!, byteWidth(type)));
    const found = body.let(splat32(0));
    body.for(i32.const(0), rowBytes, 16 * body.groups, (strip, column) => {
      const inStrip = strip.let(splat32(0));
      const top = strip.let(i32.add(tile!, column));
      strip.for(top, strip.let(i32.add(top, times(rows!, TILE_PITCH))), TILE_PITCH, (step, address) => {
        const sums = step.let(loadWhole(body.groups, address, 0));
        step.set(inStrip, v128.or(inStrip, floats.ne(sums, sums)));
      });
      // The last strip may reach past the columns, into what an earlier kernel left.
      const isInside = i32x4.ltS(
        laneConstants(strip, (lane) => 4 * lane),
        i32x4.splat(i32.sub(rowBytes, column)),
      );
      strip.set(found, v128.or(found, v128.and(inStrip, isInside)));
    });
    return v128.anyTrue(found);
  });
}
