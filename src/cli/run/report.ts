import { fail } from "../../ir/error.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { hasTolerance, judge, judgeWithin, type Judgement, type Rerun } from "../../tools/check/judge.js";
import { print, printJSON } from "../io/output.js";
import { describeMismatch, formatOutputErrors } from "./findings.js";

interface ReportOptions {
  readonly json?: boolean;
  readonly output?: string;
  readonly atol?: number;
  readonly rtol?: number;
}

/** All that a run has to say besides its result. A person gets each part as it comes; `--json` gives one object. */
export class Report {
  #facts: object | undefined;
  #mismatch: string | undefined;

  constructor(readonly options: ReportOptions) {}

  add(facts: object, text?: string): void {
    if (this.options.json) this.#facts = { ...this.#facts, ...facts };
    else if (text !== undefined) print(text);
  }

  /** Within `--atol` and `--rtol`. With neither, two versions are only set side by side. */
  compare(got: Literal, want: Literal): void {
    const { atol = 0, rtol = 0 } = this.options;
    const judgement = judgeWithin(got, want, rtol, () => atol);
    const { outputs } = judgement;
    if (hasTolerance(this.options)) this.addJudgement(judgement);
    else this.add({ outputs }, formatOutputErrors(outputs, "differ"));
  }

  /** `--expect`: within `--atol` and `--rtol`, or else within the default tolerance. */
  async expect(got: Literal, want: Literal, module: Module, rerun: Rerun | undefined): Promise<void> {
    this.addJudgement(await judge(got, want, { module, result: got, rerun }, this.options));
  }

  addJudgement({ outputs, wrong }: Judgement): void {
    this.add({ outputs }, formatOutputErrors(outputs, "out of tolerance"));
    this.#mismatch ??= wrong && describeMismatch(wrong);
  }

  /** On stdout, a comparison or JSON takes the place of the result. */
  leavesRoomForResult(expected: Literal | undefined): boolean {
    return this.options.output !== undefined || (expected === undefined && this.#facts === undefined);
  }

  /** Throws if an output was out of tolerance. */
  finish(): void {
    if (this.#facts) printJSON(this.#facts);
    if (this.#mismatch) fail(this.#mismatch);
  }
}
