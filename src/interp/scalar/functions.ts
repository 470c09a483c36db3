// What each arithmetic opcode computes on one element of each domain. The caller rounds or wraps the result.
import type { LaneOp } from "../lanes.js";
import * as complex from "./complex.js";
import type { Complex } from "./complex.js";
import * as loops from "./float-loops.js";
import { erf, logistic, power, roundAwayFromZero, roundToEven } from "./real.js";

/** An op has a form for each domain that it is defined on. Unary ops ignore `y`. */
export interface Forms {
  readonly pred?: (x: number, y: number) => number;
  /** Integers of up to 32 bits. */
  readonly integer?: (x: number, y: number, bits: number) => number;
  readonly long?: (x: bigint, y: bigint) => bigint;
  readonly float?: (x: number, y: number) => number;
  /** In place of `float`. */
  readonly floatLoop?: LaneOp;
  readonly complex?: (x: Complex, y: Complex) => Complex;
}

const unsigned = (x: number, bits: number): number => (x << (32 - bits)) >>> (32 - bits);
const signed = (x: number, bits: number): number => (x << (32 - bits)) >> (32 - bits);
const lowWord = (x: bigint): number => Number(BigInt.asUintN(32, x));

function countOnes(word: number): number {
  let count = 0;
  for (let rest = word; rest !== 0; rest &= rest - 1) count++;
  return count;
}

function integerPower(base: number, exponent: number): number {
  if (exponent < 0) return Math.abs(base) === 1 ? base ** (exponent & 1) : 0;
  let result = 1;
  let square = base;
  for (let rest = exponent; rest !== 0; rest >>>= 1) {
    if (rest & 1) result = Math.imul(result, square);
    square = Math.imul(square, square);
  }
  return result;
}

function longPower(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n) return base === 1n || base === -1n ? base ** (exponent & 1n) : 0n;
  let result = 1n;
  let square = base;
  for (let rest = exponent; rest !== 0n; rest >>= 1n) {
    if (rest & 1n) result = BigInt.asUintN(64, result * square);
    square = BigInt.asUintN(64, square * square);
  }
  return result;
}

/** A shift count is read as unsigned, so a negative one shifts everything out. */
const shiftsOut = (count: number, bits: number): boolean => count < 0 || count >= bits;
const longShift = (count: bigint): bigint => (count < 0n || count > 64n ? 64n : count);

const or = (x: number, y: number): number => x | y;
const and = (x: number, y: number): number => x & y;
const xor = (x: number, y: number): number => x ^ y;

export const functions = {
  abs: {
    integer: Math.abs,
    long: (x) => (x < 0n ? -x : x),
    floatLoop: loops.abs,
    complex: (z) => complex.of(complex.abs(z), 0),
  },
  negate: { integer: (x) => -x, long: (x) => -x, floatLoop: loops.negate, complex: complex.negate },
  sign: { integer: Math.sign, long: (x) => BigInt(Math.sign(Number(x))), float: Math.sign, complex: complex.sign },
  real: { float: (x) => x, complex: (z) => z },
  imag: { float: () => 0, complex: (z) => complex.of(z.im, 0) },
  not: { pred: (x) => x ^ 1, integer: (x) => ~x, long: (x) => ~x },
  popcnt: {
    integer: (x, _, bits) => countOnes(unsigned(x, bits)),
    long: (x) => BigInt(countOnes(lowWord(x)) + countOnes(lowWord(x >> 32n))),
  },
  "count-leading-zeros": {
    integer: (x, _, bits) => Math.clz32(unsigned(x, bits)) - (32 - bits),
    long: (x) => BigInt(x >> 32n ? Math.clz32(lowWord(x >> 32n)) : 32 + Math.clz32(lowWord(x))),
  },
  ceil: { float: Math.ceil },
  floor: { float: Math.floor },
  "round-nearest-afz": { float: roundAwayFromZero },
  "round-nearest-even": { float: roundToEven },
  "is-finite": { float: (x) => Number(Number.isFinite(x)) },

  acos: { float: Math.acos, complex: complex.acos },
  acosh: { float: Math.acosh, complex: complex.acosh },
  asin: { float: Math.asin, complex: complex.asin },
  asinh: { float: Math.asinh, complex: complex.asinh },
  atanh: { float: Math.atanh, complex: complex.atanh },
  cbrt: { float: Math.cbrt, complex: complex.cbrt },
  cosh: { float: Math.cosh, complex: complex.cosh },
  cosine: { float: Math.cos, complex: complex.cos },
  erf: { float: erf },
  exponential: { floatLoop: loops.exp, complex: complex.exp },
  "exponential-minus-one": { float: Math.expm1, complex: complex.expm1 },
  log: { float: Math.log, complex: complex.log },
  "log-plus-one": { float: Math.log1p, complex: complex.log1p },
  logistic: { float: logistic, complex: complex.logistic },
  rsqrt: { float: (x) => 1 / Math.sqrt(x), complex: complex.rsqrt },
  sine: { float: Math.sin, complex: complex.sin },
  sinh: { float: Math.sinh, complex: complex.sinh },
  sqrt: { floatLoop: loops.sqrt, complex: complex.sqrt },
  tan: { float: Math.tan, complex: complex.tan },
  tanh: { floatLoop: loops.tanh, complex: complex.tanh },

  add: { pred: or, integer: (x, y) => x + y, long: (x, y) => x + y, floatLoop: loops.add, complex: complex.add },
  subtract: {
    pred: xor,
    integer: (x, y) => x - y,
    long: (x, y) => x - y,
    floatLoop: loops.subtract,
    complex: complex.subtract,
  },
  multiply: {
    pred: and,
    integer: Math.imul,
    long: (x, y) => x * y,
    floatLoop: loops.multiply,
    complex: complex.multiply,
  },
  divide: {
    integer: (x, y) => (y === 0 ? -1 : Math.trunc(x / y)),
    long: (x, y) => (y === 0n ? -1n : x / y),
    floatLoop: loops.divide,
    complex: complex.divide,
  },
  remainder: {
    integer: (x, y) => (y === 0 ? x : x % y),
    long: (x, y) => (y === 0n ? x : x % y),
    float: (x, y) => x % y,
  },
  maximum: {
    pred: or,
    integer: (x, y) => (x > y ? x : y),
    long: (x, y) => (x > y ? x : y),
    floatLoop: loops.maximum,
    complex: complex.maximum,
  },
  minimum: {
    pred: and,
    integer: (x, y) => (x < y ? x : y),
    long: (x, y) => (x < y ? x : y),
    floatLoop: loops.minimum,
    complex: complex.minimum,
  },
  power: { integer: integerPower, long: longPower, float: power, complex: complex.power },
  atan2: { float: Math.atan2, complex: complex.atan2 },
  mulhi: { integer: (x, y, bits) => Number((BigInt(x) * BigInt(y)) >> BigInt(bits)), long: (x, y) => (x * y) >> 64n },
  and: { pred: and, integer: and, long: (x, y) => x & y },
  or: { pred: or, integer: or, long: (x, y) => x | y },
  xor: { pred: xor, integer: xor, long: (x, y) => x ^ y },
  "shift-left": { integer: (x, y, bits) => (shiftsOut(y, bits) ? 0 : x << y), long: (x, y) => x << longShift(y) },
  "shift-right-arithmetic": {
    integer: (x, y, bits) => signed(x, bits) >> (shiftsOut(y, bits) ? 31 : y),
    long: (x, y) => BigInt.asIntN(64, x) >> longShift(y),
  },
  "shift-right-logical": {
    integer: (x, y, bits) => (shiftsOut(y, bits) ? 0 : unsigned(x, bits) >>> y),
    long: (x, y) => BigInt.asUintN(64, x) >> longShift(y),
  },
} satisfies Record<string, Forms>;

export type ArithmeticOpcode = keyof typeof functions;
