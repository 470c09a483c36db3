import type { Command } from "commander";

interface Subcommand {
  readonly name: string;
  readonly summary: string;
  /** `defineCommand` adds arguments, options and an action. The action throws to fail, or sets `process.exitCode`. */
  load(): Promise<{ defineCommand(command: Command): void }>;
}

/** In the order of the help. */
export const COMMANDS: readonly Subcommand[] = [
  { name: "run", summary: "Run a module, or debug its numbers.", load: () => import("./run.js") },
  { name: "reduce", summary: "Shrink a module for as long as a test fails on it.", load: () => import("./reduce.js") },
];
