// Some arrays are made anew for each split that they are wanted in, which costs less than moving one.
import { asArray, at, isArray, type Instruction, type Shape, type Split } from "../../../toolkit/index.js";
import { isCheap } from "../factors.js";
import { isUnsplit, shardShape } from "../splits.js";
import { Assignment } from "./assignment.js";
import type { Device } from "./device.js";
import { partitionOp, type Redo } from "./ops.js";
import type { Recipe } from "./piece.js";
import type { Op } from "./plan.js";

/** A chain of recipes is followed by recursion. */
const LONGEST_CHAIN = 12;

export function recipeOf(device: Device, op: Op, redo: Redo): Recipe | undefined {
  const { instr, factors, inputs, places } = op;
  const depth = 1 + inputs.reduce((deepest, { recipe }) => Math.max(deepest, recipe?.depth ?? 0), 0);
  if (instr.hasControlEdges || !isArray(instr.shape) || depth > LONGEST_CHAIN) return undefined;
  const { system } = device;
  const shapeOf = (split: Split): Shape => shardShape(system, asArray(instr.shape), split);
  const isFree = inputs.every((input) => input.isFree);
  if (instr.opcode === "iota")
    return { depth, isFree, cost: () => 0, make: (split) => iotaShard(device, instr, split, shapeOf(split), redo) };
  if (instr.opcode === "broadcast") {
    const input = at(inputs, 0);
    const inputSplit = (split: Split): Split =>
      new Assignment(system).with(at(factors.results, 0), split, () => true).splitOf(at(factors.operands, 0));
    return {
      depth,
      isFree,
      cost: (split) => input.costOf(inputSplit(split)),
      make: (split) => redo({ operands: [input.shard(inputSplit(split))], shape: shapeOf(split) }),
    };
  }
  const place = at(places, 0);
  if (!isFree || !isCheap(instr) || isUnsplit(place.split)) return undefined;
  const make = (split: Split): Instruction =>
    at(partitionOp(device, { ...op, places: [{ ...place, split }] }, redo).results, 0).shard();
  return { depth, isFree, cost: () => 0, make };
}

function iotaShard(device: Device, iota: Instruction<"iota">, split: Split, shape: Shape, redo: Redo): Instruction {
  const { b } = device;
  const d = iota.attrs.iota_dimension;
  if (at(split, d).length === 0) return redo({ shape });
  const size = at(shape.dims, d);
  const positions = b.add(b.iota("s32", [size]), device.offsetAlong(at(split, d), size));
  return b.broadcastInDim(b.convert(positions, iota.type), shape.dims, [d]);
}
