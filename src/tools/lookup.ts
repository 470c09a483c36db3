// Finds what a user names on the command line.
import { Computation } from "../ir/computation.js";
import { fail, suggestion } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { allInstructions, type Module } from "../ir/module.js";

/** The instruction or else the computation of that name, with or without its `%`. */
export function findByName(module: Module, written: string): Instruction | Computation {
  module.settleNames();
  const name = written.trim().replace(/^%/, "");
  const all = [...allInstructions(module), ...module.computations];
  const found = all.find((item) => item.name === name);
  if (found) return found;
  const names = all.map((item) => item.name);
  // Dumps number every name, and the number is what people leave off.
  const numbered = names.findLast((other) => other.startsWith(`${name}.`));
  // Of names that are equally near, the first wins, and two swapped letters leave the length alone.
  const candidates = [...names.filter((other) => other.length === name.length), ...names];
  const hint = numbered ? `; did you mean "${numbered}"?` : suggestion(name, candidates);
  return fail(`no instruction or computation is named "${name}"${hint}`);
}

/** As `findByName`, but a computation stands for its root. */
export function findInstruction(module: Module, written: string): Instruction {
  const found = findByName(module, written);
  return found instanceof Computation ? found.root : found;
}
