import { awaitedOrFault, HloError, restated, resultOrFault } from "../../src/ir/error.js";
import { describeFault } from "../../src/tools/diagnostic.js";
import { fileCheck } from "../../src/testing/lit/filecheck.js";
import { snapshotCases } from "../../src/testing/snapshot.js";
import { scratch } from "../cli/harness.js";

/** Why the kit's FileCheck fails on `input`, or nothing. */
export function fileCheckFault({ checks, input, flags = [] }) {
  const context = { path: "t", files: { read: () => checks }, prefixes: new Set() };
  const result = resultOrFault(() => fileCheck(["t", ...flags], context)(input));
  return result instanceof HloError ? result : result.failure;
}

export async function faultsIn(folder, options) {
  const faults = [];
  for (const each of snapshotCases(folder, options)) faults.push(await awaitedOrFault(each.run()));
  return faults.filter(Boolean);
}

/** What a suite of this one file reports, with its folder left out of the paths. */
export async function reportOf(text, options = {}, others = {}) {
  const { folder } = scratch({ "t.hlo": text, ...others });
  return (await faultsIn(folder, options))
    .map((fault) => describeFault(restated(fault, { sourceName: "t.hlo" })).replaceAll(`${folder}/`, ""))
    .join("\n");
}
