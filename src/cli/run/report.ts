import { fail, HloError } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printPath } from "../../ir/shape.js";
import {
  defaultAtol,
  defaultRtol,
  nudged,
  NUDGES,
  precisionOf,
  withConstantsChanged,
  type Wobble,
} from "../../tools/check/tolerance.js";
import { compareEach, compareResults, type OutputError } from "../../tools/debug/compare.js";
import { print, printJSON } from "../io/output.js";
import { formatOutputErrors } from "./findings.js";
import { formatNumber } from "./results.js";

interface ReportOptions {
  readonly json?: boolean;
  readonly output?: string;
  readonly atol?: number;
  readonly rtol?: number;
}

/** Runs a version of the module, with `change` made to each argument. */
export type Rerun = (version: Module, change: (argument: Literal) => Literal) => Literal | Promise<Literal>;

const isWrong = ({ mismatches }: OutputError): boolean => mismatches > 0;

/** For each array of `result`, how it moves in each run on nudged arguments that comes to an end. */
async function wobblesOf(module: Module, result: Literal, rerun: Rerun, precision: number): Promise<Wobble[][]> {
  const runs: { readonly units: number; readonly arrays: readonly ArrayLiteral[] }[] = [];
  for (const nudge of NUDGES) {
    const change = (value: Literal): Literal => nudged(value, precision, nudge);
    try {
      const other = await rerun(withConstantsChanged(module, change), change);
      runs.push({ units: nudge.units, arrays: arraysOf(other) });
    } catch (error) {
      if (!(error instanceof HloError)) throw error;
    }
  }
  return arraysOf(result).map((plain, i) => runs.map(({ units, arrays }) => ({ plain, nudged: at(arrays, i), units })));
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
    const outputs = compareResults(got, want, { atol, rtol });
    if (this.#hasTolerance) this.#judge(outputs, rtol, () => atol);
    else this.add({ outputs }, formatOutputErrors(outputs, "differ"));
  }

  /** `--expect`: within `--atol` and `--rtol`, or else within the default tolerance. */
  async expect(got: Literal, want: Literal, module: Module, rerun: Rerun | undefined): Promise<void> {
    if (this.#hasTolerance) return this.compare(got, want);
    const precision = precisionOf(module, want);
    const rtol = defaultRtol(precision);
    const wantArrays = arraysOf(want);
    let atols: number[] = [];
    const compare = (): OutputError[] => compareEach(got, want, (i) => ({ rtol, atol: atols[i] ?? 0 }));
    // Each default is worked out only if the stricter one before it does not do.
    let outputs = compare();
    if (outputs.some(isWrong)) {
      atols = wantArrays.map((array) => defaultAtol(array, rtol));
      outputs = compare();
    }
    if (rerun && outputs.some(isWrong)) {
      const wobbles = await wobblesOf(module, got, rerun, precision);
      atols = wantArrays.map((array, i) => defaultAtol(array, rtol, wobbles[i]));
      outputs = compare();
    }
    this.#judge(outputs, rtol, (i) => at(atols, i));
  }

  get #hasTolerance(): boolean {
    return this.options.atol !== undefined || this.options.rtol !== undefined;
  }

  #judge(outputs: readonly OutputError[], rtol: number, atolOf: (output: number) => number): void {
    this.add({ outputs }, formatOutputErrors(outputs, "out of tolerance"));
    const wrong = outputs.find(isWrong);
    if (!wrong) return;
    const tolerance = `--atol ${formatNumber(atolOf(outputs.indexOf(wrong)), 3)} --rtol ${rtol}`;
    this.#mismatch = `result${printPath(wrong.path)}${wrong.firstMismatch} (${tolerance})`;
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
