import type { AnyPassFactory } from "../../rewrite/pass.js";

export const collectivePasses: readonly AnyPassFactory[] = [];
