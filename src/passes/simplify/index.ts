import type { AnyPassFactory } from "../../rewrite/pass.js";
import { cse } from "./cse.js";
import { dce } from "./dce.js";
import { tupleSimplifier } from "./tuple-simplifier.js";

export const simplifyPasses: readonly AnyPassFactory[] = [cse, dce, tupleSimplifier];
