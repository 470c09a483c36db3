// Elementwise functions at fixed types, as data. `vector` has the code for each.
import { isFloat, type ElementType } from "../../ir/element-type.js";
import type { Attrs, Opcode } from "../../ir/ops/index.js";
import {
  FLOAT_COSTS,
  type FloatOpcode,
  INTEGER_COSTS,
  type IntegerOpcode,
  isFloatOpcode,
  isIntegerOpcode,
} from "./costs.js";
import { type HalfType, isComputable, isWide } from "./types.js";

export type Direction = Attrs<"compare">["direction"];

export type Meaning =
  | { readonly kind: "float"; readonly opcode: FloatOpcode }
  | { readonly kind: "integer"; readonly opcode: IntegerOpcode }
  | { readonly kind: "compare"; readonly direction: Direction; readonly from: ElementType }
  | { readonly kind: "is-finite"; readonly from: ElementType }
  | { readonly kind: "select" }
  /** A selection between a value and zero. */
  | { readonly kind: "mask" }
  /** Maps f32 or f64 to a signed integer that is ordered as IEEE 754's total order has it. */
  | { readonly kind: "total-order" }
  | { readonly kind: "reduce-precision"; readonly exponentBits: number; readonly mantissaBits: number }
  /** One of the steps that `conversionSteps` gives. */
  | { readonly kind: "convert"; readonly from: ElementType }
  /** From f32 to a narrower float and back. */
  | { readonly kind: "round"; readonly through: HalfType }
  /** From f64 to f32, so that a second rounding is as good as one. */
  | { readonly kind: "round-to-odd" }
  /** The same bits as another type of the same width. */
  | { readonly kind: "reinterpret" }
  /** An operation on f32 or f64 whose NaNs have the interpreter's bits. */
  | { readonly kind: "settled"; readonly inner: Operation }
  /** A multiplication whose operand number `side` may hold holes. */
  | { readonly kind: "holed"; readonly inner: Operation; readonly side: 0 | 1 };

export type Operation = Meaning & {
  /** Equal only for equal functions. */
  readonly name: string;
  /** Of the result. */
  readonly type: ElementType;
  /** Roughly, in instructions. */
  readonly cost: number;
};

/**
 * A convolution's padding is read as -0, and its input's own -0 as 0, which changes no sum. So a product can tell the
 * two apart: a hole times infinity is nothing, and zero times infinity is NaN.
 */
export const HOLE = -0;

/** What each opcode comes to on masks. */
const ON_PRED = new Map<Opcode, Opcode>([
  ["and", "and"],
  ["or", "or"],
  ["xor", "xor"],
  ["not", "not"],
  ["minimum", "and"],
  ["maximum", "or"],
  ["multiply", "and"],
  ["add", "or"],
]);

const registersOf = (type: ElementType): number => (isWide(type) ? 2 : 1);

function floatOperation(opcode: Opcode, type: ElementType): Operation | undefined {
  const name = `${opcode} ${type}`;
  if (opcode === "is-finite") return { kind: opcode, name, type: "pred", cost: 2, from: type };
  if (!isFloatOpcode(opcode)) return undefined;
  return { kind: "float", name, type, cost: registersOf(type) * FLOAT_COSTS[opcode], opcode };
}

function integerOperation(written: Opcode, type: ElementType): Operation | undefined {
  const opcode = type === "pred" ? ON_PRED.get(written) : written;
  if (!opcode || !isIntegerOpcode(opcode)) return undefined;
  return { kind: "integer", name: `${opcode} ${type}`, type, cost: registersOf(type) * INTEGER_COSTS[opcode], opcode };
}

export function findOperation(opcode: Opcode, type: ElementType): Operation | undefined {
  if (type === "f32" || type === "f64") return floatOperation(opcode, type);
  return isComputable(type) && !isFloat(type) ? integerOperation(opcode, type) : undefined;
}

/** For an operation that is known to exist. */
export function operation(opcode: Opcode, type: ElementType): Operation {
  const found = findOperation(opcode, type);
  if (!found) throw new Error(`the engine has no ${opcode} for ${type}`);
  return found;
}

export function selection(type: ElementType): Operation {
  return { kind: "select", name: `select ${type}`, type, cost: 2 };
}

export function masking(type: ElementType): Operation {
  return { kind: "mask", name: `mask ${type}`, type, cost: 1 };
}

export function comparison(direction: Direction, from: ElementType): Operation {
  return { kind: "compare", name: `${direction} ${from}`, type: "pred", cost: 1, direction, from };
}

export function totalOrderKey(from: ElementType): Operation {
  return { kind: "total-order", name: `total-order ${from}`, type: isWide(from) ? "s64" : "s32", cost: 3 };
}

/** On f32. */
export function reducePrecision(exponentBits: number, mantissaBits: number): Operation {
  const name = `reduce-precision ${exponentBits} ${mantissaBits}`;
  return { kind: "reduce-precision", name, type: "f32", cost: 12, exponentBits, mantissaBits };
}

export function reinterpret(type: ElementType): Operation {
  return { kind: "reinterpret", name: `bits to ${type}`, type, cost: 0 };
}

export function settlingNaNs(inner: Operation): Operation {
  return { kind: "settled", name: `settled ${inner.name}`, type: inner.type, cost: inner.cost + 2, inner };
}

/** These two change only a NaN of f32, as the interpreter does on the way to and from a narrower float. */
export const WITHOUT_PAYLOAD = settlingNaNs(reinterpret("f32"));
export const QUIETED = reducePrecision(8, 23);

export function productWithHoles(inner: Operation, side: 0 | 1): Operation {
  const name = `${inner.name} with holes in ${side}`;
  return { kind: "holed", name, type: inner.type, cost: inner.cost + 2, inner, side };
}
