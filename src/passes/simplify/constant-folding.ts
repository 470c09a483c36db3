import {
  anyOp,
  applyRules,
  arraysIn,
  Builder,
  calleesFirst,
  definePass,
  elementCount,
  evaluateConstant,
  isArray,
  isDynamic,
  leavesOf,
  operandsOf,
  option,
  rule,
  sameShape,
  sum,
  type Computation,
  type Instruction,
  type Literal,
  type Rule,
  type Shape,
} from "../../toolkit/index.js";
import { isUntiled } from "./algsimp/match.js";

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
  if (source.opcode !== "constant" || source.hasControlEdges || instr.hasControlEdges) return undefined;
  return source.attrs.literal;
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
  if (instr.opcode === "bitcast" && ![instr, ...operands].every(isUntiled)) return false;
  if (size > max_elements) return false;
  if (operands.some(({ shape }) => isDynamic(shape) || sizeOf(shape) > max_elements)) return false;
  const stored = sum([...new Set(operands.map(storedValue))].map((literal) => (literal ? sizeOf(literal.shape) : 0)));
  if (size > Math.max(stored, SMALL_RESULT)) return false;
  return isDeterminate(instr) && !instr.hasSideEffect && callsDeterminately(instr);
}

/** The constant that `instr` computes; nothing if that is unknown, over a cap, or better left to be computed. */
export function fold(instr: Instruction, caps: Caps, b: Builder): Instruction | undefined {
  if (!isWorthFolding(instr, caps)) return undefined;
  const value = evaluateConstant(instr, { maxSteps: caps.max_steps, maxMemory: caps.max_elements * BYTES_PER_ELEMENT });
  return value && sameShape(value.shape, instr.shape) ? b.constant(value) : undefined;
}

function foldingRules(caps: Caps): Rule[] {
  // What ran past a cap is not tried again.
  const refused = new WeakSet<Instruction>();
  const hasConstantOperands = (instr: Instruction): boolean =>
    instr.operands.length > 0 && operandsOf(instr).every(storedValue) && !refused.has(instr);
  return [
    rule(
      "fold",
      anyOp().where(hasConstantOperands),
      ({ root }, b) => {
        const result = fold(root, caps, b);
        if (!result && root.callees.length > 0) refused.add(root);
        return result;
      },
      { mixedPrecision: true },
    ),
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
    applyRules(module, rules, { memo: caps });
  },
});
