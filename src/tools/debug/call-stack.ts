// Where in a run, and where in the user's program, an instruction stands.
import type { Caller } from "../../interp/index.js";
import type { SourcePosition } from "../../ir/annotations/metadata.js";
import type { Span } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import { printInstruction } from "../../ir/print/instruction.js";

/** An instruction, as a report names it. */
export interface Site {
  readonly name: string;
  readonly opcode: string;
  readonly computation: string;
  /** The framework's name for the operation. */
  readonly opName: string | undefined;
  /** Where the operation was written. */
  readonly source: SourcePosition | undefined;
}

/** A site with the instruction as HLO text, and where the module has it. */
export interface PlacedSite extends Site {
  readonly text: string;
  readonly location: Pick<Span, "sourceName" | "line" | "column"> | undefined;
}

/** An instruction whose computation is running. */
export interface StackEntry extends Site {
  /** For a while loop, the iteration, counted from 0. */
  readonly iteration: number | undefined;
}

export const siteOf = (module: Module, instr: Instruction): Site => ({
  name: instr.name,
  opcode: instr.opcode,
  computation: instr.parent.name,
  opName: instr.metadata?.opName,
  source: instr.metadata?.source,
});

export function placedSiteOf(module: Module, instr: Instruction): PlacedSite {
  const span = module.locate(instr);
  return {
    ...siteOf(module, instr),
    text: printInstruction(instr, { largeConstants: false, metadata: false }),
    location: span && { sourceName: span.sourceName, line: span.line, column: span.column },
  };
}

/** Innermost first. */
export const stackOf = (module: Module, callers: readonly Caller[]): StackEntry[] =>
  callers.map(({ instr, iteration }) => ({ ...siteOf(module, instr), iteration })).reverse();
