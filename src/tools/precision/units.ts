// The instructions whose precision is in question, and the source lines that they belong to.
import type { SourcePosition } from "../../ir/annotations/metadata.js";
import type { Computation } from "../../ir/computation.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";

export const lineKey = ({ file, line }: SourcePosition): string => `${file}:${line}`;

const distinct = (places: readonly SourcePosition[]): SourcePosition[] => [
  ...new Map(places.map((place) => [lineKey(place), place])).values(),
];

/** An instruction's own line. One that has none, as in JAX's library functions, belongs to the lines that call it. */
function linesIn(module: Module): (instr: Instruction) => readonly SourcePosition[] {
  const callers = new Map<Computation, SourcePosition[]>();
  function linesOf({ metadata, parent }: Instruction): readonly SourcePosition[] {
    const own = metadata?.source;
    return own ? [own] : (callers.get(parent) ?? []);
  }
  for (const graph of module.computations.toReversed()) callers.set(graph, distinct(graph.callers().flatMap(linesOf)));
  return linesOf;
}

/** An instruction whose precision is in question. */
export interface Unit {
  /** Its switch. */
  readonly index: number;
  readonly instr: Instruction;
  readonly lines: readonly SourcePosition[];
  /** The same for all the units of a line; one without a line has its own. */
  readonly group: string;
}

export function unitsOf(module: Module, instructions: readonly Instruction[]): Unit[] {
  const linesOf = linesIn(module);
  return instructions.map((instr, index) => {
    const lines = linesOf(instr);
    return { index, instr, lines, group: lines.map(lineKey).join() || instr.name };
  });
}
