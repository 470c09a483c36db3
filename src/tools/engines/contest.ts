// Two engines on one module.
import { tupleLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { judge, type GivenTolerance, type Judgement, type Rerun } from "../check/judge.js";
import { mindingChoices } from "../check/outputs.js";

/** A list for each device. */
export type DeviceArguments = readonly (readonly Literal[])[];

/** A module that is ready to run. */
export interface Runnable {
  /** The result of each device. */
  run(args: DeviceArguments): Promise<readonly Literal[]>;
  dispose(): void | Promise<void>;
}

export type Engine = (module: Module) => Promise<Runnable>;

export interface Contest extends GivenTolerance {
  readonly engine: Engine;
  /** What `engine` is held to. */
  readonly reference: Engine;
}

/** What both gave. Several devices' results are judged as a tuple of them. */
export interface Outcome extends Judgement {
  readonly got: readonly Literal[];
  readonly want: readonly Literal[];
}

const asOneValue = (results: readonly Literal[]): Literal =>
  results.length === 1 && results[0] ? results[0] : tupleLiteral(results);

export async function withRunnable<R extends Runnable, T>(
  engine: (module: Module) => Promise<R>,
  module: Module,
  use: (runnable: R) => Promise<T>,
): Promise<T> {
  const runnable = await engine(module);
  try {
    return await use(runnable);
  } finally {
    await runnable.dispose();
  }
}

export const runOn = (engine: Engine, module: Module, args: DeviceArguments): Promise<readonly Literal[]> =>
  withRunnable(engine, module, (runnable) => runnable.run(args));

/** `join` makes one value of the devices' results. */
export function rerunOn(engine: Engine, args: DeviceArguments, join = asOneValue): Rerun {
  return async (version, change) => {
    const changed = args.map((own) => own.map(change));
    return join(await runOn(engine, version, changed));
  };
}

/** Judges what an engine gave by what the reference gave. */
export async function outcomeOf(
  contest: Contest,
  module: Module,
  args: DeviceArguments,
  results: Pick<Outcome, "got" | "want">,
): Promise<Outcome> {
  const result = asOneValue(results.want);
  const sample = { module, result, rerun: rerunOn(contest.reference, args) };
  const judgement = await judge(asOneValue(results.got), result, sample, contest);
  return { ...results, ...mindingChoices(judgement, module, args.length > 1 ? args.length : undefined) };
}

export async function runBothEngines(contest: Contest, module: Module, args: DeviceArguments): Promise<Outcome> {
  const got = await runOn(contest.engine, module, args);
  return outcomeOf(contest, module, args, { got, want: await runOn(contest.reference, module, args) });
}
