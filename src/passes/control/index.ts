import type { AnyPassFactory } from "../../rewrite/pass.js";

export const controlPasses: readonly AnyPassFactory[] = [];
