// Runs a module on the engine that the flags choose.
import { evaluate } from "../interp/index.js";
import type { Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { runSettingsOf, type RunOptions } from "./run-flags.js";

export interface EngineOptions extends RunOptions {
  readonly engine?: string;
  readonly threads?: number;
  readonly profile?: boolean;
}

export async function execute(module: Module, args: readonly Literal[], options: EngineOptions): Promise<Literal> {
  return evaluate(module, args, runSettingsOf(options));
}
