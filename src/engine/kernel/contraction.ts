// A matrix product, one tile of the result at a time. The factors are traced like any formula and copied into tiles,
// which is where transposes, conversions and a convolution's windows happen; the outputs are traced from the sums.
import { byteWidth } from "../../ir/element-type.js";
import { product } from "../../ir/lists.js";
import type { Contraction, ArrayNode } from "../graph/nodes.js";
import { blocksFor, lanesOf } from "../target.js";
import { loadAdjacent } from "../vector/access.js";
import { type I32, call, callFor, i32, plus } from "../wasm/index.js";
import { Emitter, countersAt, digitsOf } from "./emitter.js";
import { type Factor, arrange, cornerOf } from "./in-place.js";
import { type Kernel, type Setting, emitWrites, extentOf, writesOf } from "./kernel.js";
import { fillTile, visitRows } from "./tile-copies.js";
import { TILE_PITCH, carefulArithmetic, quickArithmetic, tileHasNaN, tileProduct } from "./tile-product.js";
import { type Side, chooseTiles } from "./tiles.js";
import { traceDomain } from "./tracer.js";

export function contractionKernel(
  node: Contraction,
  outputs: readonly ArrayNode[],
  { target, threads, isFused }: Setting,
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
  const depth = loopsOf("depth");
  const blocks = blocksFor(target, type);
  const first = { term: factors[0], loops: loopsOf("row") };
  const second = { term: factors[1], loops: loopsOf("column") };
  const [left, right] = arrange([first, second], depth, blocks, node.holesIn === undefined);
  const width = byteWidth(type);
  const space = { left, right, depth, batches: extentOf(batch), width };
  const { down, across, deep, shape } = chooseTiles(space, blocks, lanesOf(target), threads);
  const radices = [...batch.map((loop) => loop.extent), across.count, down.count];
  const rowsBytes = Math.ceil(down.size / shape.rows) * shape.rows * TILE_PITCH;
  const layout = { left: left.matrix, right: right.matrix };
  return {
    name: "matrix product",
    reads: survey.loads,
    writes,
    rows: product(radices),
    rowMultiple: 1,
    rowLoops: [],
    work: (node.size * (extentOf(depth) + survey.cost) * width) / 16,
    scratchBytes: 2 * rowsBytes + deep.size * TILE_PITCH,
    callsNativeCode: shape.groups > 1,
    emit(site, memory, { begin, end, scratch }) {
      const { assembler } = site;
      const e = new Emitter(site, memory, [...batch, ...left.loops, ...right.loops, ...depth]);
      const sums = plus(scratch, rowsBytes);
      const tileOf = ({ term, matrix }: Factor, address: I32, rows: Side, columns: Side): I32 => {
        if (matrix) return cornerOf(e, matrix, rows, columns);
        fillTile(e, { address, down: rows, across: columns, width }, term);
        return address;
      };
      const sumSlabs = (m: Side, n: Side, multiply: (args: readonly I32[]) => void): void => {
        e.block.for(i32.const(0), i32.const(deep.count), 1, (block, slab) => {
          e.enter(block, [], () => {
            deep.enter(e, slab, (k) => {
              const tiles = [tileOf(left, scratch, m, k), tileOf(right, plus(scratch, 2 * rowsBytes), k, n)];
              multiply([...tiles, sums, m.size, n.size, k.size, slab]);
            });
          });
        });
      };
      const quick = tileProduct(assembler, quickArithmetic(node), shape, layout);
      /** Sums a tile quickly, and again with care if that gave a NaN. */
      const sumTwiceIfNaN = (m: Side, n: Side): void => {
        const rowByRow = { rows: 1, vectors: (shape.vectors * shape.groups) / target.groups, groups: target.groups };
        const careful = tileProduct(assembler, carefulArithmetic(node), rowByRow, layout);
        const isRetry = e.block.let(i32.const(0));
        const multiply = (args: readonly I32[]): void =>
          e.block.if(
            isRetry,
            (block) => block.do(call(careful, ...args)),
            (block) => block.do(call(quick, ...args)),
          );
        e.block.doWhile((attempt) => {
          e.enter(attempt, [], () => sumSlabs(m, n, multiply));
          const hasNaN = callFor("i32", tileHasNaN(assembler, type, target.groups), sums, m.size, n.size);
          attempt.set(isRetry, i32.and(hasNaN, i32.eqz(isRetry)));
          return isRetry;
        });
      };
      const computeTile = (m: Side, n: Side): void => {
        if (node.settlesNaNs || node.holesIn !== undefined) sumTwiceIfNaN(m, n);
        else sumSlabs(m, n, (args) => e.block.do(call(quick, ...args)));
        visitRows(e, { address: sums, down: m, across: n, width }, (packs, place) => {
          for (const pack of packs) e.define(sum, pack, loadAdjacent(e.block, type, place(pack), pack.count));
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
