import type { Topology } from "../analysis/topology.js";
import { fail } from "../ir/error.js";
import type { Module } from "../ir/module.js";
import { tidyAfterPass } from "./driver.js";
import type { AnyPassFactory, Pass, PassContext } from "./pass.js";

/** Wraps each pass that edits the module itself. It calls `run` to let the pass go ahead, or skips it by not calling. */
export type Instrument = (pass: Pass, module: Module, run: () => void) => void;

export interface PipelineOptions {
  /** Which devices share a host, for the passes that lower collectives. */
  readonly topology?: Topology | undefined;
  /** Gets what a pass has to say that is no error, as when `optimize` runs out of rounds. */
  readonly warn?: ((message: string) => void) | undefined;
  /** @internal */
  readonly available?: readonly AnyPassFactory[];
  /** @internal The first is outermost. */
  readonly instruments?: readonly Instrument[];
}

const MAX_ROUNDS = 100;

/** Repeats `passes` until a round changes nothing. After `rounds` of them, a pass that still does goes to `giveUp`. */
export const repeating = (passes: readonly Pass[], rounds: number, giveUp?: (pass: Pass) => void): Pass => ({
  name: "fixpoint",
  isExact: passes.every((pass) => pass.isExact),
  keepsOrder: passes.every((pass) => pass.keepsOrder),
  keepsTrips: passes.every((pass) => pass.keepsTrips),
  isComposite: true,
  run(module, context) {
    // Counts the passes since the last change, so that the final round stops where it has come full circle.
    for (let step = 0, quiet = 0; quiet < passes.length; step++) {
      const pass = passes[step % passes.length]!;
      const { version } = module;
      context.run([pass]);
      quiet = module.version === version ? quiet + 1 : 0;
      if (quiet === 0 && step >= rounds * passes.length) return giveUp?.(pass);
    }
  },
});

/** A pass that repeats `passes` until a round changes nothing. */
export const fixpoint = (...passes: readonly Pass[]): Pass =>
  repeating(passes, MAX_ROUNDS, ({ name }) =>
    fail(`no fixed point after ${MAX_ROUNDS} rounds: ${name} still changes the module`),
  );

/** Runs `passes` in order, in place. True if anything changed. */
export function runPipeline(module: Module, passes: readonly Pass[], options: PipelineOptions = {}): boolean {
  const { topology, warn = () => {}, available = [], instruments = [] } = options;
  const runOne = (pass: Pass, depth = 0): void => {
    const instrument = pass.isComposite ? undefined : instruments[depth];
    if (instrument) instrument(pass, module, () => runOne(pass, depth + 1));
    else {
      const { version } = module;
      pass.run(module, context);
      if (!pass.isComposite && module.version !== version) tidyAfterPass(module, version);
    }
  };
  const context: PassContext = { topology, available, warn, run: (steps) => steps.forEach((pass) => runOne(pass)) };
  const { version } = module;
  context.run(passes);
  module.settleNames();
  return module.version !== version;
}
