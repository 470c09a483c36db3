// A convolution of 8-bit floats, with the steps that follow it: "1:[f32]conv();2:[f32]relu(1);3:[f8e5m2]scale(2);".
import type { Builder } from "../../builder/builder.js";
import { ensure, fail } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, sum } from "../../ir/lists.js";
import { defineCustomCall } from "../define.js";
import { amax, elu, relu } from "../layers.js";
import { ensureArrayOperands, refuse, withScratch } from "../library-calls.js";
import { asFloat, forward, readConvolution, storedResult } from "./convolution.js";

interface Operation {
  readonly arity: number;
  readonly apply: (b: Builder, x: Instruction, y: Instruction) => Instruction;
}

const OPERATIONS: Readonly<Record<string, Operation>> = {
  add: { arity: 2, apply: (b, x, y) => b.add(x, y) },
  scale: { arity: 2, apply: (b, x, y) => b.mul(x, y) },
  invscale: { arity: 2, apply: (b, x, y) => b.div(x, y) },
  min: { arity: 2, apply: (b, x, y) => b.min(x, y) },
  max: { arity: 2, apply: (b, x, y) => b.max(x, y) },
  relu: { arity: 1, apply: relu },
  elu: { arity: 1, apply: elu },
  amax: { arity: 1, apply: amax },
};
const FIRST_STEP = /^(\d+):\[\w+\]conv\(\)$/;
const LATER_STEP = /^(\d+):\[\w+\](\w+)\((\d+(?:,\d+)?)\)$/;

interface Step {
  readonly id: string;
  readonly operation: Operation;
  /** Ids of earlier steps. Any further input is the call's next operand. */
  readonly inputs: readonly string[];
}

const unknownStep = (text: string): never => refuse(`its graph has the unknown step ${JSON.stringify(text)}`);

function readStep(text: string): Step {
  const [, id = "", name = "", list = ""] = LATER_STEP.exec(text) ?? [];
  const operation = Object.hasOwn(OPERATIONS, name) ? OPERATIONS[name] : undefined;
  const inputs = list.split(",");
  return operation && inputs.length <= operation.arity ? { id, operation, inputs } : unknownStep(text);
}

export const convolutionGraph = defineCustomCall({
  targets: ["__cudnn$convForwardGraph"],
  config(instr) {
    const convolution = readConvolution(instr);
    const [first, ...later] = convolution.graph.split(";").filter((text) => text !== "");
    ensure(first !== undefined, () => 'its backend config lacks "serialized_graph"');
    return { convolution, firstId: FIRST_STEP.exec(first)?.[1] ?? unknownStep(first), steps: later.map(readStep) };
  },
  check: (instr, { steps }) =>
    ensureArrayOperands(instr, 2 + sum(steps.map(({ operation, inputs }) => operation.arity - inputs.length))),
  expand(operands, { convolution, firstId, steps }, b, instr) {
    let output = asFloat(b, forward(b, operands, convolution));
    const values = new Map([[firstId, output]]);
    const valueOf = (id: string): Instruction => values.get(id) ?? fail(`its graph uses step ${id} before making it`);
    const maxima = [];
    let nextOperand = 2;
    for (const { id, operation, inputs } of steps) {
      const given = inputs.map(valueOf);
      if (given.length < operation.arity) given.push(b.convert(at(operands, nextOperand++), output.type));
      const value = operation.apply(b, at(given, 0), at(given, given.length - 1));
      values.set(id, value);
      if (operation.apply === amax) maxima.push(value);
      else output = value;
    }
    return withScratch(b, instr, [storedResult(b, output, instr), ...maxima]);
  },
});
