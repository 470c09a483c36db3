// One device's share of an op on arrays.
import {
  asArray,
  at,
  elementsOf,
  leavesOf,
  mapArrays,
  type Changes,
  type Instruction,
  type Shape,
  type Split,
} from "../../../toolkit/index.js";
import { shardShape } from "../splits.js";
import type { Device } from "./device.js";
import { Piece } from "./piece.js";
import { planOf, type Op } from "./plan.js";
import { reshard } from "./reshard.js";

/** Emits an instruction again, on shards. */
export type Redo = (changes: Changes) => Instruction;

/** The shape of a device's part of a value, given the split of each leaf. */
export function localShape({ system }: Device, whole: Shape, splits: readonly Split[]): Shape {
  const leaves = leavesOf(whole);
  const arrays = splits.filter((_, i) => at(leaves, i).type !== "token" && at(leaves, i).type !== "opaque").values();
  return mapArrays(whole, (array) => shardShape(system, array, arrays.next().value!));
}

/** Gives the results, and the operands that had to be gathered because the op cannot be cut as they are. */
export function partitionOp(device: Device, op: Op, redo: Redo): { results: Piece[]; gathered: Piece[] } {
  const { instr, inputs, places } = op;
  const { method, assignment, operands: splits, results, partial } = planOf(device, op);
  const operands = inputs.map((input, i) => input.shard(at(splits, i)));
  const shape = localShape(device, instr.shape, results);
  const run = (changes: Changes = {}): Instruction => redo({ operands, shape, ...changes });
  const trip = { from: splits[0] ?? [], to: at(results, 0), partial: [] };
  const made = device.during(trip, () => method.emit({ device, assignment, operands, splits, shape, partial, run }));
  const { combiner } = method;
  const pieces = device.b.leavesOf(made).leaves.map((shard, i) => {
    const [whole, place, from] = [asArray(at(elementsOf(instr.shape), i)), at(places, i), at(results, i)];
    const piece = new Piece(device, whole, place);
    if (!combiner || partial.length === 0) return piece.holding(shard, from);
    return piece.holding(
      reshard(device, shard, whole, { from, to: place.split, partial, manual: place.manual }, combiner),
    );
  });
  const isStuck = (input: Piece, i: number): boolean =>
    input.place.split.some((axes, d) => {
      const [first] = at(at(method.factors.operands, i), d);
      return (
        axes.length > 0 &&
        first !== undefined &&
        first.kind !== "parallel" &&
        !method.canSplit(first, device.system.sizeOf(axes))
      );
    });
  return { results: pieces, gathered: inputs.filter(isStuck) };
}
