// What a short look at its operands tells about the values of an instruction.
import {
  at,
  integerRange,
  isFloat,
  literalIn,
  operandsOf,
  typeInfo,
  uniformValue,
  valuesOf,
  type Instruction,
} from "../../../toolkit/index.js";
import { isPlain, ofDiscrete } from "./match.js";
import { numberOf } from "./uniform.js";

/** The least and the greatest value that an element may have. */
export type Bounds = readonly [low: bigint, high: bigint];

const DEPTH = 5;
const LONGEST_TABLE = 256;

const least = (a: bigint, b: bigint): bigint => (a < b ? a : b);
const greatest = (a: bigint, b: bigint): bigint => (a > b ? a : b);
const spanOf = (values: readonly bigint[]): Bounds => [values.reduce(least), values.reduce(greatest)];

/** For integers and preds. Whatever may wrap around is taken to cover its whole type. */
export function boundsOf(instr: Instruction, depth = DEPTH): Bounds {
  const whole = integerRange(instr.type);
  const bounds = depth > 0 && isPlain(instr) ? unwrappedBounds(instr, depth - 1) : undefined;
  return bounds && bounds[0] >= whole[0] && bounds[1] <= whole[1] ? bounds : whole;
}

function unwrappedBounds(instr: Instruction, depth: number): Bounds | undefined {
  const value = uniformValue(instr);
  if (value !== undefined) return [BigInt(value), BigInt(value)];
  const operand = (i: number): Bounds => boundsOf(at(operandsOf(instr), i), depth);
  // Right for a function that is monotone in each argument.
  const corners = (f: (x: bigint, y: bigint) => bigint, x = operand(0), y = operand(1)): Bounds =>
    spanOf([f(x[0], y[0]), f(x[0], y[1]), f(x[1], y[0]), f(x[1], y[1])]);
  if (instr.hasTrait("picks-from-first")) return operand(0);

  switch (instr.opcode) {
    case "constant": {
      const table = literalIn(instr);
      const isShort = table && table.data.length > 0 && table.data.length <= LONGEST_TABLE;
      return isShort ? spanOf(valuesOf(table).map(BigInt)) : undefined;
    }
    case "iota":
      return [0n, BigInt(Math.max((instr.dims[instr.attrs.iota_dimension] ?? 0) - 1, 0))];
    case "convert":
      return ofDiscrete(instr.operands[0]) ? operand(0) : undefined;
    case "add":
      return corners((x, y) => x + y);
    case "subtract":
      return corners((x, y) => x - y);
    case "multiply":
      return corners((x, y) => x * y);
    case "minimum":
      return corners(least);
    case "maximum":
      return corners(greatest);
    case "clamp":
      return corners(least, corners(greatest), operand(2));
    case "select":
      return spanOf([...operand(1), ...operand(2)]);
    case "divide": {
      const divisor = operand(1);
      return divisor[0] > 0n ? corners((x, y) => x / y, operand(0), divisor) : undefined;
    }
    case "shift-right-logical": {
      const [low, high] = operand(0);
      const [shortest] = operand(1);
      return low >= 0n && shortest >= 0n && shortest < 64n ? [0n, high >> shortest] : undefined;
    }
    case "remainder": {
      const [low] = operand(0);
      const [smallest, largest] = operand(1);
      return smallest > 0n ? [low < 0n ? 1n - largest : 0n, largest - 1n] : undefined;
    }
    case "and": {
      const masks = [operand(0), operand(1)].filter(([low]) => low >= 0n);
      return masks.length > 0 ? [0n, masks.map(([, high]) => high).reduce(least)] : undefined;
    }
    default:
      return undefined;
  }
}

/** Whether no element is negative or -0. It may be NaN. */
export function isNonNegative(instr: Instruction, depth = DEPTH): boolean {
  if (ofDiscrete(instr)) return boundsOf(instr, depth)[0] >= 0n;
  if (!isFloat(instr.shape.type) || depth === 0 || !isPlain(instr)) return false;
  // In a type that has no NaN, -0 stands for it.
  if (typeInfo[instr.type].format?.specials === "finite" && instr.hasTrait("elementwise"))
    return instr.opcode === "abs";
  const holds = (operand: Instruction): boolean => isNonNegative(operand, depth - 1);
  if (instr.hasTrait("picks-from-first")) return holds(at(operandsOf(instr), 0));

  switch (instr.opcode) {
    case "abs":
    case "exponential":
    case "logistic":
    case "iota":
      return true;
    case "constant":
      return numberOf(instr) > 0 || Object.is(numberOf(instr), 0);
    case "multiply":
      return instr.operands[0] === instr.operands[1] || instr.operands.every(holds);
    case "add":
    case "divide":
    case "minimum":
    case "sqrt":
    case "rsqrt":
    case "convert":
      return operandsOf(instr).every(holds);
    case "power":
      return holds(instr.operands[0]);
    case "maximum":
      return instr.operands.some(holds);
    case "select":
      return holds(instr.operands[1]) && holds(instr.operands[2]);
    default:
      return false;
  }
}
