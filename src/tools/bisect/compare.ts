// Whether a result is that of an earlier dump, is only rounded otherwise, or is wrong.
import type { Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { arraysOf, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printPath } from "../../ir/shape.js";
import { isWrong, judge, type GivenTolerance, type Rerun } from "../check/judge.js";
import { isLostInNoise } from "../check/outcomes.js";
import { defaultRtol, precisionOf } from "../check/tolerance.js";
import type { OutputError } from "../debug/compare.js";
import { makerOf, openChoicesIn } from "./outputs.js";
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

const describeChoice = (instr: Instruction): string =>
  `${instr.opcode === "custom-call" ? instr.attrs.custom_call_target : instr.opcode} %${instr.name}`;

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

  const gotArrays = arraysOf(after.results);
  const wantArrays = arraysOf(want);
  const rtol = defaultRtol(precisionOf(before.module, want));
  const choiceUnder = choiceFinder([before.module, after.module]);
  let doubt: Comparison | undefined;
  for (const [i, output] of outputs.entries()) {
    if (!isWrong(output)) continue;
    const choice = choiceUnder(output);
    const wobbles = output.maxAbsoluteError < Infinity ? judgement.wobbles?.[i] : undefined;
    const isNoisy = wobbles && isLostInNoise(at(gotArrays, i), at(wantArrays, i), rtol, wobbles);
    if (!choice && !isNoisy) return { status: "wrong", output };
    const excuse = choice
      ? `it depends on ${describeChoice(choice)}, which has more than one right result`
      : "no more than when the arguments move in their last bits";
    doubt ??= { status: "unchecked", output, reason: `${nameOfOutput(output)} differs, but ${excuse}` };
  }
  return doubt ?? { status: "same" };
}
