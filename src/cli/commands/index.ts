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
  {
    name: "precision",
    summary: "Find the cheapest mix of precisions that meets a limit on the error.",
    load: () => import("./precision.js"),
  },
  { name: "reduce", summary: "Shrink a module for as long as a test fails on it.", load: () => import("./reduce.js") },
  {
    name: "bisect",
    summary: "Find the pass that changed a result, in a folder of XLA's dumps.",
    load: () => import("./bisect.js"),
  },
  { name: "stats", summary: "Count instructions, FLOPs, memory and traffic.", load: () => import("./stats.js") },
  { name: "view", summary: "Draw a module, or write a page to explore it in.", load: () => import("./view.js") },
  {
    name: "diff",
    summary: "Compare two modules by structure, or each in a file with the one before.",
    load: () => import("./diff.js"),
  },
  {
    name: "extract",
    summary: "Make a module of one instruction's neighbourhood, or of one computation.",
    load: () => import("./extract.js"),
  },
  { name: "test", summary: "Run a folder of snapshot tests, or fuzz passes.", load: () => import("./test.js") },
];
