// The values that a module is run on.
import { existsSync } from "node:fs";
import { checkArguments, randomArguments } from "../../interp/index.js";
import { HloError } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, range, sum } from "../../ir/lists.js";
import { TOKEN_LITERAL, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { byteSize, tupleShape } from "../../ir/shape.js";
import { parseLiteral } from "../../parser/index.js";
import { printable } from "../../tools/diagnostic.js";
import { memoryLimit, type RunOptions } from "../flags/run.js";
import type { InputOptions } from "../io/input.js";
import { note } from "../io/terminal.js";
import { assignKeys, describeParameter } from "./argument-names.js";
import { positionalOrder, readArchive, readValueFile, valueFromArchive } from "./value-files.js";

async function readArgument(
  text: string,
  parameter: Instruction<"parameter">,
  options: InputOptions,
): Promise<Literal> {
  const isFile = /\.(np[yz]|json|gz|txt)$/i.test(text) || (text.includes("/") && existsSync(text));
  if (isFile) return readValueFile(text, parameter.shape, describeParameter(parameter), options);
  return parseLiteral(text, parameter.shape, { sourceName: `--arg for ${describeParameter(parameter)}` });
}

async function readAllArguments(path: string, module: Module, options: InputOptions): Promise<readonly Literal[]> {
  const archive = await readArchive(path, options);
  const { keys, remark } = assignKeys(path, positionalOrder(archive), module.entry.parameters);
  if (remark) note(printable(remark));
  const all = valueFromArchive(path, archive, keys, tupleShape(module.entry.signature.parameters));
  return all.kind === "tuple" ? all.elements : [];
}

/** What `--arg` or `--args` give, checked against the module; nothing if neither is there. */
export async function givenArguments(
  module: Module,
  options: RunOptions & InputOptions,
): Promise<readonly Literal[] | undefined> {
  if (options.arg === undefined && options.args === undefined) return undefined;
  const args = options.args === undefined ? [] : [...(await readAllArguments(options.args, module, options))];
  for (const text of options.arg ?? []) {
    const parameter = module.entry.parameters[args.length];
    // A spare one is only counted.
    args.push(parameter ? await readArgument(text, parameter, options) : TOKEN_LITERAL);
  }
  checkArguments(module, args);
  return args;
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
export const argumentsFor = async (module: Module, options: RunOptions & InputOptions): Promise<readonly Literal[]> =>
  (await givenArguments(module, options)) ?? at(drawArguments(module, 1, options), 0);
