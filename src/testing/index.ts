// `hlo-opt/testing`: the pass author's kit for vitest. What is exported here stays supported for good.
import { test } from "vitest";
import { snapshotCases, type SnapshotOptions } from "./snapshot.js";

export { expectMatch } from "./match.js";
export type { SnapshotOptions };

/** Declares a test for each `.hlo` file under `directory`. Set `UPDATE_SNAPSHOTS=1` to write the snapshots. */
export function snapshotTests(directory: string | URL, options: SnapshotOptions = {}): void {
  const update = options.update ?? process.env.UPDATE_SNAPSHOTS === "1";
  for (const each of snapshotCases(directory, { ...options, update })) test(each.name, () => each.run());
}
