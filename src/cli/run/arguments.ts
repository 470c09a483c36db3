// The values that a module is run on.
import { existsSync } from "node:fs";
import { checkArguments, randomArguments } from "../../interp/index.js";
import { ensure, fail, HloError, plural } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, range, sum } from "../../ir/lists.js";
import { TOKEN_LITERAL, type Literal } from "../../ir/literal.js";
import { opNameOf } from "../../ir/metadata.js";
import type { Module } from "../../ir/module.js";
import { arraysIn, byteSize, isArray, printShape, tupleShape } from "../../ir/shape.js";
import { parseLiteral } from "../../parser/index.js";
import { memoryLimit, type RunOptions } from "../flags/run.js";
import { inSource } from "../io/diagnostics.js";
import type { InputOptions } from "../io/input.js";
import { note } from "../io/terminal.js";
import { positionalOrder, readArchive, readValueFile, valueFromArchive, type Archive } from "./value-files.js";

const describe = ({ attrs, name }: Instruction<"parameter">): string => `parameter ${attrs.number} (%${name})`;

async function readArgument(
  text: string,
  parameter: Instruction<"parameter">,
  options: InputOptions,
): Promise<Literal> {
  const isFile = /\.(np[yz]|gz|txt)$/i.test(text) || (text.includes("/") && existsSync(text));
  if (isFile) return readValueFile(text, parameter.shape, describe(parameter), options);
  return inSource(`--arg for ${describe(parameter)}`, () => parseLiteral(text, parameter.shape));
}

/** The array for each parameter, if the archive goes by their names: `x.1`, `x`, or the name that JAX recorded. */
function namedOrder(path: string, archive: Archive, module: Module): string[] | undefined {
  const { parameters } = module.entry;
  const names = parameters.map((parameter) =>
    [parameter.name, opNameOf(parameter), parameter.name.replace(/\.\d+$/, "")].find(
      (name) => name && archive.has(name),
    ),
  );
  const found = names.filter((name) => name !== undefined);
  if (found.length === 0 || !parameters.every(({ shape }) => isArray(shape))) return undefined;
  const unnamed = parameters[names.indexOf(undefined)];
  if (unnamed) fail(`${path} goes by the parameters' names, but has no array for ${describe(unnamed)}`);
  const used = new Set(found);
  const spare = [...archive.keys()].find((name) => !used.has(name));
  ensure(spare === undefined, () => `${path} holds "${spare}", which is the name of no parameter`);
  return found;
}

async function readAllArguments(path: string, module: Module, options: InputOptions): Promise<readonly Literal[]> {
  const archive = await readArchive(path, options);
  const { parameters } = module.entry;
  const shape = tupleShape(module.entry.signature.parameters);
  const named = namedOrder(path, archive, module);
  const names = named ?? positionalOrder(archive);
  const owners = parameters.flatMap((parameter) => arraysIn(parameter.shape).map(() => parameter));
  if (names.length !== owners.length) {
    const missing = owners[names.length];
    const counts = `the module takes ${plural(owners.length, "array")}, but ${path} holds ${names.length}`;
    fail(missing ? `${counts}: ${describe(missing)}, ${printShape(missing.shape)}, is missing` : counts);
  }
  if (!named && names.length > 1 && names[0] !== "arr_0") {
    note(`No array in ${path} has a parameter's name, so they are taken in the order saved.`);
  }
  const all = valueFromArchive(path, archive, names, shape);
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
  const [needed, limit] = [devices * sum(parameters.map(({ shape }) => byteSize(shape))), memoryLimit(options)];
  if (needed > limit) {
    const largest = parameters.reduce((a, b) => (byteSize(b.shape) > byteSize(a.shape) ? b : a));
    const whose = devices > 1 ? ` of ${devices} devices` : "";
    const message = `the arguments${whose} need ${needed} bytes, which is over the memory limit of ${limit}`;
    throw new HloError(message, module.locate(largest));
  }
  const { seed = 0 } = options;
  const seeds = `--seed ${seed}${devices > 1 ? " plus the device's number" : ""}`;
  if (parameters.length > 0) note(`No --arg was given, so the arguments are random, from ${seeds}.`);
  return range(devices).map((device) => randomArguments(module, seed + device));
}

/** The given arguments, or else random ones. */
export const argumentsFor = async (module: Module, options: RunOptions & InputOptions): Promise<readonly Literal[]> =>
  (await givenArguments(module, options)) ?? at(drawArguments(module, 1, options), 0);
