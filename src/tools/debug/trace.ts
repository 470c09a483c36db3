import { evaluate, type EvaluateOptions, type Observer } from "../../interp/index.js";
import { fail, suggestion } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { printShape } from "../../ir/shape.js";
import { entriesOf, leavesIn, summarize, type Summary } from "./summary.js";

/** One array that an instruction gave, on one of its turns. */
export interface TraceRow extends Summary {
  readonly name: string;
  /** The tuple indices that lead to the array. */
  readonly path: readonly number[];
  readonly shape: string;
  /** Of the loops around it, outermost first, counted from 0. */
  readonly iterations: readonly number[];
}

/** Those whose name holds a match or whose opcode is one; failing that, those whose `op_name` holds one. */
function matching(module: Module, pattern: RegExp): Instruction[] {
  module.settleNames();
  const all = allInstructions(module);
  const written = pattern.source.replace(/^%/, "");
  // A full name such as add.1 does not also mean add.12.
  const named = /\.\d+$/.test(written) ? all.filter(({ name }) => name === written) : [];
  if (named.length > 0) return named;
  const occursIn = (text = ""): boolean => text.search(pattern) >= 0;
  const isOpcode = (opcode: string): boolean => opcode.replace(pattern, "") === "";
  const byName = all.filter(({ name, opcode }) => occursIn(name) || occursIn(`%${name}`) || isOpcode(opcode));
  if (byName.length > 0) return byName;
  const byOpName = all.filter((instr) => occursIn(instr.metadata?.opName));
  if (byOpName.length > 0) return byOpName;
  const words = new Set(all.flatMap(({ name, opcode }) => [name, opcode]));
  return fail(`no instruction matches "${written}"${suggestion(written, words)}`);
}

/** An observer that reports on the instructions that match. */
export function tracer(module: Module, pattern: RegExp, report: (row: TraceRow) => void): Observer {
  const watched = new Set(matching(module, pattern));
  return (instr, _, result, callers) => {
    if (!watched.has(instr)) return;
    const iterations = callers.flatMap(({ iteration }) => iteration ?? []);
    for (const { path, array } of leavesIn(result)) {
      report({ name: instr.name, path, shape: printShape(array.shape), iterations, ...summarize(entriesOf(array)) });
    }
  };
}

/** Runs a module, and summarises each value of the instructions whose name, opcode or `op_name` matches. */
export function traceModule(
  module: Module,
  args: readonly Literal[],
  pattern: RegExp,
  options: EvaluateOptions = {},
): TraceRow[] {
  const rows: TraceRow[] = [];
  evaluate(module, args, { ...options, observe: tracer(module, pattern, (row) => rows.push(row)) });
  return rows;
}
