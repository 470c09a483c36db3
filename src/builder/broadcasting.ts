// XLA's implicit broadcasting, spelled out as the reshapes and broadcasts that HLO needs.
import type { Emit } from "../ir/computation.js";
import { ensure } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { at, isAscending, isIdentity, pick, range, sameList } from "../ir/lists.js";
import { ensureDimensions, ensureOnePerDimension } from "../ir/ops/constraints.js";
import { arrayShape, asArray, printShape, sameShape } from "../ir/shape.js";

/** The dimensions of an array, whatever its type. */
interface Extent {
  readonly dims: readonly number[];
  readonly dynamic?: readonly boolean[] | undefined;
}

/** `x` with its dimensions placed at `dimensions` of `target`, and those of size 1 stretched. */
export function stretch(emit: Emit, x: Instruction, target: Extent, dimensions: readonly number[]): Instruction {
  const { dims } = target;
  if (sameList(x.dims, dims) && dimensions.length === dims.length && isIdentity(dimensions)) return x;
  ensureOnePerDimension(dimensions, x.shape, "the list of broadcast dimensions");
  ensureDimensions(dimensions, dims.length);
  const kept = range(x.dims.length).filter((d) => x.dims[d] !== 1 || dims[at(dimensions, d)] === 1);
  const { type, dynamic } = asArray(x.shape);
  const squeezed =
    kept.length < x.dims.length
      ? emit("reshape", [x], {}, arrayShape(type, pick(x.dims, kept), undefined, dynamic && pick(dynamic, kept)))
      : x;
  const resultDynamic = dims.map((_, d) => target.dynamic?.[d] === true || dynamic?.[dimensions.indexOf(d)] === true);
  const shape = arrayShape(type, dims, undefined, resultDynamic);
  return emit("broadcast", [squeezed], { dimensions: pick(dimensions, kept) }, shape);
}

/**
 * Two operands brought to the same dimensions. `broadcastDimensions` says where those of the lower-rank operand lie
 * in the other; a scalar needs none.
 */
export function alignPair(
  emit: Emit,
  opcode: string,
  [lhs, rhs]: readonly [Instruction, Instruction],
  broadcastDimensions: readonly number[],
): [Instruction, Instruction] {
  if (broadcastDimensions.length === 0 && sameShape(lhs.shape, rhs.shape)) return [lhs, rhs];
  const both = (): string => `${printShape(lhs.shape)} and ${printShape(rhs.shape)}`;
  const incompatible = (): string => `binary op ${opcode} with incompatible shapes: ${both()}`;
  ensure(lhs.type === rhs.type, () => `binary op ${opcode} with different element types: ${both()}`);
  const [low, high] = lhs.dims.length < rhs.dims.length ? [lhs, rhs] : [rhs, lhs];
  const all = range(high.dims.length);
  const isSameRank = low.dims.length === all.length;
  const placed = isSameRank && broadcastDimensions.length === 0 ? all : broadcastDimensions;
  ensure(
    placed.length > 0 || low.dims.length === 0,
    () => `${incompatible()}; their ranks differ, so give broadcastDimensions`,
  );
  ensure(
    placed.length === low.dims.length && isAscending(placed) && placed.every((d) => all.includes(d)),
    () =>
      `broadcast dimensions [${placed.join(", ")}] must be ${low.dims.length} ascending numbers below ${all.length} for ${both()}`,
  );

  const dims = [...high.dims];
  const dynamic = all.map((d) => asArray(high.shape).dynamic?.[d] === true);
  placed.forEach((d, i) => {
    const size = at(low.dims, i);
    const other = at(dims, d);
    ensure(size === other || size === 1 || other === 1, () =>
      isSameRank ? incompatible() : `broadcast dimension ${i} mismatch: ${size} != ${other}; ${both()}`,
    );
    if (other === 1) dims[d] = size;
    dynamic[d] ||= asArray(low.shape).dynamic?.[i] === true;
  });
  const aligned = (x: Instruction): Instruction => stretch(emit, x, { dims, dynamic }, x === low ? placed : all);
  return [aligned(lhs), aligned(rhs)];
}

/** Gives a function that broadcasts the scalars among `operands` to the dimensions that the others share. */
export function scalarAligner(
  emit: Emit,
  opcode: string,
  operands: readonly Instruction[],
): (operand: Instruction) => Instruction {
  const arrays = operands.filter(({ dims }) => dims.length > 0);
  const model = arrays[0] ?? at(operands, 0);
  ensure(
    arrays.every(({ dims }) => sameList(dims, model.dims)),
    () => `${opcode} with incompatible shapes: ${operands.map(({ shape }) => printShape(shape)).join(", ")}`,
  );
  return (operand) => (operand.dims.length > 0 ? operand : stretch(emit, operand, asArray(model.shape), []));
}
