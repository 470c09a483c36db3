// How one device does its share of an op.
import {
  asArray,
  at,
  operandsOf,
  type Axes,
  type Changes,
  type Combiner,
  type Factor,
  type Factors,
  type Instruction,
  type Shape,
  type Split,
} from "../../../../toolkit/index.js";
import { shardShape } from "../../splits.js";
import type { Assignment } from "../assignment.js";
import type { Device } from "../device.js";

export interface Task {
  readonly device: Device;
  readonly assignment: Assignment;
  /** The device's shards of the operands, and their splits. */
  readonly operands: readonly Instruction[];
  readonly splits: readonly Split[];
  /** The shape of its share of the result. */
  readonly shape: Shape;
  /** The axes of the factors that the results lack. */
  readonly partial: Axes;
  /** Emits the op itself, on these shards unless `changes` has others. */
  readonly run: (changes?: Changes) => Instruction;
}

export interface Method {
  readonly factors: Factors;
  /** Whether a factor that is not parallel can be cut into so many parts. */
  readonly canSplit: (factor: Factor, parts: number) => boolean;
  /** What is still to be done with the devices' results along the partial axes. */
  readonly combiner?: Combiner | undefined;
  /** The bytes that `emit` sends. */
  readonly bytesSent?: (assignment: Assignment) => number;
  readonly emit: (task: Task) => Instruction;
}

/** Along its parallel factors, an op does on a shard what it does on the whole. */
export const plainMethod = (factors: Factors): Method => ({ factors, canSplit: () => false, emit: ({ run }) => run() });

/** Its layout constraints spell the sizes of its operands too. */
export const customCallMethod = ({ attrs }: Instruction<"custom-call">, factors: Factors): Method => ({
  ...plainMethod(factors),
  emit({ device, splits, run }) {
    const operand_layout_constraints = attrs.operand_layout_constraints?.map((shape, i) =>
      shardShape(device.system, asArray(shape), at(splits, i)),
    );
    return run({ attrs: { operand_layout_constraints } });
  },
});

/** Operand `i`, with `fill` in the padding of each dimension that is summed over. */
export function withoutPadding(
  { device, operands, splits, partial }: Task,
  instr: Instruction,
  i: number,
  fill: () => Instruction,
): Instruction {
  const { dims } = at(operandsOf(instr), i);
  return at(splits, i).reduce(
    (x, axes, d) => {
      const size = at(x.dims, d);
      const isPadded = axes.some((axis) => partial.includes(axis)) && size * device.system.sizeOf(axes) > at(dims, d);
      return isPadded ? device.masked(x, d, device.offsetAlong(axes, size), at(dims, d), fill()) : x;
    },
    at(operands, i),
  );
}
