import { join } from "node:path";
import type { Module } from "../../ir/module.js";
import { printModule } from "../../ir/print/module.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { printOptionsOf, type XlaOptions } from "../flags/xla.js";
import { makeFolder, writeOutput } from "../io/output.js";
import { note } from "../io/terminal.js";

const numbered = (count: number): string => String(count).padStart(4, "0");

/** Writes the stages of one module under the names that XLA's `--xla_dump_to` gives them; with no folder, to stderr. */
export class Dumper {
  #count = 0;
  /** A dump's name holds the next pass too, so it waits until that is known. */
  #waitingAfter: string | undefined;

  constructor(
    readonly module: Module,
    readonly number: number,
    readonly options: XlaOptions,
  ) {
    this.#write("before_optimization");
  }

  readonly instrument: Instrument = ({ name }, module, run) => {
    this.#flush(name);
    const { version } = module;
    run();
    const pattern = this.options.xla_dump_hlo_pass_re;
    // As in XLA, the pattern for all passes means all that change something.
    if (pattern?.test(name) && (pattern.source !== ".*" || module.version !== version)) this.#waitingAfter = name;
  };

  finish(): void {
    this.#flush("pipeline-end");
    this.#write("after_optimization");
  }

  #flush(next: string): void {
    if (this.#waitingAfter === undefined) return;
    this.#write(`${numbered(this.#count++)}.transforms_pipeline.after_${this.#waitingAfter}.before_${next}`);
    this.#waitingAfter = undefined;
  }

  #write(stage: string): void {
    const folder = this.options.xla_dump_to ?? "-";
    const name = `module_${numbered(this.number)}.${this.module.name.slice(0, 100)}.${stage}.txt`;
    const text = printModule(this.module, printOptionsOf(this.options));
    if (folder === "-") return note(`*** Begin ${name} ***\n${text}*** End ${name} ***`);
    makeFolder(folder);
    writeOutput(join(folder, name.replace(/[^\w.-]/g, "_")), text);
  }
}
