import type { AnyPassFactory } from "../../rewrite/pass.js";

export const structurePasses: readonly AnyPassFactory[] = [];
