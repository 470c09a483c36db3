import { applyRules, definePass, isFloat, op, rule, type Instruction } from "../../toolkit/index.js";

const isBetweenFloats = ({ shape, operands: [x] }: Instruction<"convert">): boolean =>
  isFloat(shape.type) && isFloat(x.shape.type);
const twoConverts = op("convert", op("convert", "x").where(isBetweenFloats)).where(isBetweenFloats);

const rules = [
  rule("drop-float-round-trip", twoConverts, ({ x, root }) => x.type === root.type && x),
  rule("merge-float-converts", twoConverts, ({ x, root }, b) => b.emit("convert", [x], {}, root.shape)),
];

export const simplifyFpConversions = definePass({
  name: "simplify-fp-conversions",
  summary: "Shorten each chain of converts between floats to one or none, which skips the rounding on the way.",
  exact: false,
  rules,
  run: (module) => applyRules(module, rules),
});
