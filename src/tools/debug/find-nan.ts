import { evaluate, type EvaluateOptions, type Observer } from "../../interp/index.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { Finding } from "./nan/finding.js";
import { Found, Tracker } from "./nan/tracker.js";
import type { MadeCount } from "./nan/verdict.js";

/** What to look for, and how to run. */
export interface FindOptions extends EvaluateOptions {
  /** The default is NaN alone. */
  readonly kinds?: readonly ("nan" | "inf")[] | undefined;
  /** Stops at the first that an instruction makes, whether or not it would reach a result. */
  readonly first?: boolean | undefined;
}

/** Either a finding, or the result of a run that had none. */
export type FindResult = {
  /** The other instructions whose NaNs, or infinities, reach a result. Empty under `first`. */
  readonly others: readonly MadeCount[];
  /** The instructions that made some, of which none reaches a result. Empty under `first`. */
  readonly masked: readonly MadeCount[];
} & (
  | { readonly finding: Finding }
  | {
      readonly finding: undefined;
      readonly result: Literal;
      /** If the result holds one all the same: where an argument's or a constant's came in. */
      readonly inherited: Finding | undefined;
    }
);

/** Runs a module, and finds the earliest made of the NaNs, or infinities, that reach its result or an outfeed. */
export function findNonFinite(module: Module, args: readonly Literal[], options: FindOptions = {}): FindResult {
  const tracker = new Tracker(module, options.kinds ?? ["nan"], options);
  const observe: Observer = (...turn) => {
    options.observe?.(...turn);
    tracker.observe(...turn);
  };
  try {
    const result = evaluate(module, args, { ...options, observe, follower: tracker });
    const { finding, inherited, ...counts } = tracker.verdict([result]);
    return finding ? { finding, ...counts } : { finding, result, inherited, ...counts };
  } catch (error) {
    if (error instanceof Found) return { finding: error.finding, others: [], masked: [] };
    throw error;
  }
}
