// Calls back into Python. The function is not in the module, so only one that returns nothing can run.
import type { Instruction } from "../ir/instruction.js";
import { zeroLiteral, type Literal } from "../ir/literal.js";
import { arraysIn } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";
import { refuse } from "./library-calls.js";

export const callbacks = defineCustomCall({
  targets: ["cpu", "gpu"].flatMap((device) =>
    ["xla", "xla_ffi", "xla_ffi_partitioned"].map((api) => `${api}_python_${device}_callback`),
  ),
  traits: ["callback"],
  check({ shape }) {
    if (arraysIn(shape).length > 0) refuse("its results come from Python");
  },
  flops: () => 0,
  kernel: (_, __, { shape }) => zeroLiteral(shape),
});

/** What Python is given. Before the typed interface, the first operand was the function's address. */
export function callbackArguments({ attrs }: Instruction<"custom-call">, operands: readonly Literal[]): Literal[] {
  const hasAddress = attrs.custom_call_target.startsWith("xla_python_");
  return operands.slice(Number(hasAddress)).filter(({ kind }) => kind !== "token");
}
