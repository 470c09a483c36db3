import { fail } from "../../ir/error.js";
import type { Literal } from "../../ir/literal.js";
import { printPath } from "../../ir/shape.js";
import { compareResults } from "../../tools/debug/compare.js";
import { print, printJSON } from "../io/output.js";
import { formatOutputErrors } from "./findings.js";

interface ReportOptions {
  readonly json?: boolean;
  readonly output?: string;
  readonly expect?: string;
  readonly atol?: number;
  readonly rtol?: number;
}

/** As in XLA's run_hlo_module. */
const EXPECT_TOLERANCE = { atol: 1e-3, rtol: 1e-3 };

/** Two versions that are only set side by side have none. */
function toleranceOf({ atol, rtol, expect }: ReportOptions): { atol: number; rtol: number } | undefined {
  if (atol !== undefined || rtol !== undefined) return { atol: atol ?? 0, rtol: rtol ?? 0 };
  return expect === undefined ? undefined : EXPECT_TOLERANCE;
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

  compare(got: Literal, want: Literal): void {
    const tolerance = toleranceOf(this.options);
    const outputs = compareResults(got, want, tolerance);
    this.add({ outputs }, formatOutputErrors(outputs, tolerance ? "out of tolerance" : "differ"));
    const failed = outputs.find(({ mismatches }) => mismatches > 0);
    if (!tolerance || !failed) return;
    const { atol, rtol } = tolerance;
    this.#mismatch = `result${printPath(failed.path)}${failed.firstMismatch} (--atol ${atol} --rtol ${rtol})`;
  }

  /** On stdout, a comparison or JSON takes the place of the result. */
  get leavesRoomForResult(): boolean {
    const { output, expect } = this.options;
    return output !== undefined || (expect === undefined && this.#facts === undefined);
  }

  /** Throws if an output was out of tolerance. */
  finish(): void {
    if (this.#facts) printJSON(this.#facts);
    if (this.#mismatch) fail(this.#mismatch);
  }
}
