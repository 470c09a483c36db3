// These only promise to keep most of the best elements. We keep exactly the best, in order, as XLA does off the TPU.
import type { Builder } from "../builder/builder.js";
import { ensure } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { defineCustomCall } from "./define.js";
import { FfiSettings } from "./ffi.js";
import { JsonSettings } from "./json-settings.js";
import { refuse, resultOf, type Call } from "./library-calls.js";

function check(instr: Call): void {
  const count = operandShapes(instr).length;
  ensure(count > 0 && count % 2 === 0, () => "it needs arrays, and then an initial value for each");
  ensure(instr.callees.length === 1, () => "it needs one comparator in called_computations");
}

function expand(operands: readonly Instruction[], dimension: number, b: Builder, instr: Call): Instruction[] {
  const sorted = b.sort(operands.slice(0, operands.length / 2), dimension, at(instr.callees, 0));
  const count = at(resultOf(instr).dims, dimension);
  return b.leavesOf(sorted).leaves.map((array) => b.sliceInDim(array, 0, count, dimension));
}

export const approximateTopK = [
  defineCustomCall({
    targets: ["ApproxTopK"],
    config(instr) {
      const settings = new FfiSettings(instr);
      const sizing = ["top_k", "recall_target", "aggregate_to_topk", "reduction_input_size_override"];
      settings.ensureOnly(["reduction_dim", "is_fallback", ...sizing]);
      return settings.integer("reduction_dim");
    },
    check,
    expand,
  }),
  defineCustomCall({
    targets: ["PartialReduce"],
    config: (instr) =>
      JsonSettings.read(instr, undefined, (settings) => {
        settings.ignore("log2_reduction", "top_k", "recall_target");
        if (settings.string("to_apply_type") !== "comparator") refuse("its computation is not a comparator");
        return settings.integer("reduction_dim");
      }),
    check,
    expand,
  }),
];
