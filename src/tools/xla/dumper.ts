// The files of XLA's `--xla_dump_to`, under XLA's names.
import type { Module } from "../../ir/module.js";
import type { PrintOptions } from "../../ir/print/instruction.js";
import { printModule } from "../../ir/print/module.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { PIPELINE_END, PIPELINE_START } from "./dump-names.js";

/** The `--xla_*` flags that were given. */
export interface DebugOptions {
  readonly xla_dump_large_constants?: boolean | undefined;
  readonly xla_dump_hlo_as_long_text?: boolean | undefined;
  readonly xla_dump_disable_metadata?: boolean | undefined;
  readonly xla_dump_compact_gte?: boolean | undefined;
  readonly xla_dump_to?: string | undefined;
  readonly xla_dump_hlo_pass_re?: RegExp | undefined;
  readonly xla_disable_hlo_passes?: string | undefined;
  /** The others, which have no effect here, by name without the dashes. */
  readonly otherXlaFlags?: ReadonlyMap<string, string> | undefined;
}

const numbered = (count: number): string => String(count).padStart(4, "0");

/** How a dump is shown where there is no folder for it. */
export const framedDump = (name: string, text: string): string => `*** Begin ${name} ***\n${text}*** End ${name} ***`;

/** In protobuf's text form. The flags that we know are in the order of XLA's fields, where the backends' stand second. */
function printDebugOptions(options: DebugOptions): string {
  const quoted = (text: string | undefined): string | undefined => text && JSON.stringify(text);
  const guessed = (text: string): string | undefined =>
    /^(true|false|-?[\d.]+|[A-Z_\d]+)$/.test(text) ? text : quoted(text);
  const ignored = [...(options.otherXlaFlags ?? [])];
  const disabled = options.xla_disable_hlo_passes?.split(",") ?? [];
  const fields: (readonly [string, string | boolean | undefined])[] = [
    ["xla_dump_compact_gte", options.xla_dump_compact_gte],
    ...ignored.map(([name, value]) => [name, guessed(value)] as const),
    ...disabled.map((pass) => ["xla_disable_hlo_passes", quoted(pass)] as const),
    ["xla_dump_to", quoted(options.xla_dump_to)],
    ["xla_dump_hlo_pass_re", quoted(options.xla_dump_hlo_pass_re?.source)],
    ["xla_dump_hlo_as_long_text", options.xla_dump_hlo_as_long_text],
    ["xla_dump_disable_metadata", options.xla_dump_disable_metadata],
    ["xla_dump_large_constants", options.xla_dump_large_constants],
  ];
  return fields.map(([name, value]) => (value === undefined || value === "" ? "" : `${name}: ${value}\n`)).join("");
}

/** Writes the stages of one module. */
export class Dumper {
  #count = 0;
  /** A dump's name holds the next pass too, so it waits until that is known. */
  #waitingAfter: string | undefined = PIPELINE_START;

  constructor(
    readonly module: Module,
    readonly number: number,
    readonly options: DebugOptions,
    readonly printOptions: PrintOptions,
    readonly write: (name: string, text: string) => void,
  ) {
    this.#writeModule("before_optimization");
    if (options.xla_dump_to) write(this.#nameOf("debug_options"), printDebugOptions(options));
  }

  readonly instrument: Instrument = ({ name }, module, run) => {
    this.#flush(name);
    const { version } = module;
    run();
    // As in XLA, the pattern for all passes means all that change something.
    if (this.options.xla_dump_hlo_pass_re?.source !== ".*" || module.version !== version) this.#waitingAfter = name;
  };

  finish(): void {
    this.#flush(PIPELINE_END);
    this.#writeModule("after_optimization");
  }

  /** The module is dumped on both sides of a pass that matches. */
  #flush(next: string): void {
    const last = this.#waitingAfter;
    this.#waitingAfter = undefined;
    const pattern = this.options.xla_dump_hlo_pass_re;
    if (last === undefined || !(pattern?.test(last) || pattern?.test(next))) return;
    this.#writeModule(`${numbered(this.#count++)}.transforms_pipeline.after_${last}.before_${next}`);
  }

  #nameOf(stage: string): string {
    return `module_${numbered(this.number)}.${this.module.name.slice(0, 100)}.${stage}`.replace(/[^\w.-]/g, "_");
  }

  #writeModule(stage: string): void {
    this.write(this.#nameOf(`${stage}.txt`), printModule(this.module, this.printOptions));
  }
}
