// The elementwise opcodes as loops over lanes. Whole arrays and the bodies of reducers both run on these.
import { isSigned, typeInfo, type ElementType } from "../../ir/element-type.js";
import { fail } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Attrs } from "../../ir/ops/index.js";
import type { elementwiseOps } from "../../ir/ops/elementwise.js";
import { domainOf, isLong, moveElement, readLong, widthOf, writeLong, type LaneOp } from "../lanes.js";
import * as complex from "./complex.js";
import { conversion, precisionReduction, stochasticConversion } from "./conversions.js";
import { functions, type ArithmeticOpcode, type Forms } from "./functions.js";
import { settled } from "./nans.js";
import { totalOrder } from "./real.js";

export type ElementwiseOpcode = keyof typeof elementwiseOps;

export const isElementwise = (instr: Instruction): instr is Instruction<ElementwiseOpcode> =>
  instr.hasTrait("elementwise");

function lift(forms: Forms, type: ElementType, resultType: ElementType): LaneOp | undefined {
  const domain = domainOf(type);
  const { bits } = typeInfo[type];
  if (domain === "long") {
    const f = forms.long;
    const signed = isSigned(type);
    if (!f) return undefined;
    return (count, out, x, y) => {
      for (let i = 0; i < count; i++) writeLong(out, i, signed, f(readLong(x, i, signed), readLong(y, i, signed)));
    };
  }
  if (domain === "complex") {
    const f = forms.complex;
    const width = widthOf(resultType);
    if (!f) return undefined;
    return (count, out, x, y) => {
      for (let i = 0; i < count; i++) {
        const { re, im } = f(complex.of(x[2 * i]!, x[2 * i + 1]!), complex.of(y[2 * i]!, y[2 * i + 1]!));
        out[i * width] = re;
        if (width === 2) out[2 * i + 1] = im;
      }
    };
  }
  if (domain === "float") {
    const f = forms.float;
    if (!f) return forms.floatLoop;
    return (count, out, x, y) => {
      for (let i = 0; i < count; i++) out[i] = settled(f(x[i]!, y[i]!), x[i]!, y[i]!);
    };
  }
  const f: Forms["integer"] = forms[domain];
  if (!f) return undefined;
  return (count, out, x, y) => {
    for (let i = 0; i < count; i++) out[i] = f(x[i]!, y[i]!, bits);
  };
}

export const arithmetic = (opcode: ArithmeticOpcode, type: ElementType, resultType = type): LaneOp =>
  lift(functions[opcode], type, resultType) ?? fail(`${opcode} is not defined on ${type}`);

const UNORDERED = 0;
const LESS = 1;
const EQUAL = 2;
const GREATER = 3;
/** With no branch, since on real data none could be predicted. */
const relation = (x: number, y: number): number => +(x < y) * LESS + +(x === y) * EQUAL + +(x > y) * GREATER;
const HOLDS_WHEN = {
  LT: 1 << LESS,
  LE: (1 << LESS) | (1 << EQUAL),
  EQ: 1 << EQUAL,
  GE: (1 << GREATER) | (1 << EQUAL),
  GT: 1 << GREATER,
  NE: (1 << LESS) | (1 << GREATER) | (1 << UNORDERED),
};

export function comparison(type: ElementType, attrs: Attrs<"compare">): LaneOp {
  const holds = HOLDS_WHEN[attrs.direction];
  if (attrs.type === "TOTALORDER") {
    return (count, out, x, y) => {
      for (let i = 0; i < count; i++) out[i] = (holds >> relation(totalOrder(x[i]!, y[i]!), 0)) & 1;
    };
  }
  if (widthOf(type) === 1) {
    return (count, out, x, y) => {
      for (let i = 0; i < count; i++) out[i] = (holds >> relation(x[i]!, y[i]!)) & 1;
    };
  }
  // An integer's high word comes second, and a complex number's real part first.
  const major = isLong(type) ? 1 : 0;
  const minor = 1 - major;
  return (count, out, x, y) => {
    for (let i = 0; i < count; i++) {
      const first = relation(x[2 * i + major]!, y[2 * i + major]!);
      const overall = first === EQUAL ? relation(x[2 * i + minor]!, y[2 * i + minor]!) : first;
      out[i] = (holds >> overall) & 1;
    }
  };
}

const selection =
  (width: number): LaneOp =>
  (count, out, predicate, onTrue, onFalse) => {
    for (let i = 0; i < count; i++) moveElement(width, predicate[i] ? onTrue : onFalse, i, out, i);
  };

function clamping(type: ElementType): LaneOp {
  const maximum = arithmetic("maximum", type);
  const minimum = arithmetic("minimum", type);
  let raised = new Float64Array(2);
  return (count, out, min, x, max) => {
    if (raised.length < 2 * count) raised = new Float64Array(2 * count);
    maximum(count, raised, x, min, min);
    minimum(count, out, raised, max, max);
  };
}

const pairing: LaneOp = (count, out, real, imag) => {
  for (let i = 0; i < count; i++) {
    out[2 * i] = real[i]!;
    out[2 * i + 1] = imag[i]!;
  }
};

export function laneOperation(instr: Instruction<ElementwiseOpcode>): LaneOp {
  const { type } = instr.operands[0];
  switch (instr.opcode) {
    case "compare":
      return comparison(type, instr.attrs);
    case "select":
      return selection(widthOf(instr.type));
    case "clamp":
      return clamping(type);
    case "complex":
      return pairing;
    case "convert":
      return conversion(type, instr.type);
    case "stochastic-convert":
      return stochasticConversion(instr.operands[1].type, instr.type);
    case "reduce-precision":
      return precisionReduction(type, instr.attrs.exponent_bits, instr.attrs.mantissa_bits);
    default:
      return arithmetic(instr.opcode, type, instr.type);
  }
}
