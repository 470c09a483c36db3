import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { Convention } from "../../tools/convention.js";
import { convertedArguments } from "../../tools/debug/compare.js";
import type { WholeArrays } from "../../tools/sharded/whole-arrays.js";
import { note } from "../io/terminal.js";
import type { RecordedOptions } from "./recorded.js";
import { recordedResult } from "./value-files.js";

/** A module after its passes. The user's arguments and expected results are for it as it was read. */
export interface Program {
  readonly module: Module;
  readonly asRead: Convention;
  /** If it was partitioned already, and said how its parameters are cut. */
  readonly wholeAsRead?: WholeArrays | undefined;
}

/** Runs versions of one program on the same arguments, for the result of each device. */
export type VersionRunner = (version: Program) => Promise<readonly Literal[]>;

/** What to call a version with, which may have been read with other float types than `args` have. */
export const argumentsOfVersion = ({ module, asRead }: Program, args: readonly Literal[]): readonly Literal[] =>
  asRead.argumentsFor(module, convertedArguments(asRead.stub, args));

/** The results of the second version, and those of the first that they are compared with. */
export async function runBoth(
  first: Program,
  second: Program,
  runVersion: VersionRunner,
): Promise<{ readonly got: readonly Literal[]; readonly want: readonly Literal[] }> {
  const results = await runVersion(first);
  const isCopy = second.asRead === first.asRead;
  const convention = new Convention(first.module);
  const want = isCopy ? results.map((result) => convention.resultFor(second.module, result)) : results;
  return { got: await runVersion(second), want };
}

/** The result in the module's snapshot, unless `--expect` gives another. */
export function storedResult(
  { asRead }: Program,
  { recorded, expect }: RecordedOptions & { readonly expect?: string },
): Literal | undefined {
  if (!recorded?.result || expect !== undefined) return undefined;
  note("The result is compared with the one in the snapshot.");
  return recordedResult(recorded.result, asRead.signature.result, "the result", "the snapshot");
}
