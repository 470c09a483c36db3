import type { Builder } from "../../builder/builder.js";
import type { Instruction } from "../../ir/instruction.js";
import { definePass } from "../../rewrite/pass.js";
import { anyOp } from "../../rewrite/pattern.js";
import { expandEach } from "./expansion.js";
import { workingType } from "./working-type.js";

export const logisticExpander = definePass({
  name: "logistic-expander",
  summary: "Turn each logistic(x) into 1 / (1 + exp(-x)).",
  exact: () => false,
  run: (module) => expandEach(module, anyOp("logistic"), expandLogistic),
});

function expandLogistic(b: Builder, { operands: [input], attrs, type }: Instruction<"logistic">): Instruction {
  const x = b.convert(input, workingType(input.type, type));
  const one = b.broadcastLike(1, x);
  return b.div(one, b.add(one, b.emit("exponential", [b.neg(x)], attrs)));
}
