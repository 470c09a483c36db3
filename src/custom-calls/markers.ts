// Targets that say where or how a value lies, and leave it as it is.
import { ensure } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { leavesOf, oneOrTuple, sameShape } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";

const passOn = (operands: readonly Instruction[]): Instruction | readonly Instruction[] =>
  operands.length === 1 ? at(operands, 0) : operands;

export const markers = [
  defineCustomCall({
    targets: ["Sharding"],
    traits: ["identity", "sharding-marker", "constrains-operand"],
    expand: passOn,
  }),
  defineCustomCall({
    targets: ["ShardBarrierFrom", "ShardBarrierTo", "xla.sdy.FuncResultSharding", "xla.sdy.PropagationBarrier"],
    traits: ["identity", "sharding-marker"],
    expand: passOn,
  }),
  defineCustomCall({
    targets: ["ShardingGroup", "xla.sdy.ShardingGroup"],
    traits: ["identity", "sharding-marker"],
    expand: (operands, _, __, { shape }) => (leavesOf(shape).length === 0 ? [] : passOn(operands)),
  }),
  // The edges of a `shard_map`, which change nothing only if it has one shard.
  defineCustomCall({
    targets: [
      "SPMDFullToShardShape",
      "SPMDShardToFullShape",
      "xla.sdy.GlobalToLocalShape",
      "xla.sdy.LocalToGlobalShape",
    ],
    traits: ["identity", "sharding-marker"],
    expand(operands, _, __, instr) {
      ensure(
        sameShape(oneOrTuple(operandShapes(instr)), instr.shape),
        () => "a manually sharded region runs only once it is partitioned; use a dump from after XLA's optimizations",
      );
      return passOn(operands);
    },
  }),
  defineCustomCall({
    targets: ["LayoutConstraint", "annotate_device_placement", "MoveToHost", "MoveToDevice", "PinToDevice"],
    traits: ["identity"],
    expand: passOn,
  }),
];
