// Changes of element type, and complex numbers taken apart and put together.
import { integerRange, isComplex, isFloat, isInteger, typeInfo, type ElementType } from "../../../ir/element-type.js";
import { convertTo, splat } from "../../../ir/emit.js";
import { at } from "../../../ir/lists.js";
import { rule } from "../../../rewrite/rule.js";
import { anyOp, isPlain, ofFloats, op, such, usedOnce, type Topic } from "./match.js";

/** Whether `type` has every whole number from `low` to `high`. */
export function hasWholeNumbers(type: ElementType, low: bigint, high: bigint): boolean {
  const { kind, mantissaBits, format } = typeInfo[type];
  if (kind === "float" || kind === "complex") {
    const limit = Math.min(2 ** (mantissaBits + 1), format?.decode(format.largestFiniteCode) ?? Infinity);
    return -low <= limit && high <= limit;
  }
  const [min, max] = integerRange(type);
  return low >= min && high <= max;
}

/** Whether converting loses nothing. */
function widens(from: ElementType, to: ElementType): boolean {
  if (from === "pred" || isInteger(from)) return hasWholeNumbers(to, ...integerRange(from));
  const source = typeInfo[from];
  const target = typeInfo[to];
  if (source.kind !== target.kind || source.bits >= target.bits) return false;
  const { format } = target;
  return !format || (source.format?.values.every((value) => Object.is(format.round(value), value)) ?? false);
}

/** Whether going by way of `middle` makes no difference. */
function canSkip(from: ElementType, middle: ElementType, to: ElementType): boolean {
  const wraps = isInteger(from) && isInteger(middle) && isInteger(to);
  if (wraps && typeInfo[to].bits <= typeInfo[middle].bits) return true;
  // A float saturates where an integer wraps.
  const wouldSaturate = (isFloat(middle) || isComplex(middle)) && isInteger(from) && isInteger(to) && !widens(from, to);
  return widens(from, middle) && !wouldSaturate;
}

const sameWidth = (a: ElementType, b: ElementType): boolean =>
  typeInfo[a].bits === typeInfo[b].bits && a !== "pred" && b !== "pred";
const FLOAT = such(ofFloats);

const exact = [
  rule("convert-to-same", op(["convert", "bitcast-convert"], "x"), ({ root, x }) => x.type === root.type && x),
  rule(
    "merge-converts",
    op("convert", op("convert", "x").as("inner")),
    ({ root, inner, x }, emit) => canSkip(x.type, inner.type, root.type) && convertTo(emit, x, root.type),
  ),
  rule(
    "merge-bitcast-converts",
    op("bitcast-convert", op("bitcast-convert", "x").as("inner")),
    ({ root, inner, x }, emit) => {
      if (x.type === root.type) return inner.type !== "pred" && x;
      return (
        (sameWidth(x.type, inner.type) || sameWidth(inner.type, root.type)) &&
        emit("bitcast-convert", [x], {}, root.shape)
      );
    },
  ),
  rule(
    "bitcast-convert-around-concatenate",
    op("bitcast-convert", anyOp("concatenate").where(usedOnce).as("joined")),
    ({ root, joined }, emit) => {
      const parts = joined.operands.flatMap((part) =>
        part.opcode === "bitcast-convert" && isPlain(part) ? part.operands : [],
      );
      const cancels = parts.length === joined.operands.length && parts.every((part) => part.type === root.type);
      return (
        cancels &&
        sameWidth(root.type, joined.type) &&
        emit("concatenate", [at(parts, 0), ...parts.slice(1)], joined.attrs)
      );
    },
  ),
  rule(
    "reduce-precision-twice",
    op("reduce-precision", op("reduce-precision", "x").as("inner")),
    ({ root, inner }) =>
      root.attrs.exponent_bits === inner.attrs.exponent_bits &&
      root.attrs.mantissa_bits >= inner.attrs.mantissa_bits &&
      inner,
  ),

  rule("real-of-complex", op("real", op("complex", "re", "im")), ({ re }) => re),
  rule("imag-of-complex", op("imag", op("complex", "re", "im")), ({ im }) => im),
  rule("complex-of-parts", op("complex", op("real", "z"), op("imag", "z")), ({ root, z }) => z.type === root.type && z),
  rule("real-of-float", op("real", FLOAT.as("x")), ({ x }) => x),
  rule("imag-of-float", op("imag", FLOAT), ({ root }, emit) => splat(emit, root.shape, 0)),
];

export const conversions: Topic = { exact, inexact: [] };
