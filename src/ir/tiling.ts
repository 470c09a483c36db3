// How a layout's tiles, as in `T(8,128)(2,1)`, rearrange an array in memory.
import { typeInfo } from "./element-type.js";
import { at, pick, product, range, sameList } from "./lists.js";
import { minorToMajor, type ArrayShape } from "./shape.js";

/** One level of tiles: an array of `dims` is reshaped to `merged`, padded, reshaped to `split`, and transposed. */
export interface Tiling {
  readonly dims: readonly number[];
  readonly merged: readonly number[];
  readonly padded: readonly number[];
  readonly split: readonly number[];
  readonly order: readonly number[];
}

/** An array lies in memory as if transposed by `order` and then tiled, which leaves a row-major array of `dims`. */
export interface Arrangement {
  readonly order: readonly number[];
  readonly tilings: readonly Tiling[];
  readonly dims: readonly number[];
}

type Tile = readonly (number | string)[];

function tilingOf(dims: readonly number[], tile: Tile): Tiling {
  const whole = [...range(Math.max(tile.length - dims.length, 0)).fill(1), ...dims];
  const outer = whole.slice(0, whole.length - tile.length);
  const inner: { size: number; step: number }[] = [];
  let size = 1;
  tile.forEach((step, d) => {
    size *= at(whole, outer.length + d);
    if (typeof step !== "number" && d < tile.length - 1) return;
    inner.push({ size, step: Number(step) || 1 });
    size = 1;
  });
  const counted = inner.map(({ size, step }) => [Math.ceil(size / step), step]);
  const counts = inner.map((_, d) => outer.length + 2 * d);
  return {
    dims,
    merged: [...outer, ...inner.map(({ size }) => size)],
    padded: [...outer, ...counted.map(product)],
    split: [...outer, ...counted.flat()],
    order: [...range(outer.length), ...counts, ...counts.map((d) => d + 1)],
  };
}

function arrangementOf(shape: ArrayShape, tiles: readonly Tile[]): Arrangement {
  const order = minorToMajor(shape).toReversed();
  let dims = pick(shape.dims, order);
  const tilings = tiles.map((tile) => {
    const tiling = tilingOf(dims, tile);
    dims = pick(tiling.split, tiling.order);
    return tiling;
  });
  return { order, tilings, dims };
}

const tilesOf = ({ layout }: ArrayShape): readonly Tile[] => layout?.details?.tiles ?? [];

/** Whether both cut the same last dimensions in the same way, so that one's tiles undo the other's. */
function tilesCancel(from: ArrayShape, to: ArrayShape): boolean {
  const reach = Math.max(0, ...tilesOf(from).map(({ length }) => length));
  const cut = (shape: ArrayShape): number[] => pick(shape.dims, minorToMajor(shape).slice(0, reach));
  return JSON.stringify(tilesOf(from)) === JSON.stringify(tilesOf(to)) && sameList(cut(from), cut(to));
}

/** How a bitcast stores its operand and loads its result. Tiles that leave the two unequal in size are no backend's. */
export function bitcastArrangements(from: ArrayShape, to: ArrayShape): { stored: Arrangement; loaded: Arrangement } {
  const stored = arrangementOf(from, tilesOf(from));
  const loaded = arrangementOf(to, tilesOf(to));
  const fits = product(stored.dims) * typeInfo[from.type].bits === product(loaded.dims) * typeInfo[to.type].bits;
  if (fits && !tilesCancel(from, to)) return { stored, loaded };
  return { stored: arrangementOf(from, []), loaded: arrangementOf(to, []) };
}
