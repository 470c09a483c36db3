// The elementwise opcodes that the engine computes, and roughly how many instructions each takes on one register.
import type { Opcode } from "../../ir/ops/index.js";

/** Of a function that calls JavaScript for each element. */
const HOST = 400;

export const FLOAT_COSTS = {
  abs: 1,
  negate: 1,
  ceil: 1,
  floor: 1,
  "round-nearest-even": 1,
  "round-nearest-afz": 8,
  sign: 5,
  sqrt: 10,
  rsqrt: 18,
  add: 1,
  subtract: 1,
  multiply: 1,
  divide: 8,
  maximum: 4,
  minimum: 4,
  exponential: 20,
  "exponential-minus-one": 22,
  log: 36,
  "log-plus-one": 48,
  tanh: 28,
  logistic: 32,
  erf: 44,
  sine: 30,
  cosine: 30,
  power: 160,
  acos: HOST,
  acosh: HOST,
  asin: HOST,
  asinh: HOST,
  atan2: HOST,
  atanh: HOST,
  cbrt: HOST,
  cosh: HOST,
  remainder: HOST,
  sinh: HOST,
  tan: HOST,
} satisfies { [O in Opcode]?: number };

export const INTEGER_COSTS = {
  and: 1,
  or: 1,
  xor: 1,
  not: 1,
  add: 1,
  subtract: 1,
  multiply: 2,
  negate: 1,
  abs: 1,
  sign: 3,
  maximum: 1,
  minimum: 1,
  divide: 30,
  remainder: 30,
  "shift-left": 3,
  "shift-right-arithmetic": 3,
  "shift-right-logical": 3,
  popcnt: 8,
  "count-leading-zeros": 12,
} satisfies { [O in Opcode]?: number };

export type FloatOpcode = keyof typeof FLOAT_COSTS;
export type IntegerOpcode = keyof typeof INTEGER_COSTS;

export const isFloatOpcode = (opcode: Opcode): opcode is FloatOpcode => Object.hasOwn(FLOAT_COSTS, opcode);
export const isIntegerOpcode = (opcode: Opcode): opcode is IntegerOpcode => Object.hasOwn(INTEGER_COSTS, opcode);
