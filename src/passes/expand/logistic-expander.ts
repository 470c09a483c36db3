import { anyOp, Builder, defineExpander, workingType, type Instruction } from "../../toolkit/index.js";

export const logisticExpander = defineExpander({
  name: "logistic-expander",
  summary: "Turn each logistic(x) into 1 / (1 + exp(-x)).",
  exact: false,
  pattern: anyOp("logistic"),
  emits: ["divide", "add", "exponential", "negate", "broadcast"],
  expand: ({ root }, b) => expandLogistic(b, root),
});

function expandLogistic(b: Builder, { operands: [input], attrs, type }: Instruction<"logistic">): Instruction {
  const x = b.convert(input, workingType(input.type, type));
  const one = b.broadcastLike(1, x);
  return b.div(one, b.add(one, b.emit("exponential", [b.neg(x)], attrs)));
}
