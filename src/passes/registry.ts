import type { AnyPassFactory } from "../toolkit/index.js";
import { collectivePasses } from "./collectives/index.js";
import { controlPasses } from "./control/index.js";
import { expandPasses } from "./expand/index.js";
import { memoryPasses } from "./memory/index.js";
import { precisionPasses } from "./precision/index.js";
import { simplifyPasses } from "./simplify/index.js";
import { spmdPasses } from "./spmd/index.js";
import { structurePasses } from "./structure/index.js";

/** The built-in passes, under the headings that the help and the manual give them. */
export const passGroups: Readonly<Record<string, readonly AnyPassFactory[]>> = {
  Simplify: simplifyPasses,
  "Calls and loops": controlPasses,
  Precision: precisionPasses,
  Expand: expandPasses,
  Structure: structurePasses,
  Memory: memoryPasses,
  Sharding: spmdPasses,
  Collectives: collectivePasses,
};
export const builtInPasses: readonly AnyPassFactory[] = Object.values(passGroups).flat();
