// Binds a pattern's names to instructions, and goes back where a choice fails.
import { operandsOf, type Instruction } from "../ir/instruction.js";
import type { Operand } from "./pattern.js";

/** The captures of a match under way. Matching adds to it, and takes back what it added when it fails. */
export type Bindings = Record<string, Instruction | undefined>;

/** A match under way. */
export interface Attempt {
  readonly bound: Bindings;
  /** Whether an instruction that the pattern names by its opcode may be taken for just that op. */
  admits(instr: Instruction): boolean;
  /** Asked of each whole match, until it takes one. */
  accepts(): boolean;
}

/** What is left to match. Each instruction has passed the screen of its pattern. */
interface Goal {
  readonly pattern: Operand;
  readonly instr: Instruction;
  readonly rest: Goal | undefined;
}

const passes = (pattern: Operand, instr: Instruction): boolean => typeof pattern === "string" || pattern.screen(instr);

/** Whether each operand passes the screen of its pattern. There are as many of both. */
export function passInOrder(patterns: readonly Operand[], instr: Instruction): boolean {
  const operands = operandsOf(instr);
  for (let i = 0; i < patterns.length; i++) if (!passes(patterns[i]!, operands[i]!)) return false;
  return true;
}

/** The same the other way round, if the op commutes. */
export function passSwapped(patterns: readonly Operand[], instr: Instruction): boolean {
  if (patterns.length !== 2 || !instr.op.commutes) return false;
  const operands = operandsOf(instr);
  return passes(patterns[0]!, operands[1]!) && passes(patterns[1]!, operands[0]!);
}

const solve = (goal: Goal | undefined, attempt: Attempt): boolean =>
  goal ? match(goal.pattern, goal.instr, attempt, goal.rest) : attempt.accepts();

/** Tries each way to match `instr`, which has passed the screen of `pattern`, and then `rest`. */
export function match(pattern: Operand, instr: Instruction, attempt: Attempt, rest?: Goal): boolean {
  if (typeof pattern === "string") return capture(pattern, instr, attempt, rest);
  if (pattern.opcodes && !attempt.admits(instr)) return false;
  const { names, operands: patterns } = pattern;
  for (let i = names.length - 1; i >= 0; i--) rest = { pattern: names[i]!, instr, rest };
  if (!patterns) return solve(rest, attempt);

  const operands = operandsOf(instr);
  if (!instr.op.commutes || passInOrder(patterns, instr)) {
    let goal = rest;
    for (let i = patterns.length - 1; i >= 0; i--) goal = { pattern: patterns[i]!, instr: operands[i]!, rest: goal };
    if (solve(goal, attempt)) return true;
  }
  if (!passSwapped(patterns, instr)) return false;
  return match(patterns[0]!, operands[1]!, attempt, { pattern: patterns[1]!, instr: operands[0]!, rest });
}

function capture(name: string, instr: Instruction, attempt: Attempt, rest: Goal | undefined): boolean {
  const { bound } = attempt;
  const known = bound[name];
  if (known) return known === instr && solve(rest, attempt);
  bound[name] = instr;
  if (solve(rest, attempt)) return true;
  bound[name] = undefined;
  return false;
}
