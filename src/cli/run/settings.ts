// What the interpreter and the engine take, from the flags.
import type { CompileOptions } from "../../engine/index.js";
import { unknownCallsIn } from "../../interp/unknown-targets.js";
import { describeSource } from "../../ir/annotations/metadata.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printable } from "../../tools/diagnostic.js";
import { memoryLimit, type RunOptions } from "../flags/run.js";
import { note, warn } from "../io/terminal.js";
import { formatValue } from "./results.js";

/** The format string stays behind in Python, so its line stands for it. */
export function printCallback(values: readonly Literal[], instr: Instruction, device?: number): void {
  const place = describeSource(instr) ?? instr.metadata?.opName ?? `%${instr.name}`;
  const shown = values.map((value) => formatValue(value)).join(", ") || "(no values)";
  note(`${printable(place)}${device === undefined ? "" : ` on device ${device}`}: ${shown}`);
}

export const runSettingsOf = (options: RunOptions): Omit<CompileOptions, "infeed" | "outfeed" | "observe"> => ({
  seed: options.seed ?? 0,
  fillElided: options.fillElided ?? false,
  fillUnknown: options.fillUnknown ?? false,
  native: options.native,
  maxMemory: memoryLimit(options),
  timeout: options.timeout,
  onCallback: (values, instr) => printCallback(values, instr),
});

export function warnOfMadeUpValues(module: Module, { fillUnknown }: RunOptions): void {
  const targets = new Set(
    fillUnknown ? unknownCallsIn(module).map(({ attrs }) => `"${attrs.custom_call_target}"`) : [],
  );
  if (targets.size > 0) warn(`the results mean nothing, as random values stand in for ${[...targets].join(", ")}`);
}
