// Data movement, as formulas that only change the index.
import { invert, product } from "../../ir/lists.js";
import { asArray } from "../../ir/shape.js";
import { bitcastArrangements } from "../../ir/tiling.js";
import { Index, type Point } from "../kernel/affine.js";
import { type Term, constantOf } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { type GraphBuilder, readFrom, supported } from "./builder.js";
import { transposeContraction } from "./contractions.js";
import { bitsAs } from "./elementwise.js";
import { overwrite } from "./indexing.js";
import type { Lowerings } from "./lowering.js";
import type { ArrayNode } from "./nodes.js";
import { pad } from "./windows.js";

/** A fused concatenation reads every operand for each element, so longer ones are written piece by piece. */
const MOST_FUSED_PIECES = 4;

function concatenate(b: GraphBuilder, pieces: readonly ArrayNode[], axis: number, dims: readonly number[]): ArrayNode {
  const { type } = pieces[0]!;
  if (pieces.length === 1) return pieces[0]!;
  if (pieces.length > MOST_FUSED_PIECES) {
    let whole = b.constant(constantOf(type, 0), dims);
    let offset = 0;
    for (const piece of pieces) {
      const start = dims.map((_, d) => Index.of(d === axis ? offset : 0));
      whole = overwrite(b, whole, piece, [], () => start);
      offset += piece.dims[axis]!;
    }
    return whole;
  }
  const from = (t: Tracer, point: Point, [piece, ...rest]: readonly ArrayNode[]): Term => {
    if (rest.length === 0) return t.read(piece!, point);
    const index = point[axis]!;
    const size = piece!.dims[axis]!;
    return t.terms.choose(
      t.terms.within(index, size),
      () => t.read(piece!, point),
      () => from(t, point.with(axis, index.plus(-size)), rest),
    );
  };
  const operands = pieces.map((piece) => readFrom(piece, product(dims)));
  return b.movement(`concatenate ${axis}`, { type, dims }, operands, (t, point) => from(t, point, pieces));
}

export const movementLowerings: Lowerings<
  "iota" | "broadcast" | "reshape" | "bitcast" | "transpose" | "reverse" | "slice" | "pad" | "concatenate"
> = {
  iota: ({ b }, { dims, attrs: { iota_dimension: axis } }) =>
    b.movement(`iota ${axis}`, { type: "s32", dims }, [], (t, point) => t.terms.fromIndex(point[axis]!)),

  broadcast: ({ b }, { dims, attrs }, [input]) => b.broadcast(input!, dims, attrs.dimensions),

  reshape: ({ b }, { dims }, [input]) => b.reshape(input!, dims),

  bitcast({ b }, { shape, operands }, [input]) {
    const from = asArray(operands[0].shape);
    const to = asArray(shape);
    const { stored, loaded } = bitcastArrangements(from, to);
    supported(product(from.dims) === product(to.dims) && stored.tilings.length + loaded.tilings.length === 0);
    const physical = b.reshape(b.transpose(input!, stored.order), loaded.dims);
    return bitsAs(b, b.transpose(physical, invert(loaded.order)), to.type);
  },

  transpose({ b }, { operands: [operand], attrs: { dimensions } }, args) {
    const input = args[0]!;
    const isOwnProduct =
      input.kind === "contraction" && !input.isPaired && operand === input.source && operand.hasOneUse;
    return isOwnProduct ? transposeContraction(b, input, dimensions) : b.transpose(input, dimensions);
  },

  reverse: ({ b }, { attrs }, [input]) => b.reverse(input!, attrs.dimensions),

  slice: ({ b }, { dims, attrs: { slice } }, [input]) =>
    b.view(`slice ${JSON.stringify(slice)}`, input!, dims, (point) =>
      slice.map(({ start, stride }, d) => point[d]!.times(stride).plus(start)),
    ),

  pad: ({ b }, { type, attrs }, [input, value]) =>
    pad(b, b.convert(input!, type), b.convert(value!, type), attrs.padding),

  concatenate({ b }, { type, dims, attrs }, args) {
    const pieces = args.map((arg) => b.convert(arg, type));
    return concatenate(b, pieces, attrs.dimensions[0]!, dims);
  },
};
