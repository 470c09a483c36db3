// Taking a dot apart by sides, and putting one together.
import { arrayShape, pick, type Attrs, type Instruction } from "../../toolkit/index.js";
import { others } from "./algsimp/dimensions.js";

export type Dot = Instruction<"dot">;

/** An operand of a dot, with the roles of its dimensions. */
export interface Side {
  readonly value: Instruction;
  readonly batch: readonly number[];
  readonly contracting: readonly number[];
}

export const sideOf = ({ operands, attrs }: Dot, index: 0 | 1): Side =>
  index === 0
    ? { value: operands[0], batch: attrs.lhs_batch_dims, contracting: attrs.lhs_contracting_dims }
    : { value: operands[1], batch: attrs.rhs_batch_dims, contracting: attrs.rhs_contracting_dims };

export const freeDimensions = ({ value, batch, contracting }: Side): number[] =>
  others(value.dims.length, [...batch, ...contracting]);

const dimensionsOf = (lhs: Side, rhs: Side): Partial<Attrs<"dot">> => ({
  lhs_batch_dims: lhs.batch,
  lhs_contracting_dims: lhs.contracting,
  rhs_batch_dims: rhs.batch,
  rhs_contracting_dims: rhs.contracting,
});

/** A copy of `dot` on other operands, to stand for `result`. */
export function dotOf(
  dot: Dot,
  lhs: Side,
  rhs: Side,
  result: Instruction = dot,
  precisions = dot.attrs.operand_precision,
): Dot {
  const attrs = { ...dimensionsOf(lhs, rhs), operand_precision: precisions };
  const copy = dot.parent.clone(dot, { operands: [lhs.value, rhs.value], attrs, shape: result.shape });
  dot.parent.annotate(copy, { sharding: result.sharding, origin: result.origin });
  return copy;
}

/** A copy of an unsharded `dot` on other operands, with the dimensions that they give it. */
export function resizedDot(dot: Dot, lhs: Side, rhs: Side): Dot {
  const free = [lhs, rhs].flatMap((side) => pick(side.value.dims, freeDimensions(side)));
  const shape = arrayShape(dot.type, [...pick(lhs.value.dims, lhs.batch), ...free]);
  const copy = dot.parent.clone(dot, { operands: [lhs.value, rhs.value], attrs: dimensionsOf(lhs, rhs), shape });
  dot.parent.annotate(copy, { origin: undefined });
  return copy;
}
