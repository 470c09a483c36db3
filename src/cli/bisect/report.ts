// What `bisect` found, in words.
import { join } from "node:path";
import { plural, type ErrorKind } from "../../ir/error.js";
import { at, groupBy } from "../../ir/lists.js";
import type { ChangedInstruction } from "../../tools/bisect/changes.js";
import { nameOfOutput, type OutputChange } from "../../tools/bisect/compare.js";
import { hasRun, type Bisection } from "../../tools/bisect/index.js";
import type { Skip, Step } from "../../tools/bisect/scan.js";
import { printable } from "../../tools/diagnostic.js";
import type { Place } from "../../tools/diff/index.js";
import { clip, formatCount } from "../../ir/units.js";
import type { DumpSeries } from "../../tools/xla/dump-names.js";
import { withRemedy } from "../io/diagnostics.js";
import { formatTable } from "../io/output.js";
import { formatNumber } from "../run/results.js";

const MAX_CHANGES_SHOWN = 20;
const MAX_PASSES_SHOWN = 6;
const WIDTH = 150;

const indented = (text: string): string => text.replace(/^/gm, "  ");
const isSkip = (step: Step): step is Step & Skip => !hasRun(step);

function listPasses(steps: readonly Step[], limit = MAX_PASSES_SHOWN): string {
  const titles = [...new Set(steps.map(({ title }) => title))];
  return titles.slice(0, limit).join(", ") + (titles.length > limit ? ` and ${titles.length - limit} more` : "");
}

function formatError(output: OutputChange): string {
  const { shape, mismatches, count, firstMismatch, maxAbsoluteError, maxRelativeError } = output;
  const errors = `max abs error ${formatNumber(maxAbsoluteError, 3)}, max rel error ${formatNumber(maxRelativeError, 3)}`;
  const extent = `${formatCount(mismatches)} of ${formatCount(count)} in this ${shape} are out of tolerance`;
  return `${nameOfOutput(output)}${firstMismatch}\n${extent}; ${errors}`;
}

function formatChange({ before, after }: ChangedInstruction): string {
  const line = (sign: string, place: Place | undefined): string[] =>
    place ? [`${sign} ${clip(place.text ?? "", WIDTH)}${place.source ? `  (${place.source})` : ""}`] : [];
  return [...line("-", before), ...line("+", after)].join("\n");
}

function formatChanges(changes: readonly ChangedInstruction[]): string[] {
  if (changes.length === 0) return [];
  const suspects = changes.filter(({ isSuspect }) => isSuspect);
  const shown = (suspects.length > 0 ? suspects : changes).slice(0, MAX_CHANGES_SHOWN);
  const heading = suspects.length > 0 ? "Changed where the values first differ:" : "Changed on the way to that output:";
  const hidden = changes.length - shown.length;
  const rest = hidden > 0 ? [`… and ${formatCount(hidden)} more on the way to that output; --json lists all`] : [];
  return [`${heading}\n${indented([...shown.map(formatChange), ...rest].join("\n"))}`];
}

function culprit(blamed: readonly Step[]): string {
  const hasGap = blamed.some(({ followsGap }) => followsGap);
  const named = blamed.filter(({ pass }) => pass !== undefined);
  if (named.length === 0) return "A pass that left no dump";
  const passes = listPasses(named, Infinity);
  if (blamed.length === 1) return hasGap ? `${passes}, or a pass before it that left no dump,` : passes;
  return `One of ${passes}${hasGap ? " and the passes that left no dump" : ""}`;
}

function formatEnd({ dumps }: DumpSeries): string {
  const { file, next } = at(dumps, dumps.length - 1);
  const where = next ? `in ${next}, which was next, or in a pass after it` : "in a later pass";
  return `The dumps end at ${file}, before the compilation did. XLA may have aborted ${where}.`;
}

function formatVerdict(bisection: Bisection, series: DumpSeries, folder: string): string {
  const { verdict, steps, blamed, code } = bisection;
  const step = blamed.at(-1);
  if (step?.status === "wrong") {
    const good = at(steps, steps.length - blamed.length - 1);
    const files = `last good: ${join(folder, good.file)}\nfirst bad: ${join(folder, step.file)}`;
    return `${culprit(blamed)} changes the result.\n${indented(`${formatError(step.output)}\n${files}`)}`;
  }
  if (step && isSkip(step)) {
    const fault = `${join(folder, step.file)}${step.line ? `:${step.line}` : ""}: ${step.reason}`;
    return `${culprit(blamed)} leaves a module that does not verify.\n${indented(fault)}\n${formatEnd(series)}`;
  }
  if (code?.status === "wrong") {
    const blame = "Code generation is to blame: the snapshot's result is not that of the last dump.";
    return `${blame}\n${indented(formatError(code.output))}`;
  }
  if (verdict === "cut-short") return formatEnd(series);
  if (!steps.some(hasRun)) return "None of the dumps could be run.";
  const compared = plural(steps.filter((each) => each.status === "same" || each.status === "rounded").length, "change");
  const holds = `The result holds through ${compared}`;
  if (verdict !== "passed") return `No pass is blamed, but not all could be compared. ${holds}.`;
  if (code) return `${holds}, and is the snapshot's.`;
  return `${holds}. Code generation is not checked: no snapshot has XLA's result for these arguments.`;
}

function formatRounding({ steps, code }: Bisection): string[] {
  const rows = [...steps, ...(code ? [{ ...code, title: "(code generation)" }] : [])].flatMap((step) =>
    step.status === "rounded"
      ? [[step.title, formatNumber(step.output.maxAbsoluteError, 3), nameOfOutput(step.output)]]
      : [],
  );
  return rows.length > 0 ? [formatTable([["only rounds differently", "max abs error", "in"], ...rows], "lrl")] : [];
}

/** The usual remedies name flags that would make values up. */
function remedied(reason: string, cause: ErrorKind): string {
  if (cause === "elided-constant") return `${reason}; dump with --xla_dump_large_constants`;
  return cause === "unknown-target" ? `${reason}; --plugin loads a file that declares it` : withRemedy(reason, cause);
}

/** Dumps that fail in one way are told of together, by the first of them. */
function formatSkips(steps: readonly Step[]): string[] {
  const groups = groupBy(steps.filter(isSkip), ({ status, cause }) => `${status} ${cause}`);
  return Array.from(groups.values(), (group) => {
    const { status, file, line, reason, cause } = at(group, 0);
    const fault = `${file}${line ? `:${line}` : ""}: ${remedied(reason, cause)}`;
    const why = status === "invalid" ? "did not verify" : "could not run";
    return `Skipped ${plural(group.length, "dump")} that ${why} (${listPasses(group)}):\n${indented(fault)}`;
  });
}

function formatDoubts({ steps, code, hasBlindOutput }: Bisection, { dumps }: DumpSeries): string[] {
  const doubts = [...steps, ...(code ? [{ ...code, title: "code generation" }] : [])].flatMap((step) =>
    step.status === "unchecked" ? [`Could not judge ${step.title}: ${step.reason}.`] : [],
  );
  if (hasBlindOutput)
    doubts.push("An output holds only NaNs and infinities, which proves little; --args gives other arguments.");
  if (steps[0]?.followsGap) doubts.push("The dump from before the first pass is missing.");
  if (!dumps.some(({ kind }) => kind === "pass")) {
    doubts.push("There are no dumps between passes; --xla_dump_hlo_pass_re=.* makes them.");
  }
  return doubts;
}

export function formatBisection(bisection: Bisection, series: DumpSeries, folder: string, inputs: string): string {
  const verdict = formatVerdict(bisection, series, folder);
  const parts = [
    `${plural(series.dumps.length, "dump")}, run on ${inputs}\n${verdict}`,
    ...formatChanges(bisection.changes),
    ...formatRounding(bisection),
    [...formatSkips(bisection.steps), ...formatDoubts(bisection, series)].join("\n"),
  ];
  return printable(parts.filter(Boolean).join("\n\n"));
}

const OUTCOMES: Readonly<Record<Exclude<Bisection["verdict"], "passed">, (bisection: Bisection) => string>> = {
  "wrong-pass": ({ blamed }) => `${culprit(blamed)} changes the result`,
  "invalid-pass": ({ blamed }) => `${culprit(blamed)} leaves a module that does not verify`,
  "wrong-code": () => "code generation is to blame",
  "cut-short": () => "the dumps end early",
  unchecked: () => "not all could be compared",
};

/** For the end of a report on several modules. */
export function formatSummary(all: readonly Bisection[]): string {
  const failures = all.flatMap((each) =>
    each.verdict === "passed" ? [] : [`${each.module}: ${OUTCOMES[each.verdict](each)}`],
  );
  return printable([`${all.length - failures.length} of ${all.length} modules passed.`, ...failures].join("\n"));
}
