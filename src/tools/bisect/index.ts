// Finds the pass of XLA's after which a module gives another result.
import type { Snapshot } from "../../formats/format.js";
import { awaitedOrFault, HloError } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { arraysOf, tupleLiteral } from "../../ir/literal.js";
import { DEFAULT_TIMEOUT } from "../check/trials.js";
import type { DumpSeries } from "../xla/dump-names.js";
import { readDump, stagesOf, type DumpReader, type StagePlace } from "../xla/stages.js";
import type { ChangedInstruction } from "./changes.js";
import type { Comparison } from "./compare.js";
import { constantFiller, isSameProgram, type Donor } from "./constants.js";
import { Scan, type ScanOptions, type Step } from "./scan.js";
import type { OwnEngine } from "./versions.js";

/** Where the files are, and how to run them. */
export interface BisectOptions extends DumpReader, ScanOptions {
  /** A snapshot of this module. It has the constants that the texts elide, and with `args` its result is compared. */
  readonly snapshot?: Pick<Snapshot, "module" | "result"> | undefined;
  readonly onStage?: ((stage: StagePlace) => void) | undefined;
}

/** What came of running the dumps of one module. */
export interface Bisection {
  /** As in `module_0004.jit_f`. */
  readonly module: string;
  /**
   * - `passed`: the results hold from the first dump to the last.
   * - `wrong-pass`: the last of `steps` has another result.
   * - `invalid-pass`: the dumps end with one that does not verify.
   * - `wrong-code`: the last dump has the right result, but XLA's executable gave another.
   * - `cut-short`: the dumps end before the compilation did.
   * - `unchecked`: none of those, but not all could be compared.
   */
  readonly verdict: "passed" | "wrong-pass" | "invalid-pass" | "wrong-code" | "cut-short" | "unchecked";
  /** One for each dump that differs from the one before, up to the first that is wrong. */
  readonly steps: readonly Step[];
  /** For a wrong or an invalid pass, the steps that may be to blame: more than one if dumps were skipped. */
  readonly blamed: readonly Step[];
  readonly changes: readonly ChangedInstruction[];
  /** How the snapshot's result compares with that of the last dump. */
  readonly code: Comparison | undefined;
  /** Whether an output held only NaNs and infinities. */
  readonly hasBlindOutput: boolean;
  readonly engine: OwnEngine | undefined;
}

async function donorOf({ dumps }: DumpSeries, options: BisectOptions): Promise<Donor | undefined> {
  const module = options.snapshot?.module;
  if (!module) return undefined;
  for (const end of ["last", "first"] as const) {
    const dumped = await awaitedOrFault(readDump(at(dumps, end === "first" ? 0 : dumps.length - 1).file, options));
    if (!(dumped instanceof HloError) && isSameProgram(module, dumped)) return { module, end };
  }
  return undefined;
}

export const hasRun = ({ status }: Step): boolean => status !== "skipped" && status !== "invalid";

async function compareCode(
  scan: Scan,
  donor: Donor | undefined,
  options: BisectOptions,
): Promise<Comparison | undefined> {
  const result = options.args && options.snapshot?.result;
  if (!result || arraysOf(result).length === 0) return undefined;
  if (donor?.end !== "last")
    return { status: "unchecked", reason: "the snapshot is of another module than the last dump" };
  return scan.compareWithRecorded(tupleLiteral([result]));
}

/** The steps since the last one that `isGood`. */
const stepsAfter = (steps: readonly Step[], isGood: (step: Step) => boolean): Step[] =>
  steps.slice(steps.findLastIndex(isGood) + 1);

function conclude(
  { dumps }: DumpSeries,
  steps: readonly Step[],
  code: Comparison | undefined,
  isBlind: boolean,
): Pick<Bisection, "verdict" | "blamed"> {
  const last = at(steps, steps.length - 1);
  if (last.status === "wrong") {
    return { verdict: "wrong-pass", blamed: stepsAfter(steps, (step) => step !== last && hasRun(step)) };
  }
  if (dumps.at(-1)?.kind !== "output") {
    const invalid = stepsAfter(steps, ({ status }) => status !== "invalid");
    const isBroken = invalid.length > 0 && invalid.length < steps.length;
    return isBroken ? { verdict: "invalid-pass", blamed: invalid.slice(0, 1) } : { verdict: "cut-short", blamed: [] };
  }
  if (code?.status === "wrong") return { verdict: "wrong-code", blamed: [] };
  const first = at(steps, 0);
  const isCovered = hasRun(first) && !first.followsGap && hasRun(last) && !isBlind;
  const isInDoubt = [...steps, code].some((step) => step?.status === "unchecked");
  return { verdict: isCovered && !isInDoubt ? "passed" : "unchecked", blamed: [] };
}

/** Runs the dumps of one module in order, on the same arguments, until one gives another result. */
export async function bisectDumps(series: DumpSeries, options: BisectOptions): Promise<Bisection> {
  const scan = new Scan({ ...options, timeout: options.timeout ?? DEFAULT_TIMEOUT });
  const donor = await donorOf(series, options);
  const fillConstants = constantFiller(donor, series, options);
  const steps: Step[] = [];
  let changes: ChangedInstruction[] = [];
  for await (const stage of stagesOf(series, options)) {
    options.onStage?.(stage);
    if (!(stage.module instanceof HloError)) await fillConstants(stage.module, stage.file);
    const step = await scan.step(stage);
    steps.push(step);
    if (step.status !== "wrong") continue;
    changes = scan.changesBehind(step);
    break;
  }
  const last = at(steps, steps.length - 1);
  const code = hasRun(last) && last.status !== "wrong" ? await compareCode(scan, donor, options) : undefined;
  const { engine, hasBlindOutput } = scan;
  const conclusion = conclude(series, steps, code, hasBlindOutput);
  return { module: series.title, ...conclusion, steps, changes, code, hasBlindOutput, engine };
}
