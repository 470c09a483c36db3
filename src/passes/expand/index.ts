import type { AnyPassFactory } from "../../rewrite/pass.js";

export const expandPasses: readonly AnyPassFactory[] = [];
