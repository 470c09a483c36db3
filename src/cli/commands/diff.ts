import type { Command } from "commander";
import { plural } from "../../ir/error.js";
import { isElided } from "../../ir/instruction.js";
import { allInstructions } from "../../ir/module.js";
import type { Change } from "../../tools/diff/fields.js";
import { diffModules, type Difference, type DiffOptions, type Place } from "../../tools/diff/index.js";
import { clip } from "../../tools/units.js";
import { UsageError } from "../io/diagnostics.js";
import { addInputOptions, displayName, MODULE_HELP, readModule, type InputOptions } from "../io/input.js";
import { print, printJSON } from "../io/output.js";
import { paint, warn } from "../io/terminal.js";

interface Options extends InputOptions, DiffOptions {
  readonly all?: boolean;
  readonly json?: boolean;
}

const LISTED = { causes: 40, consequences: 5, changes: 8 };
const WIDTH = 160;
const COLORS = { added: "green", removed: "red", changed: "yellow" } as const;
const INDENT = " ".repeat(9);

/** Long values, such as backend configs, are shown from just before the point where they part. */
function formatChange({ field, before = "(none)", after = "(none)" }: Change): string {
  let shared = 0;
  while (shared < before.length && before[shared] === after[shared]) shared++;
  const start = Math.max(before.length, after.length) > WIDTH / 2 ? Math.max(shared - 30, 0) : 0;
  const show = (text: string): string => (start > 0 ? "…" : "") + clip(text.slice(start), WIDTH / 2);
  return `${field}: ${show(before)} → ${show(after)}`;
}

function formatDifference(difference: Difference, files: readonly string[], limit: number): string {
  const { kind, subject, before, after, changes } = difference;
  const place: Place = after ?? before ?? { name: "" };
  const names = [...new Set([before, after].flatMap((side) => (side ? [`%${side.name}`] : [])))].join(" → ");
  const head = kind !== "changed" && place.text ? clip(place.text, WIDTH) : `${place.opcode ?? subject} ${names}`;
  const lines = [before, after].flatMap((side, i) => (side?.line ? [`${files[i]}:${side.line}`] : []));
  const where = [
    place.computation && `in %${place.computation}`,
    lines.join(" → "),
    place.source && `from ${clip(place.source, WIDTH)}`,
  ].filter(Boolean);
  return [
    `${paint(COLORS[kind], kind.padEnd(INDENT.length), process.stdout)}${subject === "module" ? "the header" : head}`,
    ...changes.slice(0, limit).map((change) => INDENT + formatChange(change)),
    ...(changes.length > limit ? [`${INDENT}and ${changes.length - limit} more`] : []),
    ...(where.length > 0 ? [INDENT + paint("dim", where.join(", "), process.stdout)] : []),
  ].join("\n");
}

function formatReport(differences: readonly Difference[], files: readonly string[], { all }: Options): string {
  const limit = (usual: number): number => (all ? Infinity : usual);
  const list = (items: readonly Difference[], usual: number): string[] => [
    ...items.slice(0, limit(usual)).map((item) => formatDifference(item, files, limit(LISTED.changes))),
    ...(items.length > limit(usual) ? [`… and ${items.length - usual} more; --all lists them`] : []),
  ];
  const causes = differences.filter(({ follows }) => !follows);
  const consequences = differences.filter(({ follows }) => follows);
  const counts = Object.keys(COLORS).map(
    (kind) => `${differences.filter((each) => each.kind === kind).length} ${kind}`,
  );
  return [
    ...list(causes, LISTED.causes),
    ...(causes.length > 0 && consequences.length > 0 ? ["", "As a result:"] : []),
    ...list(consequences, causes.length > 0 ? LISTED.consequences : LISTED.causes),
    "",
    `${plural(differences.length, "difference")}: ${counts.join(", ")}`,
  ].join("\n");
}

async function diff(first: string, second: string, options: Options): Promise<void> {
  if (first === "-" && second === "-") throw new UsageError("only one of the two modules can come from stdin");
  const before = await readModule(first, options);
  const after = await readModule(second, options);
  const differences = diffModules(before, after, options);
  const isEqual = differences.length === 0;
  process.exitCode = isEqual ? 0 : 1;
  const elided = isEqual ? allInstructions(after).filter(isElided).length : 0;
  if (elided > 0) warn(`the values of ${plural(elided, "constant")} are elided as {...}, and were not compared`);
  if (options.json) printJSON({ equal: isEqual, differences });
  else if (!isEqual) print(formatReport(differences, [first, second].map(displayName), options));
}

export function defineCommand(command: Command): void {
  command
    .argument("<a>", MODULE_HELP)
    .argument("<b>", "another; if it equals the first, nothing is printed and the exit status is 0")
    .option("--metadata", "also compare op_name and the source file and line")
    .option("--schedule", "also compare the order of instructions in scheduled modules")
    .option("--all", "list every difference, however many")
    .option("--json", "print every difference as JSON");
  addInputOptions(command).action(diff);
}
