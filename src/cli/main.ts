import { readFileSync } from "node:fs";
import { Command } from "commander";
import { COMMANDS } from "./commands/index.js";
import { defineCommand as defineOpt } from "./commands/opt.js";
import { refuseEmptyValues } from "./flags/values.js";
import { translateXlaSpellings, warnOfIgnoredXlaFlags } from "./flags/xla.js";
import { reportFailure } from "./io/diagnostics.js";
import { blameUnverifiedInput } from "./io/modules.js";
import { onStdoutError } from "./io/output.js";
import { clearProgress } from "./io/terminal.js";

const packageVersion = (): string =>
  JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")).version;

/** Only the command that is asked for is loaded, which keeps start-up short. */
async function commandFor(argv: readonly string[]): Promise<[Command, readonly string[]]> {
  const [word, ...rest] = argv;
  const entry = COMMANDS.find(({ name }) => name === word);
  const command = new Command(entry ? `hlo-opt ${entry.name}` : "hlo-opt").exitOverride();
  command.hook("preAction", refuseEmptyValues).hook("preAction", warnOfIgnoredXlaFlags);
  if (!entry) {
    defineOpt(command.version(packageVersion(), "--version", "print the version"));
    return [command, argv];
  }
  (await entry.load()).defineCommand(command.description(entry.summary));
  return [command, rest];
}

async function runCommand(argv: readonly string[]): Promise<void> {
  const [command, words] = await commandFor(argv);
  try {
    await command.parseAsync(translateXlaSpellings(command, words), { from: "user" });
  } catch (error) {
    if (error instanceof TypeError || error instanceof RangeError) await blameUnverifiedInput();
    throw error;
  }
}

/** Runs the command line, and sets the process's exit code. */
export async function main(argv: readonly string[]): Promise<void> {
  process.stdout.on("error", onStdoutError);
  // With stderr closed there is nowhere to say so.
  process.stderr.on("error", () => {});
  try {
    await runCommand(argv);
    clearProgress();
  } catch (error) {
    reportFailure(error);
  }
}
