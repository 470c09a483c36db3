// `--trace`, `--find-nan` and `--find-inf`, on one device or on many.
import type { DeviceOptions } from "../../devices/index.js";
import { evaluate, type Observer } from "../../interp/index.js";
import type { Literal, TupleLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { followQuickly } from "../../tools/debug/nan/hybrid-run.js";
import { isSuspect, type Kind } from "../../tools/debug/nan/kinds.js";
import { Found, Tracker } from "../../tools/debug/nan/tracker.js";
import type { Padding, Verdict } from "../../tools/debug/nan/verdict.js";
import { tracer, type TraceRow } from "../../tools/debug/trace.js";
import { isStdoutRead, print } from "../io/output.js";
import { note } from "../io/terminal.js";
import { compileForWasm, type EngineOptions } from "./execute.js";
import { formatTraceRow } from "./findings.js";
import {
  describeUntraced,
  formatNoFinding,
  formatVerdict,
  withResultName,
  type Untraced,
  type Wording,
} from "./nan-report.js";
import type { Report } from "./report.js";
import type { ResultOptions } from "./results.js";
import { runSettingsOf } from "./settings.js";
import type { WatchOptions } from "./watch-flags.js";

export type WatchSettings = WatchOptions &
  EngineOptions &
  ResultOptions & { readonly namesDevices?: boolean; readonly padding?: Padding | undefined };

export class Watch {
  readonly #trace: Observer | undefined;
  readonly #kinds: readonly Kind[];
  readonly #stopsAtFirst: boolean;
  readonly #tracker: Tracker | undefined;
  /** The device that is running, if the report is to name it. */
  #device: number | undefined;

  constructor(
    readonly module: Module,
    readonly report: Report,
    readonly options: WatchSettings,
  ) {
    const { trace, findNan, findInf, json } = options;
    const kinds = (this.#kinds = (["nan", "inf"] as const).filter((kind) => (kind === "nan" ? findNan : findInf)));
    const first = (this.#stopsAtFirst = Boolean(options["findNan=first"] || options["findInf=first"]));
    if (kinds.length > 0) this.#tracker = new Tracker(module, kinds, { ...runSettingsOf(options), first });
    if (!trace) return;
    const rows: (TraceRow & { readonly device: number | undefined })[] = [];
    report.add({ trace: rows });
    this.#trace = tracer(module, trace, (row) => {
      if (json) rows.push({ device: this.#device, ...row });
      else print(`${this.#device === undefined ? "" : `device ${this.#device}: `}${formatTraceRow(row)}`);
    });
  }

  /** What a run must be given to be watched. */
  get hooks(): Pick<DeviceOptions, "observe" | "follower" | "onExchange"> {
    return { observe: this.#observe, follower: this.#tracker, onExchange: this.#tracker?.onExchange };
  }

  readonly #observe: Observer = (instr, operands, result, callers, device) => {
    if (this.options.namesDevices) this.#device = device;
    if (isStdoutRead()) this.#trace?.(instr, operands, result, callers, device);
    this.#tracker?.observe(instr, operands, result, callers, device);
  };

  /** Runs the module on one device. Gives its result, unless there is a finding. */
  async run(args: readonly Literal[]): Promise<Literal | undefined> {
    const { module, options } = this;
    const settings = runSettingsOf(options);
    if (this.#stopsAtFirst || options.engine === "interp" || options.trace) {
      return this.#during(
        async () => evaluate(module, args, { ...settings, ...this.hooks }),
        (result) => [result],
      );
    }
    const outcome = await followQuickly(module, args, this.#kinds, { ...settings, compile: compileForWasm });
    const { result, verdict, isPartlyCompiled, isLost } = outcome;
    return this.#conclude(verdict, isPartlyCompiled, isLost ? "engine" : undefined) ? result : undefined;
  }

  /** Gives the results of `run`, which was started with the `hooks`, unless there is a finding. */
  onDevices(run: () => Promise<TupleLiteral | undefined>): Promise<TupleLiteral | undefined> {
    return this.#during(run, ({ elements }) => elements);
  }

  async #during<T>(
    run: () => Promise<T | undefined>,
    perDevice: (result: T) => readonly Literal[],
  ): Promise<T | undefined> {
    try {
      const result = await run();
      if (!result || !this.#tracker) return result;
      const results = perDevice(result);
      const verdict = this.#tracker.verdict(results, this.options.padding);
      // A checkpoint does not say which of its values came from arguments, nor which predicates tested a NaN.
      const isUntraced =
        this.options.resume !== undefined &&
        (verdict.inherited !== undefined || results.some((each) => isSuspect(each, this.#kinds)));
      return this.#conclude(verdict, false, isUntraced ? "checkpoint" : undefined) ? result : undefined;
    } catch (error) {
      if (!(error instanceof Found)) throw error;
      this.#conclude({ finding: error.finding, inherited: undefined, others: [], masked: [] }, false);
      return undefined;
    }
  }

  /** Reports a verdict. True if the run has passed. */
  #conclude(verdict: Verdict, isPartlyCompiled: boolean, untraced?: Untraced): boolean {
    const { module, options, report } = this;
    const { finding } = verdict;
    const wording: Wording = { ...options, module, kinds: this.#kinds, isPartlyCompiled };
    const counts = this.#stopsAtFirst ? {} : { others: verdict.others, masked: verdict.masked, isPartlyCompiled };
    if (finding) {
      const device = options.namesDevices ? finding.device : undefined;
      report.add(
        { device, finding: withResultName(finding, wording), ...counts },
        formatVerdict(finding, verdict, wording),
      );
      process.exitCode = 1;
    } else if (untraced) {
      report.add({ finding: null, untraced, ...counts });
      report.fail(describeUntraced(untraced, wording));
    } else {
      const inherited = verdict.inherited && withResultName(verdict.inherited, wording);
      report.add({ finding: null, inherited, ...counts });
      note(formatNoFinding(verdict, wording));
    }
    return !finding && !untraced;
  }
}
