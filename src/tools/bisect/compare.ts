// Whether a result is that of an earlier dump, is only rounded otherwise, or is wrong.
import type { Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { arraysOf, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printPath } from "../../ir/shape.js";
import { isWrong, judge, type GivenTolerance, type Judgement, type Rerun } from "../check/judge.js";
import { isLostInNoise } from "../check/outcomes.js";
import { dependsOnChoice, makerOf, openChoicesIn } from "../check/outputs.js";
import { defaultRtol, precisionOf } from "../check/tolerance.js";
import type { OutputError } from "../debug/compare.js";
import { differsSteadily } from "./noise.js";
import { resultsFor, type Runner, type Version } from "./versions.js";

/** A version, and what it gave. */
export interface Run extends Version {
  readonly results: Literal;
}

/** How far an output is from what it was. */
export interface OutputChange extends OutputError {
  /** Nothing if only one runs the module. */
  readonly device: number | undefined;
}

/** `output` is the first that is wrong or in doubt, or else the one that moved most. */
export type Comparison =
  | { readonly status: "same" }
  | { readonly status: "rounded" | "wrong"; readonly output: OutputChange }
  | { readonly status: "unchecked"; readonly reason: string; readonly output?: OutputChange };

export const nameOfOutput = ({ device, path }: Pick<OutputChange, "device" | "path">): string =>
  `${device === undefined ? "" : `device ${device}'s `}result${printPath(path)}`;

const rerunOf =
  (before: Version, after: Version, runner: Runner): Rerun =>
  async (module, change) => {
    const args = before.args.map((own) => own.map(change));
    return resultsFor(after, before, await runner.run({ ...before, module, args }));
  };

/** Says of an output what it depends on, in either module, that a backend may choose. */
function choiceFinder(modules: readonly Module[]): (output: OutputChange) => Instruction | undefined {
  const choices = modules.map(openChoicesIn);
  return ({ path }) => modules.flatMap((module, i) => at(choices, i).get(makerOf(module, path)) ?? [])[0];
}

/** Says of the output with a given number whether rounding could account for its difference. */
function noiseTester(
  before: Run,
  after: Run,
  runner: Runner,
  { outputs, wobbles }: Judgement,
): (index: number) => Promise<boolean> {
  const wanted = resultsFor(after, before, before.results);
  const gotArrays = arraysOf(after.results);
  const wantArrays = arraysOf(wanted);
  const rtol = defaultRtol(precisionOf(before.module, wanted));
  const sample = { module: after.module, result: after.results, rerun: rerunOf(after, after, runner) };
  let reversed: Judgement | undefined;
  return async (index) => {
    if (!wobbles || !(at(outputs, index).maxAbsoluteError < Infinity)) return false;
    const want = { array: at(wantArrays, index), wobbles: at(wobbles, index) };
    const array = at(gotArrays, index);
    if (!isLostInNoise(array, want.array, rtol, want.wobbles)) return false;
    reversed ??= await judge(wanted, after.results, sample, {});
    return !differsSteadily({ array, wobbles: reversed.wobbles?.[index] ?? [] }, want, rtol);
  };
}

export async function compareRuns(before: Run, after: Run, runner: Runner, given: GivenTolerance): Promise<Comparison> {
  const want = resultsFor(after, before, before.results);
  const sample = { module: before.module, result: want, rerun: rerunOf(before, after, runner) };
  const judgement = await judge(after.results, want, sample, given);
  const outputs = judgement.outputs.map(({ path, ...error }): OutputChange => ({
    ...error,
    path: path.slice(1),
    device: after.args.length > 1 ? path[0] : undefined,
  }));
  if (!judgement.wrong) {
    const [output] = outputs.toSorted((a, b) => b.maxAbsoluteError - a.maxAbsoluteError);
    return output?.maxAbsoluteError ? { status: "rounded", output } : { status: "same" };
  }

  const isNoise = noiseTester(before, after, runner, judgement);
  const choiceUnder = choiceFinder([before.module, after.module]);
  let doubt: Comparison | undefined;
  for (const [i, output] of outputs.entries()) {
    if (!isWrong(output)) continue;
    const choice = choiceUnder(output);
    if (!choice && !(await isNoise(i))) return { status: "wrong", output };
    const excuse = choice ? dependsOnChoice(choice) : "no more than when the arguments move in their last bits";
    doubt ??= { status: "unchecked", output, reason: `${nameOfOutput(output)} differs, but ${excuse}` };
  }
  return doubt ?? { status: "same" };
}
