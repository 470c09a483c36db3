import { Option, type Command } from "commander";
import { writeModule } from "../../formats/write.js";
import { typeInfo, type ElementType } from "../../ir/element-type.js";
import { HloError, plural } from "../../ir/error.js";
import { FLOAT_TYPES } from "../../passes/precision/retyping.js";
import { printable } from "../../tools/diagnostic.js";
import { searchPrecision, type OutputPrecision, type PrecisionResult } from "../../tools/precision/search.js";
import { descending } from "../../tools/precision/suspects.js";
import { formatShare } from "../../ir/units.js";
import { needsDevices } from "../flags/devices.js";
import { addInputOptions, MODULE_HELP, toOption } from "../flags/formats.js";
import { outputsOption, type OutputFlags } from "../flags/precision.js";
import { addArgumentOptions, nativeOption, threadsOption } from "../flags/run.js";
import { positiveNumber } from "../flags/values.js";
import { UsageError } from "../io/diagnostics.js";
import { chosenInput, ensureNothingLost, type ModuleOptions } from "../io/modules.js";
import {
  ensureCanWrite,
  formatTable,
  outputFormat,
  print,
  printJSON,
  writeOutput,
  type OutputOptions,
} from "../io/output.js";
import { clearProgress, note } from "../io/terminal.js";
import { argumentsFor, hasGivenArguments } from "../run/arguments.js";
import type { EngineOptions } from "../run/execute.js";
import { formatLine, Progress } from "../run/precision.js";
import { recordedRun } from "../run/recorded.js";
import { formatNumber } from "../run/results.js";

interface Options extends ModuleOptions, OutputOptions, EngineOptions, OutputFlags {
  readonly maxError: number;
  readonly lower?: ElementType;
  readonly json?: boolean;
}

const MOST_OUTPUTS_SHOWN = 10;
const NO_LINES = "They have no source lines, which JAX writes with as_text(debug_info=True).";

function formatOutputs(outputs: readonly OutputPrecision[]): string {
  const worst = descending(outputs, ({ before, after }) => Math.max(before, after)).slice(0, MOST_OUTPUTS_SHOWN);
  const shown = outputs.filter((output) => worst.includes(output));
  const others = outputs.filter((output) => !worst.includes(output));
  const figuresOf = (some: readonly OutputPrecision[]): string[] =>
    (["before", "after", "confirmed"] as const).map((column) =>
      some.some((output) => output[column] === undefined)
        ? "-"
        : formatNumber(
            some.reduce((most, output) => Math.max(most, output[column] ?? 0), 0),
            3,
          ),
    );
  const rows = shown.map((output) => [printable(output.name), output.shape, ...figuresOf([output])]);
  if (others.length > 0) rows.push([`${others.length} more, at most`, "", ...figuresOf(others)]);
  return formatTable([["output", "shape", "error before", "after", "on other arguments"], ...rows], "llrrr");
}

function formatChanges({ type, changed, candidates, lines, pipeline }: PrecisionResult, { lower }: Options): string[] {
  if (changed.length === 0)
    return [lower ? `Nothing can be ${type} within that error.` : "The module meets that error as it is."];
  const rows = lines.map((line) => [
    formatLine(line),
    `${line.changed} of ${line.candidates}`,
    line.opcodes.join(", "),
  ]);
  return [
    `${changed.length} of ${plural(candidates, "instruction")} now compute in ${type}.`,
    rows.length > 0 ? formatTable([["line", "instructions", ""], ...rows], "lrl") : NO_LINES,
    `To repeat it: --passes '${pipeline}'`,
  ];
}

function formatResult(result: PrecisionResult, runs: number, options: Options): string {
  const percent = (share: number): string => formatShare(share, 1) || "0%";
  const { flops, bytes } = result.narrow;
  const shares = `${percent(flops)} of the FLOPs and ${percent(bytes)} of their bytes are narrow. The search took ${plural(runs, "run")}.`;
  return [formatOutputs(result.outputs), ...formatChanges(result, options), shares].join("\n\n");
}

/** The usual remedy for a module that is too large is another engine, which a search does not have. */
function withoutOtherEngines(error: unknown): never {
  if (!(error instanceof HloError) || error.kind !== "address-space") throw error;
  const message = `${error.message}; a search also runs it in f64, so take a smaller batch or fewer layers`;
  throw new HloError(message, { span: error.span });
}

async function search(file: string, flags: Options): Promise<void> {
  const { output, maxError, lower, json } = flags;
  if (json && output === "-") throw new UsageError("--json takes stdout, so the module needs a file");
  const format = outputFormat(flags);
  ensureCanWrite(output);
  const input = await chosenInput(file, flags);
  const snapshot = await input.read(flags);
  ensureNothingLost(file, input, snapshot, flags);
  const options = { ...flags, recorded: recordedRun(snapshot, flags), resultNames: snapshot.resultNames };
  if (needsDevices(snapshot.module, options)) throw new UsageError("precision needs a module that runs on one device");
  // This also tells the user of seeded arguments, which the search draws for itself.
  const first = await argumentsFor(snapshot.module, options);
  const args = hasGivenArguments(options) ? first : undefined;
  const progress = new Progress();
  const settings = { ...progress.settingsOf(options), maxError, lower, args };
  const result = await searchPrecision(snapshot.module, settings).catch(withoutOtherEngines);
  clearProgress();
  const { module, ...facts } = result;
  if (output !== undefined) writeOutput(output, await writeModule(module, { format }));
  if (json) printJSON({ ...facts, runs: progress.runs });
  else (output === "-" ? note : print)(formatResult(result, progress.runs, flags));
}

export function defineCommand(command: Command): void {
  const narrowTypes = FLOAT_TYPES.filter((type) => typeInfo[type].bits < 64);
  command
    .argument("<file>", MODULE_HELP)
    .requiredOption(
      "--max-error <number>",
      "the most that an output may differ from f64's, relative and in norm",
      positiveNumber,
    )
    .addOption(
      new Option("--lower <type>", "narrow a wide module to this type (default: raise a narrow one to f32)").choices(
        narrowTypes,
      ),
    )
    .addOption(outputsOption())
    .option("-o, --output <file>", "where to write the module (default: only report)")
    .addOption(toOption())
    .option("--json", "print the report as JSON");
  addArgumentOptions(command, "Running:").addOption(threadsOption()).addOption(nativeOption());
  addInputOptions(command).action(search);
}
