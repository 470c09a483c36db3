// `run --precision-report`, and what `precision` shares with it.
import type { SourcePosition } from "../../ir/annotations/metadata.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printable } from "../../tools/diagnostic.js";
import type { OutputChoice } from "../../tools/precision/error.js";
import {
  precisionReport,
  precisionReportOnEngine,
  type Blame,
  type PrecisionReport,
} from "../../tools/precision/report.js";
import type { MeasureOptions } from "../../tools/precision/runs.js";
import { allowFusedMultiplyAdd } from "../io/jit.js";
import { formatTable } from "../io/output.js";
import { clearProgress, showProgress, warn } from "../io/terminal.js";
import type { EngineOptions } from "./execute.js";
import { formatOrigin, formatOutputErrors } from "./findings.js";
import type { Report } from "./report.js";
import { formatNumber } from "./results.js";
import { runSettingsOf } from "./settings.js";

/** Counts the runs, and shows that on a terminal. */
export class Progress {
  runs = 0;

  settingsOf(options: EngineOptions & OutputChoice): MeasureOptions & OutputChoice {
    const { threads, outputs, resultNames } = options;
    allowFusedMultiplyAdd();
    const onRun = (): void => showProgress(`measuring errors: run ${++this.runs}`);
    return { ...runSettingsOf(options), threads, outputs, resultNames, onRun, warn };
  }
}

export const formatLine = (source: SourcePosition): string => formatOrigin({ source, opName: undefined });

const formatBlame = ({ removed, alone }: Blame): string[] => [`${Math.round(100 * removed)}%`, formatNumber(alone, 3)];

function formatReport({ outputs, error, lines, instructions, unlisted }: PrecisionReport): string {
  const titles = ["removed if wide", "error alone"];
  const lineRows = lines.map((line) => [...formatBlame(line), line.sources.map(formatLine).join(", ")]);
  const rows = instructions.map((each) => [
    ...formatBlame(each),
    printable(`%${each.name}`),
    `${each.shape} ${each.opcode}`,
    formatOrigin(each),
  ]);
  const rest = `No other instruction causes over ${formatNumber(unlisted, 3)} alone.`;
  return (
    [
      formatOutputErrors(outputs, "differ"),
      `The relative error in norm is ${formatNumber(error, 3)}${outputs.length > 1 ? ", on average" : ""}.`,
      ...(lineRows.length > 0 ? [formatTable([[...titles, "line"], ...lineRows], "rrl")] : []),
      rows.length > 0
        ? formatTable([[...titles, "instruction", "", "source"], ...rows], "rrlll")
        : "No rounding causes any error.",
    ].join("\n\n") + (unlisted > 0 ? `\n${rest}` : "")
  );
}

export async function reportPrecision(
  module: Module,
  args: readonly Literal[],
  report: Report,
  options: EngineOptions & OutputChoice,
): Promise<void> {
  const measure = options.engine === "interp" ? precisionReport : precisionReportOnEngine;
  const precision = await measure(module, args, new Progress().settingsOf(options));
  clearProgress();
  report.add(precision, formatReport(precision));
}
