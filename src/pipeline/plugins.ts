import type { CustomCallTarget } from "../ir/custom-call.js";
import type { AnyPassFactory } from "../rewrite/pass.js";

/** What `definePass` or `defineCustomCall` returns. */
export type Plugin = AnyPassFactory | CustomCallTarget;

export const passesIn = (plugins: readonly Plugin[] = []): AnyPassFactory[] =>
  plugins.filter((plugin) => typeof plugin === "function");

export const targetsIn = (plugins: readonly Plugin[] = []): CustomCallTarget[] =>
  plugins.filter((plugin) => typeof plugin !== "function");
