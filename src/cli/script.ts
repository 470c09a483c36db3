// The entry of the script whose compiled code `launch.ts` keeps.
import { Command } from "commander";
import { verifyModule } from "../ir/verify/index.js";
import { printModule } from "../ir/print/module.js";
import { parseModule } from "../parser/index.js";
import { defineCommand } from "./commands/opt.js";

export { main } from "./main.js";

/** The text of some examples, which the build fills in. */
declare const SAMPLES: readonly string[];

/** Goes through the code that most commands need, and touches no file or stream. */
export async function rehearse(): Promise<void> {
  defineCommand(new Command());
  const { applyPipeline, loadPipeline } = await import("./passes/pipeline.js");
  for (const text of SAMPLES) {
    const module = parseModule(text);
    verifyModule(module);
    applyPipeline(module, await loadPipeline({ O: true }), {});
    printModule(module);
  }
}
