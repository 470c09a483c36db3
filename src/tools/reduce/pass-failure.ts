import { fail, HloError, type ErrorKind } from "../../ir/error.js";
import { verifyModule } from "../../ir/verify/index.js";
import { parseModule, type ParseOptions } from "../../parser/index.js";
import { runPasses } from "../../pipeline/run-passes.js";
import type { Pass } from "../../rewrite/pass.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { checkInstrument, type CheckOptions } from "../check/index.js";
import { Convention } from "../convention.js";

/** How a pipeline goes wrong on a module. */
export interface PassFailure {
  readonly kind: "crash" | "verify" | "check";
  readonly pass: string;
  readonly rule?: string | undefined;
  /** Tells a run that fails from a result that differs. */
  readonly cause?: ErrorKind | undefined;
  readonly message: string;
}

interface FailureOptions extends CheckOptions, ParseOptions {}

/** Ends the pipeline from inside an instrument. */
class Failed extends Error {
  constructor(readonly failure: PassFailure) {
    super(failure.message);
  }
}

const messageOf = (error: unknown): string => (error instanceof HloError ? error.message : String(error));

const guarding: Instrument = ({ name: pass }, module, run) => {
  const { version } = module;
  const convention = new Convention(module);
  let kind: PassFailure["kind"] = "crash";
  try {
    run();
    kind = "verify";
    const undeclared = convention.undeclaredChangeIn(module);
    if (undeclared) fail(`it ${undeclared}`);
    if (module.version !== version) verifyModule(module);
  } catch (error) {
    const message = `${pass} ${kind === "crash" ? "crashed" : "broke the module"}: ${messageOf(error)}`;
    throw new Failed({ kind, pass, message });
  }
};

/** The first failure of `passes` on the module in `text`. Results are compared only if `scope` is "check". */
export function findPassFailure(
  text: string,
  passes: readonly Pass[],
  scope: PassFailure["kind"],
  options: FailureOptions,
): PassFailure | undefined {
  const checking = checkInstrument(options, ({ status, pass, rule, cause, message }) => {
    if (status === "failed") throw new Failed({ kind: "check", pass, rule, cause, message });
  });
  const module = parseModule(text, options);
  try {
    runPasses(module, passes, { ...options, instruments: scope === "check" ? [checking, guarding] : [guarding] });
    return undefined;
  } catch (error) {
    return error instanceof Failed ? error.failure : { kind: "crash", pass: "the pipeline", message: messageOf(error) };
  }
}

export const isSameFailure = (a: PassFailure, b: PassFailure): boolean =>
  a.kind === b.kind && a.pass === b.pass && a.rule === b.rule && a.cause === b.cause;

/** Seconds. A cut can make a loop endless, and no candidate has reason to run much longer than the original. */
export const patienceAfter = (seconds: number): number => Math.max(0.5, 3 * seconds);

/** A test for `reduceModule`: the first text that it gets sets the failure, and later ones must fail in the same way. */
export function failingPasses(
  passes: readonly Pass[],
  options: FailureOptions,
  onFailure?: (failure: PassFailure) => void,
): (text: string) => boolean {
  let original: PassFailure | undefined;
  let { timeout } = options;
  return (text) => {
    const start = performance.now();
    // What the passes say of each candidate would only bury the progress.
    const warn = original ? undefined : options.warn;
    const failure = findPassFailure(text, passes, original?.kind ?? "check", { ...options, timeout, warn });
    if (!failure) return false;
    original ??= failure;
    timeout ??= patienceAfter((performance.now() - start) / 1000);
    const isSame = isSameFailure(failure, original);
    if (isSame) onFailure?.(failure);
    return isSame;
  };
}
