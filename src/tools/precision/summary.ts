// What a search has changed, in the user's terms.
import { Workload } from "../../analysis/workload.js";
import type { SourcePosition } from "../../ir/annotations/metadata.js";
import { componentType, isFloat, typeInfo } from "../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, groupBy, sum } from "../../ir/lists.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { arraysIn } from "../../ir/shape.js";
import { isCarrier } from "../../passes/precision/flow.js";
import { lineKey, type Unit } from "./units.js";

/** A source line with instructions that changed their type. */
export interface ChangedLine extends SourcePosition {
  /** How many did, of how many that could have. */
  readonly changed: number;
  readonly candidates: number;
  /** Those of the ones that did. */
  readonly opcodes: readonly string[];
}

export function changedLines(units: readonly Unit[], changed: readonly Unit[]): ChangedLine[] {
  const isChanged = new Set(changed);
  const places = units.flatMap((unit) => unit.lines.map((place) => ({ place, unit })));
  const lines = Array.from(groupBy(places, ({ place }) => lineKey(place)).values(), (members) => {
    const opcodes = members.flatMap(({ unit }) => (isChanged.has(unit) ? [unit.instr.opcode] : []));
    return {
      ...at(members, 0).place,
      changed: opcodes.length,
      candidates: members.length,
      opcodes: [...new Set(opcodes)],
    };
  });
  return lines.filter((line) => line.changed > 0).sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
}

/** The shares of the float arithmetic, and of the bytes that it reads and writes, whose operands are under `bits` wide. */
export function narrowShares(module: Module, bits: number): { readonly flops: number; readonly bytes: number } {
  const workload = new Workload(module);
  const widthsIn = (instr: Instruction): number[] =>
    operandsOf(instr)
      .flatMap(({ shape }) => arraysIn(shape).map(({ type }) => componentType(type)))
      .flatMap((type) => (isFloat(type) ? [typeInfo[type].bits] : []));
  const arithmetic = allInstructions(module).filter(
    (instr) => instr.opcode !== "convert" && !isCarrier(module, instr) && widthsIn(instr).length > 0,
  );
  const narrow = arithmetic.filter((instr) => widthsIn(instr).every((width) => width < bits));
  function shareOf(measure: "flops" | "bytes"): number {
    const total = (some: readonly Instruction[]): number => sum(some.map((instr) => workload.costOf(instr)[measure]));
    return total(narrow) / total(arithmetic) || 0;
  }
  return { flops: shareOf("flops"), bytes: shareOf("bytes") };
}
