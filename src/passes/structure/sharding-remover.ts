import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { sameShape } from "../../ir/shape.js";
import { definePass } from "../../rewrite/pass.js";
import { splice } from "../control/splice.js";

/** The custom calls that pass a value on, and only tell a partitioner about it. */
const MARKERS = new Set([
  "Sharding",
  "SPMDFullToShardShape",
  "SPMDShardToFullShape",
  "xla.sdy.FuncResultSharding",
  "xla.sdy.PropagationBarrier",
]);

export const shardingRemover = definePass({
  name: "sharding-remover",
  summary: "Remove every sharding, and the custom calls that only state one, to run the module on one device.",
  run(module) {
    for (const graph of module.computations) {
      for (const instr of graph.instructions()) {
        if (!graph.has(instr)) continue;
        if (instr.annotations.sharding !== undefined) graph.annotate(instr, { sharding: undefined });
        const marked = markedValue(instr);
        if (marked) splice(instr, () => marked);
      }
    }
  },
});

/** A marker that cuts a value into shards, or joins them, changes its shape and has to stay. */
function markedValue(instr: Instruction): Instruction | undefined {
  if (instr.opcode !== "custom-call" || !MARKERS.has(instr.attrs.custom_call_target)) return;
  const [value, extra] = operandsOf(instr);
  return value && !extra && sameShape(value.shape, instr.shape) ? value : undefined;
}
