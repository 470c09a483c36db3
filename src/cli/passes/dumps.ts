import { join } from "node:path";
import type { Module } from "../../ir/module.js";
import { Dumper, framedDump } from "../../tools/xla/dumper.js";
import { printOptionsOf, type XlaOptions } from "../flags/xla.js";
import { makeFolder, writeOutput } from "../io/output.js";
import { note } from "../io/terminal.js";

/** Dumps the `number`-th module into the folder of `--xla_dump_to`; with no folder, to stderr. */
export function startDumping(module: Module, number: number, options: XlaOptions): Dumper {
  const folder = options.xla_dump_to ?? "-";
  return new Dumper(module, number, options, printOptionsOf(options), (name, text) => {
    if (folder === "-") return note(framedDump(name, text));
    makeFolder(folder);
    writeOutput(join(folder, name), text);
  });
}
