import { fail } from "../../ir/error.js";
import { range, sameList } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { hasTolerance, judge, judgeWithin, type Judgement, type Rerun } from "../../tools/check/judge.js";
import { mindingChoices } from "../../tools/check/outputs.js";
import type { OutputError } from "../../tools/debug/compare.js";
import type { EngineFlags } from "../flags/engines.js";
import { print, printJSON } from "../io/output.js";
import { describeMismatch, formatOutputErrors } from "./findings.js";
import { namesFor, type ResultOptions } from "./results.js";

interface ReportOptions extends ResultOptions, Pick<EngineFlags, "engine"> {
  readonly atol?: number;
  readonly rtol?: number;
}

/**
 * All that a run has to say besides its result. A person gets each part as it comes; `--json` gives one object.
 * Where `devices` is given, the values are tuples of so many results.
 */
export class Report {
  #facts: object | undefined;
  #failure: string | undefined;
  #explanation: string | undefined;

  constructor(readonly options: ReportOptions) {}

  add(facts: object, text?: string): void {
    if (this.options.json) this.#facts = { ...this.#facts, ...facts };
    else if (text !== undefined) print(text);
  }

  /** Makes `finish` end in this error. */
  fail(message: string): void {
    this.#failure ??= message;
  }

  /** Within `--atol` and `--rtol`. With neither, two versions are only set side by side. */
  compare(got: Literal, want: Literal, devices?: number): void {
    const { atol = 0, rtol = 0 } = this.options;
    const judgement = judgeWithin(got, want, rtol, () => atol);
    const outputs = this.named(judgement.outputs, devices);
    if (hasTolerance(this.options)) this.addJudgement(judgement, devices);
    else this.add({ outputs }, formatOutputErrors(outputs, "differ"));
  }

  /** `--expect`: within `--atol` and `--rtol`, or else within the default tolerance. */
  async expect(got: Literal, want: Literal, module: Module, rerun: Rerun | undefined, devices?: number): Promise<void> {
    const judgement = await judge(got, want, { module, result: got, rerun }, this.options);
    this.addJudgement(mindingChoices(judgement, module, devices), devices);
    if (judgement.wrong && rerun) await this.#tryExcessPrecision(want, module, rerun);
  }

  async #tryExcessPrecision(want: Literal, module: Module, rerun: Rerun): Promise<void> {
    const { computesInBf16, excessThatExplains } = await import("../../tools/precision/excess.js");
    if (this.options.engine === "xla" || !computesInBf16(module)) return;
    const excess = await excessThatExplains(module, async (version) => {
      const result = await rerun(version, (argument) => argument);
      return !(await judge(result, want, { module, result, rerun: undefined }, this.options)).wrong;
    });
    this.add({ explainedBy: excess?.flags ?? null });
    this.#explanation = excess
      ? `excess precision explains it: the result matches with ${excess.flags}, which ${excess.description}`
      : "excess precision, as with --xla_allow_excess_precision, does not explain it";
  }

  addJudgement({ outputs: nameless, wrong }: Judgement, devices?: number): void {
    const outputs = this.named(nameless, devices);
    this.add({ outputs }, formatOutputErrors(outputs, "out of tolerance"));
    const output = outputs.find(({ path }) => wrong && sameList(path, wrong.output.path));
    this.#failure ??= wrong && describeMismatch({ ...wrong, output: { ...wrong.output, name: output?.name } });
  }

  named(outputs: readonly OutputError[], devices = 1): OutputError[] {
    const own = namesFor(outputs.length / devices, this.options);
    const names =
      own && devices > 1 ? range(devices).flatMap((device) => own.map((name) => `device ${device}'s ${name}`)) : own;
    return outputs.map((output, i) => ({ ...output, name: names?.[i] }));
  }

  /** On stdout, a comparison or JSON takes the place of the result. */
  leavesRoomForResult(expected: Literal | undefined): boolean {
    return this.options.output !== undefined || (expected === undefined && this.#facts === undefined);
  }

  /** Throws if the run has failed, as when an output was out of tolerance. */
  finish(): void {
    if (this.#facts) printJSON(this.#facts);
    if (this.#failure) fail(this.#failure, { notes: this.#explanation ? [{ message: this.#explanation }] : [] });
  }
}
