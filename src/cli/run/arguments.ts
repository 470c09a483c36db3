// The values that a module is run on.
import { existsSync } from "node:fs";
import { checkArguments, randomArguments } from "../../interp/index.js";
import { fail, HloError } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, range, sum } from "../../ir/lists.js";
import { TOKEN_LITERAL, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { byteSize, tupleShape } from "../../ir/shape.js";
import { parseLiteral } from "../../parser/index.js";
import { printable } from "../../tools/diagnostic.js";
import { memoryLimit, type RunOptions } from "../flags/run.js";
import { displayName, readBytes, type InputOptions } from "../io/input.js";
import { note } from "../io/terminal.js";
import { assignKeys, describeParameter } from "./argument-names.js";
import { recordedArguments, type RecordedOptions } from "./recorded.js";
import { archiveOf, readValueFile, snapshotOf, valueFromArchive } from "./value-files.js";

export type ArgumentOptions = RunOptions & InputOptions & RecordedOptions;
type Lists = (readonly Literal[])[];

async function readArgument(
  text: string,
  parameter: Instruction<"parameter">,
  options: InputOptions,
): Promise<Literal> {
  const isFile = /\.(np[yz]|safetensors|pb|json|gz|txt)$/i.test(text) || (text.includes("/") && existsSync(text));
  if (isFile) return readValueFile(text, parameter.shape, describeParameter(parameter), options);
  return parseLiteral(text, parameter.shape, { sourceName: `--arg for ${describeParameter(parameter)}` });
}

const alike = (args: readonly Literal[], devices: number): Lists => range(devices).map(() => args);

async function readAllArguments(path: string, module: Module, devices: number, options: InputOptions): Promise<Lists> {
  const bytes = await readBytes(path, options);
  const snapshot = await snapshotOf(bytes, path);
  if (snapshot) {
    const stored = snapshot.arguments ?? fail(`${displayName(path)} holds a module, but no arguments`);
    return recordedArguments(module, devices, stored, displayName(path));
  }
  const archive = archiveOf(bytes, path, options);
  const { keys, remark } = assignKeys(path, archive, module.entry.parameters);
  if (remark) note(printable(remark));
  const all = valueFromArchive(archive, keys, tupleShape(module.entry.signature.parameters));
  return alike(all.kind === "tuple" ? all.elements : [], devices);
}

async function readEachArgument(texts: readonly string[], module: Module, options: InputOptions): Promise<Literal[]> {
  const args: Literal[] = [];
  for (const text of texts) {
    const parameter = module.entry.parameters[args.length];
    // A spare one is only counted.
    args.push(parameter ? await readArgument(text, parameter, options) : TOKEN_LITERAL);
  }
  return args;
}

export const hasGivenArguments = ({ arg, args, recorded }: ArgumentOptions): boolean =>
  arg !== undefined || args !== undefined || (recorded?.arguments.length ?? 0) > 0;

/** What `--arg`, `--args` or the module's snapshot give each device, checked against the module; or nothing. */
export async function givenArguments(
  module: Module,
  devices: number,
  options: ArgumentOptions,
): Promise<Lists | undefined> {
  const { arg, args, recorded } = options;
  let lists: Lists | undefined;
  if (args !== undefined) lists = await readAllArguments(args, module, devices, options);
  else if (arg !== undefined) lists = alike(await readEachArgument(arg, module, options), devices);
  else if (recorded?.arguments.length) lists = recordedArguments(module, devices, recorded.arguments, "the snapshot");
  for (const list of new Set(lists)) checkArguments(module, list);
  return lists;
}

/** Random arguments for each of `devices`, of which it tells the user. */
export function drawArguments(module: Module, devices: number, options: RunOptions): (readonly Literal[])[] {
  const { parameters } = module.entry;
  const needed = devices * sum(parameters.map(({ shape }) => byteSize(shape)));
  const limit = memoryLimit(options);
  if (needed > limit) {
    const largest = parameters.reduce((a, b) => (byteSize(b.shape) > byteSize(a.shape) ? b : a));
    const whose = devices > 1 ? ` of ${devices} devices` : "";
    const message = `the arguments${whose} need ${needed} bytes, which is over the memory limit of ${limit}`;
    throw new HloError(message, { kind: "memory-limit", span: module.locate(largest) });
  }
  const { seed = 0 } = options;
  const seeds = `--seed ${seed}${devices > 1 ? " plus the device's number" : ""}`;
  if (parameters.length > 0) note(`No --arg was given, so the arguments are random, from ${seeds}.`);
  return range(devices).map((device) => randomArguments(module, seed + device));
}

/** The given arguments, or else random ones. */
export const argumentsFor = async (module: Module, options: ArgumentOptions): Promise<readonly Literal[]> =>
  at((await givenArguments(module, 1, options)) ?? drawArguments(module, 1, options), 0);
