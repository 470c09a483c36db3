// The values that a module is run on, and those that its result is held to.
import { existsSync } from "node:fs";
import { readNpy } from "../formats/npy.js";
import { readNpz } from "../formats/npz.js";
import { checkArguments, randomArguments } from "../interp/index.js";
import { ensure, fail, HloError, plural } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { at, sum } from "../ir/lists.js";
import { TOKEN_LITERAL, tupleLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { opNameOf } from "../ir/metadata.js";
import type { Module } from "../ir/module.js";
import { arraysIn, byteSize, isArray, printShape, tupleShape, type Shape } from "../ir/shape.js";
import { parseLiteral } from "../parser/index.js";
import { inSource, note } from "./diagnostics.js";
import { displayName, fileSizeLimit, readBytes, readText, tooLarge, type InputOptions } from "./input.js";
import { memoryLimit, type RunOptions } from "./run-flags.js";

/** `arrays` as the leaves of a value shaped like `shape`. */
function assemble(shape: Shape, arrays: readonly ArrayLiteral[]): Literal {
  let next = 0;
  const fill = (part: Shape): Literal =>
    part.type === "tuple" ? tupleLiteral(part.elements.map(fill)) : isArray(part) ? at(arrays, next++) : TOKEN_LITERAL;
  return fill(shape);
}

type Archive = ReadonlyMap<string, Uint8Array>;

async function readArchive(path: string, options: InputOptions): Promise<Archive> {
  const [bytes, limit] = [await readBytes(path, options), fileSizeLimit(options)];
  return inSource(displayName(path), () =>
    readNpz(bytes, (size) => {
      if (size > limit) throw tooLarge("it", limit, ", unpacked,");
    }),
  );
}

/** `arr_0`, `arr_1` and so on go by number, and any other names in the order saved. */
function positionalOrder(archive: Archive): string[] {
  const numbered = Array.from(archive, (_, i) => `arr_${i}`);
  return numbered.every((name) => archive.has(name)) ? numbered : [...archive.keys()];
}

function valueFromArchive(path: string, archive: Archive, names: readonly string[], shape: Shape): Literal {
  const wanted = arraysIn(shape);
  const arrays = names.map((name, i) =>
    inSource(`${displayName(path)}, array ${name}`, () => readNpy(archive.get(name)!, wanted[i]?.type)),
  );
  return assemble(shape, arrays);
}

/** A value for `shape` from a .npy or .npz file, or from a file that holds an HLO literal. `what` names its role. */
export async function readValueFile(path: string, shape: Shape, what: string, options: InputOptions): Promise<Literal> {
  const wanted = arraysIn(shape);
  const ensureCount = (count: number): void =>
    ensure(
      count === wanted.length,
      () => `${what} is ${printShape(shape)}, but ${path} holds ${plural(count, "array")}`,
    );
  if (/\.npz$/i.test(path)) {
    const archive = await readArchive(path, options);
    ensureCount(archive.size);
    return valueFromArchive(path, archive, positionalOrder(archive), shape);
  }
  const source = `${displayName(path)}, for ${what}`;
  if (/\.npy(\.gz)?$/i.test(path)) {
    const bytes = await readBytes(path, options);
    ensureCount(1);
    return assemble(shape, [inSource(source, () => readNpy(bytes, wanted[0]?.type))]);
  }
  const text = await readText(path, options);
  return inSource(displayName(path), () => parseLiteral(text, shape));
}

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

/** The given arguments, or else random ones, of which it tells the user. */
export async function argumentsFor(module: Module, options: RunOptions & InputOptions): Promise<readonly Literal[]> {
  const given = await givenArguments(module, options);
  if (given) return given;
  const { parameters } = module.entry;
  const [needed, limit] = [sum(parameters.map(({ shape }) => byteSize(shape))), memoryLimit(options)];
  if (needed > limit) {
    const largest = parameters.reduce((a, b) => (byteSize(b.shape) > byteSize(a.shape) ? b : a));
    const message = `the arguments need ${needed} bytes, which is over the memory limit of ${limit}`;
    throw new HloError(message, module.locate(largest));
  }
  const { seed = 0 } = options;
  if (parameters.length > 0) note(`No --arg was given, so the arguments are random, from --seed ${seed}.`);
  return randomArguments(module, seed);
}
