// A processor looks only so far ahead, so long chains of arithmetic must be interleaved to run side by side.
import { type Instruction, type Line, type Register } from "./machine.js";

/** Puts the vector arithmetic between any two jumps, stores or changes of a variable in a better order. */
export function schedule(lines: readonly Line[]): Line[] {
  const ordered: Line[] = [];
  let run: Instruction[] = [];
  for (const line of lines) {
    if (line.kind === "label" || !isMovable(line)) {
      for (const each of asLateAsPossible(run)) ordered.push(each);
      ordered.push(line);
      run = [];
    } else if (line.form.scheme === "vex") run.push(line);
    else ordered.push(line);
  }
  return ordered.concat(run);
}

/** Scalar arithmetic goes before the vector arithmetic around it, so what takes a scalar out of a vector stays. */
function isMovable(line: Instruction): boolean {
  const { target } = line;
  if (!target || target.isVariable || target.number >= 0) return false;
  return target.bank === "vector" || line.form.scheme === "legacy";
}

/** Alike chains then advance in step, and no value waits in a register for long. */
function asLateAsPossible(run: readonly Instruction[]): Instruction[] {
  const earliestUse = new Map<Register, number>();
  const heights = new Map<Instruction, number>();
  for (const line of run.toReversed()) {
    const height = (earliestUse.get(line.target!) ?? 0) + 1;
    heights.set(line, height);
    for (const source of line.sources) earliestUse.set(source, Math.max(earliestUse.get(source) ?? 0, height));
  }
  return run.toSorted((a, b) => heights.get(b)! - heights.get(a)!);
}
