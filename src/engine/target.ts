// What kernels are compiled for, and the choices of tiling that follow from that.
import type { ElementType } from "../ir/element-type.js";

/** The sums that a tile product keeps in registers. */
export interface BlockShape {
  readonly rows: number;
  readonly vectors: number;
  /** Of 128 bits, in each vector. */
  readonly groups: number;
}

export interface Target {
  readonly name: "wasm" | "avx2" | "avx512";
  /** Of 128 bits, in the vectors of loops. */
  readonly groups: number;
  /** Those that leave registers for the factors. */
  readonly blocks: readonly BlockShape[];
  /** Whether it has the registers to reduce several rows side by side. */
  readonly spreadsRows: boolean;
}

const shapes = (groups: number, ...sizes: [rows: number, vectors: number][]): BlockShape[] =>
  sizes.map(([rows, vectors]) => ({ rows, vectors, groups }));

/** V8 spills any more than 4 rows of 2 vectors. */
export const WASM: Target = { name: "wasm", groups: 1, blocks: shapes(1, [4, 2]), spreadsRows: false };
export const AVX2: Target = {
  name: "avx2",
  groups: 2,
  blocks: shapes(2, [6, 2], [4, 3], [5, 2], [4, 2], [8, 1]),
  spreadsRows: true,
};
/** Its loops stay at 256 bits, where a comparison gives a vector, as in WebAssembly. */
export const AVX512: Target = {
  ...AVX2,
  name: "avx512",
  blocks: shapes(4, [6, 4], [4, 4], [12, 2], [8, 2], [4, 2], [8, 1]),
};

/** The elements that a step of a loop takes in one vector. */
export const lanesOf = ({ groups }: { readonly groups: number }): number => 4 * groups;

export const columnBytes = ({ vectors, groups }: BlockShape): number => 16 * groups * vectors;

/** Tiles of 64-bit integers stay in WebAssembly: their product has no translation in 512 bits. */
export const blocksFor = (target: Target, type: ElementType): readonly BlockShape[] =>
  type === "s64" ? WASM.blocks : target.blocks;

export interface ProductSize {
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
}

/** Products in one matrix below which tiles do not pay. */
const SMALLEST_TILED = 2048;

/** Whether a matrix product should go in tiles, rather than be a reduction whose lanes run along its columns. */
export function paysToTile({ rows, columns, depth }: ProductSize): boolean {
  // A reduction would waste its lanes on two or three columns.
  const fewestColumns = depth >= 32 ? 2 : 4;
  return rows >= 4 && columns >= fewestColumns && depth >= 4 && rows * columns * depth >= SMALLEST_TILED;
}

/** Against more rows than this, copying the right factor into tiles is a small part of the work. */
const MOST_ROWS_FOR_PANELS = 64;

/** How wide to cut the panels of a right factor that is laid out once for many products, if that pays. */
export function panelBytes(target: Target, type: ElementType, { rows }: ProductSize): number | undefined {
  const block = blocksFor(target, type).find(({ vectors }) => vectors === 2);
  return block && rows <= MOST_ROWS_FOR_PANELS ? columnBytes(block) : undefined;
}
