// The edges of a `shard_map`. Inside, an array is one device's part along the manual axes, and may be split along others.
import {
  at,
  hasTargetTrait,
  leavesOf,
  operandShapes,
  operandsOf,
  printShape,
  tupleShape,
  type Axes,
  type Instruction,
  type Module,
  type Split,
} from "../../toolkit/index.js";
import { takeWhile, unsplit } from "./splits.js";
import type { Annotations, Statement, Statements } from "./statements.js";

export interface Edge {
  readonly enters: boolean;
  /** The axes that become manual here, or cease to be. */
  readonly manual: Axes;
  /** For each array, what is said of it outside, and the manual axes that cut each of its dimensions. */
  readonly outside: Statements;
  readonly cuts: readonly Split[];
}

export const isEdge = (module: Module, instr: Instruction): boolean =>
  hasTargetTrait(module, instr, "enters-manual-region") || hasTargetTrait(module, instr, "leaves-manual-region");

/** `statementsOf` reads the instructions around one of GSPMD's edges, which says little itself. */
export function edgeAt(
  annotations: Annotations,
  instr: Instruction,
  statementsOf: (instr: Instruction) => Statements,
): Edge {
  const { module, system } = annotations;
  const enters = hasTargetTrait(module, instr, "enters-manual-region");
  const taken = tupleShape(operandShapes(instr));
  const wholes = leavesOf(enters ? taken : instr.shape);
  const parts = leavesOf(enters ? instr.shape : taken);
  const around = (): Statements => operandsOf(instr).flatMap(statementsOf);
  const shardy = annotations.edgeOf(instr, enters ? taken : instr.shape);
  const outside = shardy?.statements ?? (enters ? around() : statementsOf(instr));
  const manualIn = ([first]: readonly (Statement | undefined)[]): Axes | undefined => first?.manual;
  const inner = shardy ? [] : (manualIn(enters ? statementsOf(instr) : around()) ?? system.all);
  const manual = shardy?.manual ?? inner.filter((axis) => !manualIn(outside)?.includes(axis));
  const cuts = wholes.map((whole, i) => {
    const statement = outside[i];
    const cut = statement?.split.map((axes) => takeWhile(axes, (axis) => manual.includes(axis))) ?? unsplit(whole);
    const part = parts[i];
    const isFitting = part?.dims.every((size, d) => size * system.sizeOf(cut[d] ?? []) === whole.dims[d]) ?? false;
    if (!isFitting || (statement && statement.system !== system))
      throw module.errorAt(
        instr,
        `its sharding does not cut ${printShape(whole)} into ${part ? printShape(part) : "anything"}`,
      );
    return cut;
  });
  return { enters, manual, outside, cuts };
}

/** The split outside an edge, from that inside. */
export const withCut = (cut: Split, inside: Split): Split => cut.map((axes, d) => [...axes, ...at(inside, d)]);
