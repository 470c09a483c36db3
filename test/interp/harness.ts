import { evaluate, parseLiteral, parseModule, verifyModule } from "../../src/index.js";
import { arraysOf, valuesOf } from "../../src/ir/literal.js";
import { printShape } from "../../src/ir/shape.js";

/** `name` applies `opcode` to two scalars; `extra` follows the operands. */
export const binaryComputation = (name, opcode, type = "f32", result = type, extra = "") => `
  ${name} {
    ${name}.a = ${type}[] parameter(0)
    ${name}.b = ${type}[] parameter(1)
    ROOT ${name}.r = ${result}[] ${opcode}(${name}.a, ${name}.b)${extra}
  }`;

export function verified(text) {
  const module = parseModule(text);
  verifyModule(module);
  return module;
}

/** A module of `computations` and an entry that holds `body`. */
export const moduleOf = (body, computations = "", header = "") =>
  verified(`HloModule m${header}\n${computations}\nENTRY main {\n${body}\n}`);

/**
 * Runs one instruction, written with a `$` for its operands, on literals such as "f32[2] {1, 2}":
 * `apply("f32[2] negate($)", ["f32[2] {1, 2}"])`.
 */
export function apply(instruction, operands, computations = "", options = {}) {
  const args = operands.map((operand) => (typeof operand === "string" ? parseLiteral(operand) : operand));
  const parameters = args.map(({ shape }, i) => `p${i} = ${printShape(shape)} parameter(${i})\n`).join("");
  const root = instruction.replace("$", args.map((_, i) => `p${i}`).join(", "));
  return evaluate(moduleOf(`${parameters}ROOT r = ${root}`, computations), args, options);
}

/** The elements of an array, or a list of those of each array in a tuple. */
export const elements = (value) => (value.kind === "tuple" ? arraysOf(value).map(valuesOf) : valuesOf(value));

export const compute = (...call) => elements(apply(...call));

/** The largest distance between two lists of numbers. */
export const distance = (got, want) =>
  got.length === want.length ? Math.max(0, ...got.map((x, i) => Math.abs(x - want[i]))) : Infinity;
