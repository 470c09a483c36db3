// Ops that change an element's type or precision.
import {
  componentType,
  integerRange,
  isComplex,
  isFloat,
  isInteger,
  leastExponentOf,
  typeInfo,
  type ElementType,
} from "../../ir/element-type.js";
import { copySign } from "../../linalg/complex.js";
import { copyLanes, isLong, readLong, widthOf, writeLong, type Floats, type LaneOp } from "../lanes.js";
import { exponentOf, roundToEven } from "./real.js";

const WORD = 2 ** 32;

/** A 64-bit integer as a double whose last bit is sticky, so that rounding it again is as good as rounding once. */
function longToOdd(low: number, high: number): number {
  const isExact = Math.abs(high) < 2 ** 21 || (low & 0x7ff) === 0;
  return high * WORD + (isExact ? low : ((low & ~0x7ff) | 0x800) >>> 0);
}

/** Reads an element as the real number that `to` is made from. */
function realReader(from: ElementType, to: ElementType): (x: Floats, i: number) => number {
  if (isComplex(from)) return (x, i) => x[2 * i]!;
  if (!isLong(from)) return (x, i) => x[i]!;
  if (componentType(to) === "f64") return (x, i) => x[2 * i + 1]! * WORD + x[2 * i]!;
  return (x, i) => longToOdd(x[2 * i]!, x[2 * i + 1]!);
}

/** Floats saturate on the way to an integer, and NaN becomes 0. */
function saturation(from: ElementType, to: ElementType): LaneOp {
  const width = widthOf(from);
  const [min, max] = integerRange(to);
  const low = Number(min);
  const high = Number(max);
  if (!isLong(to)) {
    return (count, out, x) => {
      for (let i = 0; i < count; i++) out[i] = Math.trunc(Math.min(Math.max(x[i * width]!, low), high)) || 0;
    };
  }
  function saturated(whole: number): bigint {
    if (whole <= low) return min;
    return whole >= high ? max : BigInt(whole);
  }
  return (count, out, x) => {
    for (let i = 0; i < count; i++) {
      const whole = Math.trunc(x[i * width]!) || 0;
      writeLong(out, i, to === "s64", saturated(whole));
    }
  };
}

/** Between integers, the bits wrap or extend. */
function wrapping(from: ElementType, to: ElementType): LaneOp {
  const width = widthOf(from);
  if (!isLong(to)) {
    return (count, out, x) => {
      for (let i = 0; i < count; i++) out[i] = x[i * width]!;
    };
  }
  return (count, out, x) => {
    for (let i = 0; i < count; i++) {
      const value = width === 2 ? readLong(x, i, true) : BigInt(x[i]!);
      writeLong(out, i, to === "s64", value);
    }
  };
}

export function conversion(from: ElementType, to: ElementType): LaneOp {
  const width = widthOf(from);
  if (to === "pred") {
    return (count, out, x) => {
      for (let i = 0; i < count; i++) out[i] = x[i * width] !== 0 || x[i * width + width - 1] !== 0 ? 1 : 0;
    };
  }
  if (!isFloat(componentType(to))) return isFloat(componentType(from)) ? saturation(from, to) : wrapping(from, to);
  if (to === "bf16" && isInteger(from)) {
    // XLA has no direct way, and rounds to f32 first.
    const read = realReader(from, "f32");
    return (count, out, x) => {
      for (let i = 0; i < count; i++) out[i] = Math.fround(read(x, i));
    };
  }
  if (!isLong(from) && width === widthOf(to)) return copyLanes(width);
  const read = realReader(from, to);
  const resultWidth = widthOf(to);
  return (count, out, x) => {
    out.fill(0, 0, count * resultWidth);
    for (let i = 0; i < count; i++) out[i * resultWidth] = read(x, i);
  };
}

/** Rounds the magnitude up if the random bits, read as a fraction, are below what truncation would lose. */
export function stochasticConversion(random: ElementType, to: ElementType): LaneOp {
  // A double would round a 64-bit word, perhaps up to the limit.
  const isBelow = isLong(random)
    ? (bits: Floats, i: number, limit: number): boolean => readLong(bits, i, false) < limit
    : (bits: Floats, i: number, limit: number): boolean => bits[i]! < limit;
  const randomRange = 2 ** typeInfo[random].bits;
  const { mantissaBits } = typeInfo[to];
  const leastExponent = leastExponentOf(to);
  const finish = conversion("f64", to);
  return (count, out, x, bits, z) => {
    const rounded = x.slice(0, count).map((value, i) => {
      const unit = isFloat(to) ? 2 ** (Math.max(exponentOf(value), leastExponent) - mantissaBits) : 1;
      const units = Math.abs(value) / unit;
      const up = isBelow(bits, i, Math.floor((units % 1) * randomRange));
      return Number.isFinite(value) ? Math.sign(value) * (Math.floor(units) + Number(up)) * unit : value;
    });
    finish(count, out, rounded, bits, z);
  };
}

/** Rounds to nearest even in a narrower format that has no subnormals, unless its exponent is as wide as the type's. */
export function precisionReduction(type: ElementType, exponentBits: number, mantissaBits: number): LaneOp {
  const own = typeInfo[type];
  const ownBias = 1 - leastExponentOf(type);
  const bias = exponentBits < own.exponentBits ? 2 ** (exponentBits - 1) - 1 : Infinity;
  const overflow = 2 ** (bias + 1);
  const leastNormal = 2 ** (1 - bias);
  function round(value: number): number {
    if (mantissaBits === 0 && Number.isNaN(value)) return Infinity; // With no mantissa, there is no NaN.
    if (mantissaBits >= own.mantissaBits || !Number.isFinite(value)) return value;
    const exponent = Math.max(exponentOf(value), 1 - ownBias);
    const unit = 2 ** (exponent - mantissaBits);
    // With no mantissa left, it is the stored exponent that a tie makes even.
    const tiesDown = mantissaBits === 0 && Math.abs(value) === 1.5 * unit && (exponent + ownBias) % 2 === 0;
    return (tiesDown ? Math.sign(value) : roundToEven(value / unit)) * unit;
  }
  return (count, out, x) => {
    for (let i = 0; i < count; i++) {
      const value = round(x[i]!);
      if (Math.abs(value) >= overflow) out[i] = value * Infinity;
      else if (Math.abs(value) < leastNormal) out[i] = copySign(0, value);
      else out[i] = value;
    }
  };
}
