// Takes the constants that a text elided as `{...}` from a snapshot's module.
import { elidedIn } from "../../interp/elided.js";
import { cloneModule } from "../../ir/copy.js";
import { awaitedOrFault, HloError } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { printShape } from "../../ir/shape.js";
import { diffModules } from "../diff/index.js";
import type { Dump, DumpSeries } from "../xla/dump-names.js";
import { readDump, type DumpReader } from "../xla/stages.js";

/** A snapshot's module, which is the same program as the first dump or the last. */
export interface Donor {
  readonly module: Module;
  readonly end: "first" | "last";
}

type Values = ReadonlyMap<string, Literal>;

const keyOf = ({ name, shape }: Instruction): string => `${name} ${printShape(shape)}`;

const valuesIn = (module: Module): Values =>
  new Map(
    allInstructions(module).flatMap((instr) =>
      instr.opcode === "constant" && instr.attrs.literal ? [[keyOf(instr), instr.attrs.literal] as const] : [],
    ),
  );

function fill(elided: readonly Instruction[], values: Values | undefined): void {
  for (const constant of elided) {
    const literal = values?.get(keyOf(constant));
    if (literal) constant.parent.rebuild(constant, { attrs: { literal } });
  }
}

/** Whether a snapshot's module is that of a dump but for what the dump elides, and not another program's. */
export function isSameProgram(snapshot: Module, dumped: Module): boolean {
  const filled = cloneModule(dumped);
  fill(elidedIn(filled), valuesIn(snapshot));
  return diffModules(snapshot, filled).every(({ subject }) => subject === "module");
}

/** Shardy goes through MLIR and back, which names everything afresh. */
const renames = ({ pass }: Dump): boolean => pass?.includes("shardy") ?? false;

/**
 * For each file, the values that are known. XLA gives no name out twice, so a constant is the donor's for as long as
 * every dump on the way from the donor has it, and nothing has built the module anew.
 */
async function trace(
  { module: donor, end }: Donor,
  series: DumpSeries,
  reader: DumpReader,
): Promise<Map<string, Values>> {
  const known = new Map<string, Values>();
  let values = valuesIn(donor);
  for (const dump of end === "first" ? series.dumps : series.dumps.toReversed()) {
    if (values.size === 0 || (end === "first" && renames(dump))) break;
    const module = await awaitedOrFault(readDump(dump.file, reader));
    if (module instanceof HloError || module.entry.name !== donor.entry.name) break;
    const present = new Set(elidedIn(module).map(keyOf));
    values = new Map([...values].filter(([key]) => present.has(key)));
    known.set(dump.file, values);
    if (end === "last" && renames(dump)) break;
  }
  return known;
}

/** Gives a function that puts into a dump's module those of its elided constants that are known. */
export function constantFiller(
  donor: Donor | undefined,
  series: DumpSeries,
  reader: DumpReader,
): (module: Module, file: string) => Promise<void> {
  let known: Map<string, Values> | undefined;
  return async (module, file) => {
    const elided = elidedIn(module);
    if (!donor || elided.length === 0) return;
    known ??= await trace(donor, series, reader);
    fill(elided, known.get(file));
  };
}
