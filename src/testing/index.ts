// `hlo-opt/testing`: the pass author's kit for vitest. What is exported here stays supported for good.
import { test } from "vitest";
import { HloError } from "../ir/error.js";
import { describeFault } from "../tools/diagnostic.js";
import { faultOfCase, snapshotCases, type SnapshotCase, type SnapshotOptions } from "./snapshot.js";

export { expectMatch } from "./match.js";
export type { SnapshotOptions };
export { fuzzPasses, type FuzzFailure, type FuzzOptions, type FuzzReport } from "../tools/fuzz/index.js";
export { randomMatch } from "../tools/fuzz/matches.js";
export { mutatedModule, type MutationOptions } from "../tools/fuzz/mutations.js";
export { randomChain, randomModule, type RandomOptions } from "../tools/fuzz/random-module.js";

/** vitest shows only an error's message, so the place goes into it. */
async function runLocated(each: SnapshotCase): Promise<void> {
  const fault = await faultOfCase(each);
  if (fault) throw fault.span ? new HloError(describeFault(fault), { kind: fault.kind }) : fault;
}

/** Declares a test for each `.hlo` or `.mlir` test under `directory`. Set `UPDATE_SNAPSHOTS=1` to write the snapshots. */
export function snapshotTests(directory: string | URL, options: SnapshotOptions = {}): void {
  const update = options.update ?? process.env.UPDATE_SNAPSHOTS === "1";
  for (const each of snapshotCases(directory, { ...options, update })) test(each.name, () => runLocated(each));
}
