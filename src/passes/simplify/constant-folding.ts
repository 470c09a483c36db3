import { createContext, evaluateInstruction } from "../../interp/index.js";
import { calleesFirst, Module } from "../../ir/module.js";
import type { Computation, Emit } from "../../ir/computation.js";
import { buildComputation, constant } from "../../ir/emit.js";
import { HloError } from "../../ir/error.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { sum } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import { arraysIn, elementCount, isArray, isDynamic, leavesOf, sameShape, type Shape } from "../../ir/shape.js";
import { option } from "../../rewrite/options.js";
import { definePass } from "../../rewrite/pass.js";
import { anyOp } from "../../rewrite/pattern.js";
import { rule, type Rule } from "../../rewrite/rule.js";
import { sweepRules } from "./sweep.js";

const options = {
  max_elements: option.count("the most elements that an operand or a result may have", 1_000_000),
  max_steps: option.count("the most steps for one fold; a step is an instruction, or 1,024 elements of work", 10_000),
};
export type Caps = Record<keyof typeof options, number>;

/** A result may have more elements than the constants that it is made from only up to this many. */
const SMALL_RESULT = 1024;
/** What a fold may hold at once, for each element of the cap: a few arrays of the widest type. */
const BYTES_PER_ELEMENT = 256;

const sizeOf = (shape: Shape): number => sum(arraysIn(shape).map(elementCount));

/** The constant that `instr` is, or is a broadcast of. */
function storedValue(instr: Instruction): Literal | undefined {
  const source = instr.opcode === "broadcast" ? instr.operands[0] : instr;
  return source.opcode === "constant" && !source.hasControlEdges && !instr.hasControlEdges
    ? source.attrs.literal
    : undefined;
}

/** Its value depends on nothing but its operands, and every backend agrees on it. */
const isDeterminate = (instr: Instruction): boolean =>
  !instr.hasTrait("collective") &&
  !instr.hasTrait("async") &&
  !instr.hasTrait("barrier") &&
  !(instr.opcode === "rng-bit-generator" && instr.attrs.algorithm === "rng_default");

const verdicts = new WeakMap<Computation, { version: number; isDeterminate: boolean }>();

function callsDeterminately(instr: Instruction): boolean {
  const isKnown = (graph: Computation): boolean => verdicts.get(graph)?.version === graph.version;
  const passes = (graph: Computation): boolean => verdicts.get(graph)?.isDeterminate === true;
  for (const graph of calleesFirst(instr.callees.filter((callee) => !isKnown(callee)))) {
    if (isKnown(graph)) continue;
    const verdict = graph.instructions().every((inner) => isDeterminate(inner) && inner.callees.every(passes));
    verdicts.set(graph, { version: graph.version, isDeterminate: verdict });
  }
  return instr.callees.every(passes);
}

function isWorthFolding(instr: Instruction, { max_elements }: Caps): boolean {
  const operands = operandsOf(instr);
  if (!operands.every(storedValue) || !operands.some(({ opcode }) => opcode === "constant")) return false;
  const size = sizeOf(instr.shape);
  // A tuple of constants is as folded as it gets, and a broadcast is a constant's most compact form.
  if (instr.opcode === "tuple" || (instr.opcode === "broadcast" && size > 1)) return false;
  if (isDynamic(instr.shape) || !leavesOf(instr.shape).every(isArray)) return false;
  // What a tiled array looks like in memory is for the backend to say.
  if (instr.opcode === "bitcast" && [instr, ...operands].some(({ shape }) => !isArray(shape) || shape.layout?.details))
    return false;
  if (size > max_elements || operands.some(({ shape }) => isDynamic(shape) || sizeOf(shape) > max_elements))
    return false;
  const stored = sum([...new Set(operands.map(storedValue))].map((literal) => (literal ? sizeOf(literal.shape) : 0)));
  if (size > Math.max(stored, SMALL_RESULT)) return false;
  return isDeterminate(instr) && !instr.hasSideEffect && callsDeterminately(instr);
}

/** The evaluator wants a module, though a determinate instruction never looks at it. */
const NOWHERE = new Module(
  "folding",
  buildComputation("nothing", [], (emit) => emit("tuple", [])),
);

function evaluated(instr: Instruction, { max_elements, max_steps }: Caps): Literal | undefined {
  const context = createContext(NOWHERE, { maxSteps: max_steps, maxMemory: max_elements * BYTES_PER_ELEMENT });
  const uniformValue = (each: Instruction): Literal =>
    each.opcode === "constant" && each.attrs.literal
      ? each.attrs.literal
      : evaluateInstruction(each, operandsOf(each).map(uniformValue), context);
  try {
    return uniformValue(instr);
  } catch (error) {
    if (error instanceof HloError) return undefined;
    throw error;
  }
}

const emitLiteral = (emit: Emit, literal: Literal): Instruction =>
  literal.kind === "tuple"
    ? emit(
        "tuple",
        literal.elements.map((element) => emitLiteral(emit, element)),
      )
    : constant(emit, literal);

/** The constant that `instr` computes; nothing if that is unknown, over a cap, or better left to be computed. */
export function fold(instr: Instruction, caps: Caps, emit: Emit): Instruction | undefined {
  const value = isWorthFolding(instr, caps) ? evaluated(instr, caps) : undefined;
  return value && sameShape(value.shape, instr.shape) ? emitLiteral(emit, value) : undefined;
}

function foldingRules(caps: Caps): Rule[] {
  // What ran past a cap is not tried again.
  const refused = new WeakSet<Instruction>();
  const hasConstantOperands = (instr: Instruction): boolean =>
    instr.operands.length > 0 && operandsOf(instr).every(storedValue) && !refused.has(instr);
  return [
    rule("fold", anyOp().where(hasConstantOperands), ({ root }, emit) => {
      const result = fold(root, caps, emit);
      if (!result && root.callees.length > 0) refused.add(root);
      return result;
    }),
  ];
}

const configured = new WeakMap<Caps, Rule[]>();

export const constantFolding = definePass({
  name: "constant_folding",
  summary: "Evaluate instructions whose operands are constants. Broadcasts and iotas stay as they are.",
  options,
  rules: foldingRules({ max_elements: 0, max_steps: 0 }),
  run(module, caps) {
    const rules = configured.get(caps) ?? foldingRules(caps);
    configured.set(caps, rules);
    sweepRules(module, caps, rules);
  },
});
