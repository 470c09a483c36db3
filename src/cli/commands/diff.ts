import type { Command } from "commander";
import { ensureEntryApplies } from "../../formats/parts.js";
import { ensure, plural } from "../../ir/error.js";
import { isElided } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { allInstructions, type Module } from "../../ir/module.js";
import type { Change } from "../../tools/diff/fields.js";
import { diffModules, type Difference, type DiffOptions, type Place } from "../../tools/diff/index.js";
import { clip } from "../../ir/units.js";
import { addInputOptions, MODULE_HELP } from "../flags/formats.js";
import { UsageError } from "../io/diagnostics.js";
import { chosenPair, listInputs, partOf, pick, type Input, type ModuleOptions } from "../io/modules.js";
import { formatHeading, print, printJSON } from "../io/output.js";
import { note, paint, warn } from "../io/terminal.js";

interface Options extends ModuleOptions, DiffOptions {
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

/** What to say of a module that equals another. */
function describeEquality(module: Module): { readonly verdict: string; readonly caveat?: string } {
  const elided = allInstructions(module).filter(isElided).length;
  const cause = "If one was compiled after the other, the cause lies outside the HLO";
  if (elided === 0) return { verdict: `The modules are equal. ${cause}.` };
  return {
    verdict: `The modules are otherwise equal. ${cause}, or in those values.`,
    caveat: `the values of ${plural(elided, "constant")} are elided as {...}, and were not compared`,
  };
}

async function diffPair(inputs: readonly [Input, Input], options: Options): Promise<void> {
  const before = await inputs[0].read(options);
  const after = await inputs[1].read(options);
  const differences = diffModules(before.module, after.module, options);
  const files = inputs.map(({ sourceName }) => sourceName);
  const equality = differences.length === 0 ? describeEquality(after.module) : undefined;
  if (!equality) process.exitCode = 1;
  if (equality?.caveat) warn(equality.caveat);
  if (options.json) printJSON({ equal: differences.length === 0, differences });
  else if (equality) note(equality.verdict);
  else print(formatReport(differences, files, options));
}

/** Compares each module with the one before. */
async function diffSequence(inputs: readonly Input[], options: Options): Promise<void> {
  const results = [];
  let before = await at(inputs, 0).read(options);
  for (const [position, input] of inputs.slice(1).entries()) {
    const after = await input.read(options);
    const differences = diffModules(before.module, after.module, options);
    const equality = differences.length === 0 ? describeEquality(after.module) : undefined;
    if (!equality) process.exitCode = 1;
    if (!options.json) print(formatHeading(`${input.title}, against module ${input.index}`, position));
    if (equality?.caveat) warn(`in module ${input.index + 1}, ${equality.caveat}`);
    if (options.json) results.push({ module: input.index + 1, equal: differences.length === 0, differences });
    else print(equality?.verdict ?? formatReport(differences, [input.sourceName, input.sourceName], options));
    before = after;
  }
  if (options.json) printJSON(results);
}

async function diff(first: string, second: string | undefined, options: Options): Promise<void> {
  if (second !== undefined) return diffPair(await chosenPair(first, second, options), options);
  const [one, other, extra] = options.module ?? [];
  if (extra !== undefined) throw new UsageError("give --module once or twice");
  const inputs = await listInputs(first, options);
  ensureEntryApplies(inputs.map(partOf), options.entry);
  if (inputs.length === 1) throw new UsageError(`${at(inputs, 0).sourceName} holds one module; name a second file`);
  if (one === undefined) return diffSequence(inputs, options);
  const chosen = pick(inputs, one);
  if (other !== undefined) return diffPair([chosen, pick(inputs, other)], options);
  ensure(chosen.index > 0, () => "no module comes before the first; a second --module names one to compare it with");
  return diffPair([at(inputs, chosen.index - 1), chosen], options);
}

export function defineCommand(command: Command): void {
  command
    .argument("<a>", MODULE_HELP)
    .argument("[b]", "another; without it, each module of the first is compared with the one before")
    .addHelpText("after", "\nThe exit status is 0 only for equal modules. Give --module twice to pick both.")
    .option("--metadata", "also compare op_name and the source file and line")
    .option("--schedule", "also compare the order of instructions in scheduled modules")
    .option("--all", "list every difference, however many")
    .option("--json", "print every difference as JSON");
  addInputOptions(command).action(diff);
}
