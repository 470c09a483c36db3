// Targets that say where or how a value lies, and leave it as it is.
import { ensure } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { leavesOf, oneOrTuple, sameShape } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";

const passOn = (operands: readonly Instruction[]): Instruction | readonly Instruction[] =>
  operands.length === 1 ? at(operands, 0) : operands;

export const NEEDS_PARTITIONING =
  "a manually sharded region runs only once it is partitioned; the passes sharding-propagation,spmd-partitioning do that";

/** The edge of a `shard_map` changes nothing if each device gets the whole value. */
function crossEdge(operands: readonly Instruction[], edge: Instruction): Instruction | readonly Instruction[] {
  ensure(sameShape(oneOrTuple(operandShapes(edge)), edge.shape), () => NEEDS_PARTITIONING);
  return passOn(operands);
}

export const markers = [
  defineCustomCall({
    targets: ["Sharding"],
    traits: ["sharding-marker", "constrains-operand"],
    expand: passOn,
  }),
  defineCustomCall({
    targets: ["ShardBarrierFrom", "ShardBarrierTo", "xla.sdy.FuncResultSharding", "xla.sdy.PropagationBarrier"],
    traits: ["sharding-marker"],
    expand: passOn,
  }),
  defineCustomCall({
    targets: ["ShardingGroup", "xla.sdy.ShardingGroup"],
    traits: ["sharding-marker"],
    expand: (operands, _, __, { shape }) => (leavesOf(shape).length === 0 ? [] : passOn(operands)),
  }),
  defineCustomCall({
    targets: ["SPMDFullToShardShape", "xla.sdy.GlobalToLocalShape"],
    traits: ["sharding-marker", "enters-manual-region"],
    expand: (operands, _, __, edge) => crossEdge(operands, edge),
  }),
  defineCustomCall({
    targets: ["SPMDShardToFullShape", "xla.sdy.LocalToGlobalShape"],
    traits: ["sharding-marker", "leaves-manual-region"],
    expand: (operands, _, __, edge) => crossEdge(operands, edge),
  }),
  defineCustomCall({
    targets: [
      "LayoutConstraint",
      "annotate_device_placement",
      "MoveToHost",
      "MoveToDevice",
      "PinToDevice",
      "PinToDeviceSram",
      "AssumeGatherIndicesInBound",
      "GatherScatterIndicesBitpacked",
    ],
    expand: passOn,
  }),
];
