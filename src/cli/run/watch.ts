// `--trace`, `--find-nan` and `--find-inf`, on one device or on many.
import type { Observer } from "../../interp/index.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { Found, NonFiniteSearch } from "../../tools/debug/find-nan.js";
import { tracer, type TraceRow } from "../../tools/debug/trace.js";
import { isStdoutRead, print } from "../io/output.js";
import { note } from "../io/terminal.js";
import { formatFinding, formatTraceRow, KIND_WORDS } from "./findings.js";
import type { Report } from "./report.js";

export interface WatchOptions {
  readonly trace?: RegExp;
  readonly findNan?: boolean;
  readonly findInf?: boolean;
  readonly json?: boolean;
}

export const isWatched = ({ trace, findNan, findInf }: WatchOptions): boolean => Boolean(trace || findNan || findInf);

export class Watch {
  readonly #trace: Observer | undefined;
  readonly #search: NonFiniteSearch | undefined;
  /** The device that is running, if the report is to name it. */
  #device: number | undefined;

  constructor(
    module: Module,
    readonly report: Report,
    readonly options: WatchOptions & { readonly namesDevices?: boolean },
  ) {
    const { trace, findNan, findInf, json } = options;
    const kinds = (["nan", "inf"] as const).filter((kind) => (kind === "nan" ? findNan : findInf));
    if (kinds.length > 0) this.#search = new NonFiniteSearch(module, kinds);
    if (!trace) return;
    const rows: (TraceRow & { readonly device: number | undefined })[] = [];
    report.add({ trace: rows });
    this.#trace = tracer(module, trace, (row) => {
      if (json) rows.push({ device: this.#device, ...row });
      else print(this.#onDevice(formatTraceRow(row)));
    });
  }

  readonly observe: Observer = (instr, operands, result, callers, device) => {
    if (this.options.namesDevices) this.#device = device;
    if (isStdoutRead()) this.#trace?.(instr, operands, result, callers, device);
    this.#search?.observe(instr, operands, result, callers, device);
  };

  /** Gives the result of `run`, which calls `observe`, or nothing if a finding stopped it. */
  async during<T extends Literal>(run: () => T | Promise<T | undefined>): Promise<T | undefined> {
    try {
      const result = await run();
      if (result && this.#search) this.#reportNoFinding(this.#search, result);
      return result;
    } catch (error) {
      if (!(error instanceof Found)) throw error;
      const { finding } = error;
      this.report.add({ device: this.#device, finding }, this.#onDevice(formatFinding(finding, "makes")));
      process.exitCode = 1;
      return undefined;
    }
  }

  #reportNoFinding(search: NonFiniteSearch, result: Literal): void {
    const inherited = search.inheritedBy(result);
    this.report.add({ finding: null, inherited });
    note(`No instruction makes ${search.kinds.map((kind) => KIND_WORDS[kind]).join(" or ")}.`);
    if (inherited) note(`The result has one from an argument or a constant:\n${formatFinding(inherited, "lets in")}`);
  }

  #onDevice(text: string): string {
    return this.#device === undefined ? text : `device ${this.#device}: ${text}`;
  }
}
