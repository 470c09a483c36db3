import { HloError, restated, resultOrFault } from "../../src/ir/error.js";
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

/** What a suite of this one file reports, with its folder left out of the paths. */
export function reportOf(text, options = {}, others = {}) {
  const { folder } = scratch({ "t.hlo": text, ...others });
  const faults = snapshotCases(folder, options).flatMap((each) => resultOrFault(() => each.run()) ?? []);
  return faults
    .map((fault) => describeFault(restated(fault, { sourceName: "t.hlo" })).replaceAll(`${folder}/`, ""))
    .join("\n");
}
