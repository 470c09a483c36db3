import { spellStochasticConvert } from "../../../../builder/stochastic-convert.js";
import { componentType, isComplex, typeInfo } from "../../../../ir/element-type.js";
import { fail } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import { DEFAULT_COMPARISON, type elementwiseOps } from "../../../../ir/ops/elementwise.js";
import { asArray, withType } from "../../../../ir/shape.js";
import { readWhole } from "../../../../ir/text/cursor.js";
import { PLAIN_OPS } from "../../names.js";
import { floatText } from "../constants.js";
import { briefType, type Site, type Writers } from "../site.js";
import { functionType, typesOf, type Leaf, type Value } from "../values.js";

/** XLA reads StableHLO's sum of preds as their xor, though its own is their or. */
export function plainName({ opcode, shape }: Instruction): string {
  if (shape.type === "pred" && opcode === "add") return "stablehlo.or";
  if (shape.type === "pred" && opcode === "multiply") return "stablehlo.and";
  return PLAIN_OPS.get(opcode) ?? fail("StableHLO has no such op");
}

function accuracyOf(text: string): string {
  const mode = (name: string): string => `mode = #stablehlo.result_accuracy_mode<${name}>`;
  if (text === "{mode=highest}") return `#stablehlo.result_accuracy<${mode("HIGHEST")}>`;
  const given = readWhole(text.slice("{tolerance=".length, -1), (cursor) =>
    cursor.list("{", "}", () => [cursor.key(), cursor.float()] as const),
  );
  const fields = given.map(([key, value]) => `${key} = ${key === "ulps" ? value : floatText("f64", value)}`);
  return `#stablehlo.result_accuracy<${fields.join(", ")}, ${mode("TOLERANCE")}>`;
}

const chloType = (inputs: readonly Leaf[], results: readonly Leaf[]): string =>
  `${typesOf(inputs)} -> ${typesOf(results)}`;

function plain(instr: Instruction, site: Site): Value {
  const name = plainName(instr);
  const accuracy = "result_accuracy" in instr.attrs ? instr.attrs.result_accuracy : undefined;
  const details = accuracy ? { attributes: { result_accuracy: accuracyOf(accuracy) } } : undefined;
  return site.pretty(`${name} ${site.names}`, details, name.startsWith("chlo.") ? chloType : briefType);
}

/** The part of a complex number has the type of its parts, whatever the instruction rounds it to. */
function part(instr: Instruction<"abs" | "real" | "imag">, site: Site): Value {
  const shape = withType(asArray(instr.shape), componentType(instr.operands[0].type));
  return site.pretty(`${plainName(instr)} ${site.names}`, { shape }, briefType);
}

function selectType(inputs: readonly Leaf[], results: readonly Leaf[]): string {
  const { type } = at(results, 0);
  const isBrief = inputs.slice(1).every((input) => input.type === type);
  return isBrief ? `${at(inputs, 0).type}, ${type}` : functionType(inputs, results);
}

export const elementwiseWriters: Writers<keyof typeof elementwiseOps> = {
  abs: part,
  real: part,
  imag: part,
  negate: plain,
  sign: plain,
  not: plain,
  popcnt: plain,
  "count-leading-zeros": plain,
  ceil: plain,
  floor: plain,
  "round-nearest-afz": plain,
  "round-nearest-even": plain,
  acos: plain,
  acosh: plain,
  asin: plain,
  asinh: plain,
  atanh: plain,
  cbrt: plain,
  cosh: plain,
  cosine: plain,
  erf: plain,
  exponential: plain,
  "exponential-minus-one": plain,
  log: plain,
  "log-plus-one": plain,
  logistic: plain,
  rsqrt: plain,
  sine: plain,
  sinh: plain,
  sqrt: plain,
  tan: plain,
  tanh: plain,
  add: plain,
  multiply: plain,
  maximum: plain,
  minimum: plain,
  subtract: plain,
  divide: plain,
  remainder: plain,
  power: plain,
  atan2: plain,
  mulhi: plain,
  and: plain,
  or: plain,
  xor: plain,
  "shift-left": plain,
  "shift-right-arithmetic": plain,
  "shift-right-logical": plain,
  "is-finite": plain,
  complex: plain,
  clamp: plain,
  select: (_, site) => site.pretty(`stablehlo.select ${site.names}`, undefined, selectType),

  convert(instr, site) {
    // StableHLO would look at the real part alone.
    const asksIfNonzero = instr.type === "pred" && isComplex(instr.operands[0].type);
    return asksIfNonzero ? site.expand((b, x) => b.ne(x, 0)) : plain(instr, site);
  },

  compare({ attrs, operands: [lhs] }, site) {
    const type = attrs.type ?? DEFAULT_COMPARISON[typeInfo[lhs.type].kind];
    return site.pretty(`stablehlo.compare ${attrs.direction}, ${site.names}, ${type}`);
  },

  "reduce-precision"({ attrs }, site) {
    const format = `e${attrs.exponent_bits}m${attrs.mantissa_bits}`;
    return site.pretty(`stablehlo.reduce_precision ${site.names}, format = ${format}`, undefined, briefType);
  },

  "stochastic-convert": ({ type }, site) => site.expand((b, x, random) => spellStochasticConvert(b, x, random, type)),
};
