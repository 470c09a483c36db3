import type { AnyPassFactory } from "../../rewrite/pass.js";

export const simplifyPasses: readonly AnyPassFactory[] = [];
