// Runs a module on the engine that the flags choose.
import { setFlagsFromString } from "node:v8";
import { compile, type KernelProfile } from "../../engine/index.js";
import { evaluate, type Observer } from "../../interp/index.js";
import { sum } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { RunOptions } from "../flags/run.js";
import { formatTable } from "../io/output.js";
import { note, showProgress, showStage } from "../io/terminal.js";
import { runSettingsOf } from "./settings.js";

export interface EngineOptions extends RunOptions {
  readonly engine?: string;
  readonly threads?: number;
  readonly profile?: boolean;
  /** A run that the user did not ask for reports nothing. */
  readonly isRerun?: boolean;
}

const MAX_NAMES_SHOWN = 8;

/** Slowest first. */
function formatProfile(kernels: readonly KernelProfile[]): string {
  const total = sum(kernels.map(({ seconds }) => seconds));
  const rows = kernels
    .toSorted((a, b) => b.seconds - a.seconds)
    .map(({ seconds, calls, kernel, fellBack, instructions }) => {
      const names = instructions.slice(0, MAX_NAMES_SHOWN).map((name) => `%${name}`);
      const hidden = instructions.length - names.length;
      return [
        (seconds * 1000).toFixed(3),
        `${((100 * seconds) / (total || 1)).toFixed(1)}%`,
        String(calls),
        fellBack ? `${kernel} (fell back to the interpreter)` : kernel,
        names.join(" ") + (hidden > 0 ? ` and ${hidden} more` : ""),
      ];
    });
  const header = ["ms", "share", "calls", "kernel", "instructions"];
  return formatTable([header, ...rows, [(total * 1000).toFixed(3), "", "", "total"]], "rrrll");
}

/** An observer that tells a terminal how far the interpreter has come. */
function progressObserver(): Observer | undefined {
  let count = 0;
  return process.stderr.isTTY ? ({ name }) => showProgress(`ran ${++count} instructions, up to %${name}`) : undefined;
}

export async function execute(module: Module, args: readonly Literal[], options: EngineOptions): Promise<Literal> {
  const { engine, threads, isRerun } = options;
  const profile = options.profile && !isRerun;
  const settings = { ...runSettingsOf(options), ...(isRerun && { onCallback: undefined }) };
  if (engine === "interp") {
    return evaluate(module, args, { ...settings, observe: progressObserver() });
  }
  // Later versions of Node have fused multiply-add on already, and may not know the flag.
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--experimental-wasm-relaxed-simd");
  showStage("compiling");
  const executable = await compile(module, { ...settings, threads, profile });
  try {
    showStage("running");
    const result = executable.run(args);
    if (profile) note(formatProfile(executable.profile()));
    return result;
  } finally {
    executable.dispose();
  }
}
