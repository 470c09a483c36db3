// A factor that is used only a few times, or is laid out in panels already, is read where it lies.
import { byteWidth } from "../../ir/element-type.js";
import { type BlockShape, columnBytes } from "../target.js";
import type { I32 } from "../wasm/index.js";
import type { Loop } from "./affine.js";
import { type Emitter, REACH, boundsOfSpan } from "./emitter.js";
import { extentOf } from "./kernel.js";
import type { Load, Term } from "./terms.js";
import type { Side } from "./tiles.js";

/** One side of a product. */
export interface Factor {
  readonly term: Term;
  /** Those that the other side does not depend on. */
  readonly loops: readonly Loop[];
  /** Set if it is not copied into tiles. */
  readonly matrix?: Matrix | undefined;
}

/** A factor in memory, whose neighbours in a row lie side by side. Its measures are in bytes. */
export interface Matrix {
  readonly load: Load;
  readonly pitch: number;
  /** Set if its rows are cut into panels. */
  readonly panels?: { readonly width: number; readonly pitch: number };
}

/** The most rows or columns on the other side, for reading in place. */
const FEW_COLUMNS = 128;
const FEW_ROWS = 8;
/** With more rows than this, transposing the right factor costs less than transposing the left and the result. */
const MOST_ROWS_TO_EXCHANGE = 32;

const bytesAlong = ({ index, type }: Load, loop: Loop): number => (index.strideAlong(loop) ?? 0) * byteWidth(type);

function matrixOf(load: Term, down: readonly Loop[], across: readonly Loop[]): Matrix | undefined {
  if (load.kind !== "load" || down.length !== 1 || across.length !== 1) return undefined;
  const pitch = bytesAlong(load, down[0]!);
  return pitch > 0 && load.index.strideAlong(across[0]!) === 1 ? { load, pitch } : undefined;
}

function asLeft(own: Factor, other: Factor, depth: readonly Loop[], blocks: readonly BlockShape[]): Matrix | undefined {
  const matrix = extentOf(other.loops) <= FEW_COLUMNS ? matrixOf(own.term, own.loops, depth) : undefined;
  // The last block may read all its rows but one past the end.
  return matrix && blocks.every(({ rows }) => (rows - 1) * matrix.pitch <= REACH) ? matrix : undefined;
}

function asRight(
  own: Factor,
  other: Factor,
  depth: readonly Loop[],
  blocks: readonly BlockShape[],
): Matrix | undefined {
  const [panel, ...inPanel] = own.loops;
  const matrix = matrixOf(own.term, depth, inPanel);
  if (!matrix) return extentOf(other.loops) <= FEW_ROWS ? matrixOf(own.term, depth, own.loops) : undefined;
  const panels = { width: extentOf(inPanel) * byteWidth(own.term.type), pitch: bytesAlong(matrix.load, panel!) };
  const isPacked = matrix.pitch === panels.width && panels.pitch === extentOf(depth) * matrix.pitch;
  return isPacked && blocks.some((block) => columnBytes(block) === panels.width) ? { ...matrix, panels } : undefined;
}

/** The left factor and the right. They change places if `mayExchange`, and that saves transposing the larger. */
export function arrange(
  [first, second]: readonly [Factor, Factor],
  depth: readonly Loop[],
  blocks: readonly BlockShape[],
  mayExchange: boolean,
): [Factor, Factor] {
  const rows = extentOf(first.loops);
  const isSkinny = mayExchange && rows <= MOST_ROWS_TO_EXCHANGE && rows < extentOf(second.loops);
  const exchanged = isSkinny ? asLeft(second, first, depth, blocks) : undefined;
  if (exchanged) return [{ ...second, matrix: exchanged }, first];
  return [
    { ...first, matrix: asLeft(first, second, depth, blocks) },
    { ...second, matrix: asRight(second, first, depth, blocks) },
  ];
}

/** The address of the first element of a tile. */
export function cornerOf(e: Emitter, { load }: Matrix, ...sides: readonly Side[]): I32 {
  const corner = sides.flatMap(({ spans }) => spans).map((span) => [span.loop, boundsOfSpan(span)[0]] as const);
  return e.enter(e.block, corner, () => e.addressOf(load));
}
