import { int, late, maybe, oneOf, required } from "../attributes.js";
import { componentType, isComplex, typeInfo, widerType, type ElementType, type TypeKind } from "../element-type.js";
import { ensure, fail } from "../error.js";
import { asArray, isScalar, printShape, withType, type ArrayShape } from "../shape.js";
import { ensureKind, ensureSameDims, ensureSameType } from "./constraints.js";
import { defineOp, defineShapedOp, type InferredOp, type Trait } from "./define.js";

const INTEGER: TypeKind[] = ["signed", "unsigned"];
const LOGICAL: TypeKind[] = ["pred", ...INTEGER];
const INEXACT: TypeKind[] = ["float", "complex"];
const NUMERIC: TypeKind[] = [...INTEGER, ...INEXACT];
const ANY: TypeKind[] = [...LOGICAL, ...INEXACT];
const UNROUNDED: Trait[] = ["elementwise", "keeps-digits"];

const unary = (
  kinds: readonly TypeKind[],
  resultType = (type: ElementType): ElementType => type,
): InferredOp<readonly ["x"], {}, false> =>
  defineOp({
    operands: ["x"],
    traits: ["elementwise"],
    infer([x]) {
      ensureKind(x, kinds);
      return withType(x, resultType(x.type));
    },
  });

const accuracy = { result_accuracy: late(maybe(required("resultAccuracy"))) };
const transcendental: InferredOp<readonly ["x"], typeof accuracy, false> = {
  ...unary(INEXACT),
  attrs: accuracy,
  traits: ["elementwise", "costly"],
};
const realTranscendental: typeof transcendental = {
  ...unary(["float"]),
  attrs: accuracy,
  traits: ["elementwise", "costly"],
};

function join(lhs: ArrayShape, rhs: ArrayShape): ArrayShape {
  if (lhs === rhs) return lhs;
  ensureSameType(lhs, rhs);
  ensureSameDims(lhs, rhs);
  return withType(rhs.dynamic && !lhs.dynamic ? { ...lhs, dynamic: rhs.dynamic } : lhs, widerType(lhs.type, rhs.type));
}

const binary = (kinds: readonly TypeKind[], ...traits: Trait[]): InferredOp<readonly ["lhs", "rhs"], {}, false> =>
  defineOp({
    operands: ["lhs", "rhs"],
    traits: ["elementwise", ...traits],
    infer([lhs, rhs]) {
      ensureKind(lhs, kinds);
      return join(lhs, rhs);
    },
  });

/** Floats may also be compared in total order. */
export const DEFAULT_COMPARISON: Readonly<Record<TypeKind, string>> = {
  pred: "UNSIGNED",
  unsigned: "UNSIGNED",
  signed: "SIGNED",
  float: "FLOAT",
  complex: "FLOAT",
};

export const elementwiseOps = {
  abs: { ...unary(["signed", ...INEXACT], componentType), traits: UNROUNDED },
  negate: { ...unary(NUMERIC), traits: UNROUNDED },
  sign: unary(["signed", ...INEXACT]),
  not: unary(LOGICAL),
  popcnt: unary(INTEGER),
  "count-leading-zeros": unary(INTEGER),
  ceil: unary(["float"]),
  floor: unary(["float"]),
  "round-nearest-afz": unary(["float"]),
  "round-nearest-even": unary(["float"]),
  "is-finite": unary(["float"], () => "pred"),
  real: unary(INEXACT, componentType),
  imag: unary(INEXACT, componentType),

  acos: transcendental,
  acosh: transcendental,
  asin: transcendental,
  asinh: transcendental,
  atanh: transcendental,
  cbrt: transcendental,
  cosh: transcendental,
  cosine: transcendental,
  erf: realTranscendental,
  exponential: transcendental,
  "exponential-minus-one": transcendental,
  log: transcendental,
  "log-plus-one": transcendental,
  logistic: transcendental,
  rsqrt: transcendental,
  sine: transcendental,
  sinh: transcendental,
  sqrt: transcendental,
  tan: transcendental,
  tanh: transcendental,

  add: binary(ANY, "commutative"),
  multiply: binary(ANY, "commutative"),
  maximum: binary(ANY, "commutative", "keeps-digits"),
  minimum: binary(ANY, "commutative", "keeps-digits"),
  subtract: binary(NUMERIC),
  divide: binary(NUMERIC, "costly"),
  remainder: binary(NUMERIC, "costly"),
  power: binary(NUMERIC, "costly"),
  atan2: binary(INEXACT, "costly"),
  mulhi: binary(INTEGER, "commutative"),
  and: binary(LOGICAL, "commutative"),
  or: binary(LOGICAL, "commutative"),
  xor: binary(LOGICAL, "commutative"),
  "shift-left": binary(NUMERIC),
  "shift-right-arithmetic": binary(NUMERIC),
  "shift-right-logical": binary(NUMERIC),

  complex: defineOp({
    operands: ["real", "imag"],
    traits: ["elementwise"],
    infer([real, imag]) {
      const parts = join(real, imag);
      if (parts.type === "f32" || parts.type === "f64") return withType(parts, parts.type === "f32" ? "c64" : "c128");
      return fail(`the parts must be f32 or f64, but are ${printShape(parts)}`);
    },
  }),

  compare: defineOp({
    operands: ["lhs", "rhs"],
    attrs: {
      direction: oneOf("EQ", "NE", "LT", "LE", "GT", "GE"),
      type: maybe(oneOf("FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED")),
    },
    traits: ["elementwise"],
    infer([lhs, rhs], { type }) {
      const { kind } = typeInfo[lhs.type];
      ensure(
        !type || type === DEFAULT_COMPARISON[kind] || (type === "TOTALORDER" && kind === "float"),
        () => `type=${type} does not suit ${printShape(lhs)}`,
      );
      return withType(join(lhs, rhs), "pred");
    },
  }),

  select: defineOp({
    operands: ["predicate", "onTrue", "onFalse"],
    traits: ["elementwise", "data-movement"],
    infer([predicate, onTrue, onFalse]) {
      ensureKind(predicate, ["pred"], "the predicate");
      if (!isScalar(predicate)) ensureSameDims(predicate, onTrue);
      return join(onTrue, onFalse);
    },
  }),

  clamp: defineOp({
    operands: ["min", "x", "max"],
    traits: UNROUNDED,
    infer([min, x, max]) {
      for (const bound of [min, max]) {
        ensureSameType(bound, x);
        if (!isScalar(bound)) ensureSameDims(bound, x);
      }
      return x;
    },
  }),

  convert: defineShapedOp({
    operands: ["x"],
    traits: ["elementwise", "type-agnostic"],
    check: ([x], _, result) => ensureSameDims(x, asArray(result)),
  }),

  "stochastic-convert": defineShapedOp({
    operands: ["x", "random"],
    traits: ["elementwise", "type-agnostic", "random-bits"],
    check([x, random], _, result) {
      ensureKind(x, ["float"]);
      ensureKind(random, ["unsigned"], "the random bits");
      ensure(typeInfo[x.type].bits === typeInfo[random.type].bits, () => `${random.type} is not as wide as ${x.type}`);
      ensure(!isComplex(result.type), () => "the result cannot be complex");
      ensureSameDims(x, random);
      ensureSameDims(x, asArray(result));
    },
  }),

  "reduce-precision": defineOp({
    operands: ["x"],
    attrs: { exponent_bits: int, mantissa_bits: int },
    traits: ["elementwise"],
    infer([x], { exponent_bits, mantissa_bits }) {
      ensureKind(x, ["float"]);
      ensure(exponent_bits >= 1 && mantissa_bits >= 0, () => "needs exponent_bits >= 1 and mantissa_bits >= 0");
      return x;
    },
  }),
};
