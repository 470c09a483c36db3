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
import { Assignment } from "./assignment.js";
import type { Device } from "./device.js";
import { Piece, type Recipe } from "./piece.js";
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
  const made = method.emit({ device, assignment, operands, splits, shape, partial, run });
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

/** An iota or a broadcast is made anew for each split that it is wanted in. */
export function recipeOf(device: Device, { instr, factors, inputs: [input] }: Op, redo: Redo): Recipe | undefined {
  const { b, system } = device;
  const shapeOf = (split: Split): Shape => shardShape(system, asArray(instr.shape), split);
  if (instr.opcode === "iota") {
    const d = instr.attrs.iota_dimension;
    const make = (split: Split): Instruction => {
      const shape = shapeOf(split);
      if (at(split, d).length === 0) return redo({ shape });
      const positions = b.add(b.iota("s32", [at(shape.dims, d)]), device.offsetAlong(at(split, d), at(shape.dims, d)));
      return b.broadcastInDim(b.convert(positions, instr.type), shape.dims, [d]);
    };
    return { make, cost: () => 0 };
  }
  // A chain of recipes would be followed by recursion.
  if (instr.opcode !== "broadcast" || !input || instr.operands[0].opcode === "broadcast") return undefined;
  const inputSplit = (split: Split): Split =>
    new Assignment(system).with(at(factors.results, 0), split, () => true).splitOf(at(factors.operands, 0));
  return {
    make: (split) => redo({ operands: [input.shard(inputSplit(split))], shape: shapeOf(split) }),
    cost: (split) => input.costOf(inputSplit(split)),
  };
}
