// Steps that compute element by element, in one precision or in several.
import { isFloat, isInteger } from "../../../src/ir/element-type.js";
import { range } from "../../../src/ir/lists.js";
import { arrayShape } from "../../../src/ir/shape.js";

function unaryOpcodes({ options: { smooth } }, type) {
  if (type === "pred") return ["not", "copy"];
  if (isInteger(type)) return ["negate", "not", "popcnt", "copy", ...(type.startsWith("s") ? ["abs", "sign"] : [])];
  const continuous = ["negate", "negate", "abs", "exponential", "log", "sqrt", "rsqrt", "tanh", "logistic", "copy"];
  return smooth ? continuous : [...continuous, "floor", "ceil", "sign", "is-finite", "round-nearest-even", "sine"];
}

export function binaryOpcodes({ options: { smooth } }, type) {
  if (type === "pred") return ["and", "or", "xor"];
  const arithmetic = ["add", "add", "subtract", "multiply", "multiply", "divide", "maximum", "minimum"];
  if (isFloat(type)) return smooth ? arithmetic : [...arithmetic, "power", "remainder"];
  const shifts = ["shift-left", "shift-right-logical", "shift-right-arithmetic"];
  return [...arithmetic, ...shifts, "remainder", "and", "or", "xor"];
}

export const unary = (g, x) => g.emit(g.dice.oneOf(unaryOpcodes(g, x.type)), [x]);
export const binary = (g, x) => g.emit(g.dice.oneOf(binaryOpcodes(g, x.type)), g.dice.shuffled([x, g.twin(x)]));
export const onConstants = (g, x) => binary(g, g.emit.scalar(x.type, g.dice.between(1, 5)));
export const select = (g, x) => g.emit("select", [g.like("pred", x.dims), ...g.dice.shuffled([x, g.twin(x)])]);
export const clamp = (g, x) => g.emit("clamp", [g.like(x.type, []), x, g.like(x.type, [])]);
export const logistic = (g, x) => g.emit("logistic", [g.asFloat(x)]);
export const map = (g, x) =>
  g.emit("map", [x, g.twin(x)], { dimensions: range(x.dims.length), to_apply: g.combiner(x.type) });

export function compare(g, x, type = isFloat(x.type) && g.dice.chance(0.2) ? "TOTALORDER" : undefined) {
  const direction = g.dice.oneOf(["EQ", "NE", "LT", "LE", "GT", "GE"]);
  return !g.isTouchy(x) && g.emit("compare", g.dice.shuffled([x, g.twin(x)]), { direction, type });
}

export function totalOrderCompare(g, x) {
  const type = g.dice.oneOf(["f32", "bf16", "f16", "f64", "f8e4m3fn", "f8e5m2fnuz", "f6e2m3fn", "f4e2m1fn"]);
  return !g.options.smooth && compare(g, g.emit.convert(x, type), "TOTALORDER");
}

export function convert(g, x) {
  const type = g.type();
  return (!g.isTouchy(x) || isFloat(type)) && g.emit("convert", [x], {}, arrayShape(type, x.dims));
}

/** Two converts in a row, between floats. */
export function floatDetour(g, x) {
  const floats = g.options.types.filter(isFloat);
  const convertToAny = (value) => g.emit("convert", [value], {}, arrayShape(g.dice.oneOf(floats), x.dims));
  return floats.length > 0 && convertToAny(convertToAny(g.asFloat(x)));
}

/** Arithmetic in which bf16 and f32 meet with no convert. */
export function mixedPrecision(g, x) {
  if (!g.options.types.includes("bf16")) return;
  const operands = g.dice.shuffled([g.emit.convert(x, "bf16"), g.like("f32", x.dims)]);
  const shape = arrayShape(g.dice.oneOf(["bf16", "f32"]), x.dims);
  return g.emit(g.dice.oneOf(["add", "subtract", "multiply", "maximum"]), operands, {}, shape);
}
