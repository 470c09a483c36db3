// Changes of element type, and complex numbers taken apart and put together.
import {
  anyOp,
  at,
  holdsEveryValue,
  isComplex,
  isFloat,
  isInteger,
  op,
  rule,
  typeInfo,
  type ElementType,
} from "../../../toolkit/index.js";
import { isPlain, keepsType, ofFloats, such, usedOnce, type Topic } from "./match.js";

/** Whether going by way of `middle` makes no difference. */
function canSkip(from: ElementType, middle: ElementType, to: ElementType): boolean {
  const wraps = isInteger(from) && isInteger(middle) && isInteger(to);
  if (wraps && typeInfo[to].bits <= typeInfo[middle].bits) return true;
  // A float saturates where an integer wraps.
  const wouldSaturate =
    (isFloat(middle) || isComplex(middle)) && isInteger(from) && isInteger(to) && !holdsEveryValue(to, from);
  // A wide integer reaches a narrow float by way of f32, and so is rounded twice, but from f64 only once.
  const roundsOtherwise = isInteger(from) && typeInfo[to].format !== undefined && !holdsEveryValue("f32", from);
  return holdsEveryValue(middle, from) && !wouldSaturate && !roundsOtherwise;
}

const sameWidth = (a: ElementType, b: ElementType): boolean =>
  typeInfo[a].bits === typeInfo[b].bits && a !== "pred" && b !== "pred";
const FLOAT = such(ofFloats);

const exact = [
  rule("convert-to-same", op(["convert", "bitcast-convert"], "x").where(keepsType), ({ x }) => x),
  rule(
    "merge-converts",
    op("convert", op("convert", "x").as("inner")),
    ({ root, inner, x }, b) => canSkip(x.type, inner.type, root.type) && b.convert(x, root.type),
  ),
  rule(
    "merge-bitcast-converts",
    op("bitcast-convert", op("bitcast-convert", "x").as("inner")),
    ({ root, inner, x }, b) => {
      if (x.type === root.type) return inner.type !== "pred" && x;
      return (
        (sameWidth(x.type, inner.type) || sameWidth(inner.type, root.type)) &&
        b.emit("bitcast-convert", [x], {}, root.shape)
      );
    },
  ),
  rule(
    "bitcast-convert-around-concatenate",
    op("bitcast-convert", anyOp("concatenate").where(usedOnce).as("joined")),
    ({ root, joined }, b) => {
      const parts = joined.operands.flatMap((part) =>
        part.opcode === "bitcast-convert" && isPlain(part) ? part.operands : [],
      );
      const cancels = parts.length === joined.operands.length && parts.every((part) => part.type === root.type);
      return cancels && sameWidth(root.type, joined.type) && b.concatenate(parts, at(joined.attrs.dimensions, 0));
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
  rule("imag-of-float", op("imag", FLOAT), ({ root }, b) => b.splat(root.shape, 0)),
];

export const conversions: Topic = { exact, inexact: [] };
