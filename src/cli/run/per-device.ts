// Arguments and results for several devices, where a file's name may hold a device's number.
import { onDevice } from "../../devices/faults.js";
import { fail, plural } from "../../ir/error.js";
import { range } from "../../ir/lists.js";
import { literalToJSON } from "../../ir/literal-json.js";
import type { Literal, TupleLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { tupleShape, type Shape } from "../../ir/shape.js";
import type { InputOptions } from "../io/input.js";
import { print, writeOutput } from "../io/output.js";
import { argumentsFor, drawArguments, givenArguments, type ArgumentOptions } from "./arguments.js";
import { ensureWritable, formatNamed, formatValue, resultFormat, writeResult, type ResultOptions } from "./results.js";
import { readResultFile } from "./value-files.js";

export const PLACEHOLDER = "{device}";

export const forDevice = (name: string, device: number): string => name.replaceAll(PLACEHOLDER, String(device));
const tupleOfAll = (shape: Shape, count: number): Shape => tupleShape(range(count).map(() => shape));

/** One after the other, so that the first fault is the one reported and few files are open at once. */
async function forEachDevice<T>(count: number, action: (device: number) => Promise<T>): Promise<T[]> {
  const results = [];
  for (const device of range(count)) results.push(await action(device));
  return results;
}

export const namesDevice = ({ arg = [], args }: ArgumentOptions): boolean =>
  [...arg, args].some((text) => text?.includes(PLACEHOLDER));

/** Whether the arguments are given for more than `count` lists, or in a file for each device. */
export function areGivenPerDevice(module: Module, count: number, options: ArgumentOptions): boolean {
  const { arg = [], recorded } = options;
  return (
    namesDevice(options) ||
    arg.length > count * module.entry.parameters.length ||
    (recorded?.arguments.length ?? 0) > count
  );
}

export async function argumentsPerDevice(
  module: Module,
  count: number,
  options: ArgumentOptions,
): Promise<(readonly Literal[])[]> {
  const { arg, args, recorded } = options;
  if (recorded?.arguments.length === 1 && count > 1) {
    const remedy = `give each device its own, with ${PLACEHOLDER} in the name for --args`;
    fail(`the snapshot holds the arguments of one device, but the module runs on ${count}; ${remedy}`);
  }
  const arity = module.entry.parameters.length;
  const isListed = count > 1 && arg?.length === count * arity;
  if (arg && count > 1 && !isListed && arg.length > arity) {
    const choices = `${plural(arity, "time")} for all devices alike, or ${count * arity} times, device by device`;
    fail(`give --arg ${choices}; not ${arg.length} times`);
  }
  if (!isListed && !namesDevice(options)) {
    return (await givenArguments(module, count, options)) ?? drawArguments(module, count, options);
  }
  return forEachDevice(count, (device) => {
    const own = isListed ? arg.slice(device * arity, (device + 1) * arity) : arg;
    const given = { arg: own?.map((text) => forDevice(text, device)), args: args && forDevice(args, device) };
    return argumentsFor(module, { ...options, ...given }).catch((error: unknown) => {
      throw onDevice(error, device);
    });
  });
}

/** Each device's value of `shape`. */
export async function readExpected(
  path: string,
  shape: Shape,
  count: number,
  options: InputOptions,
): Promise<readonly Literal[]> {
  if (!path.includes(PLACEHOLDER)) {
    const all = await readResultFile(path, tupleOfAll(shape, count), "the result of all devices", options);
    return all.kind === "tuple" ? all.elements : [all];
  }
  const read = (device: number): Promise<Literal> =>
    readResultFile(forDevice(path, device), shape, "the result", options);
  return forEachDevice(count, read);
}

export function ensureAllWritable(shape: Shape, count: number, { output = "-" }: ResultOptions): void {
  if (!output.includes(PLACEHOLDER)) return ensureWritable(tupleOfAll(shape, count), { output });
  for (const device of range(count)) ensureWritable(shape, { output: forDevice(output, device) });
}

export const formatDeviceValue = (value: Literal, device: number, options: ResultOptions, noun = "device"): string =>
  formatNamed(value, options, `${noun} ${device}: `) ?? `${noun} ${device}: ${formatValue(value)}`;

export function writeResults(results: TupleLiteral, options: ResultOptions, noun?: string): void {
  const { output = "-" } = options;
  const { elements } = results;
  if (output.includes(PLACEHOLDER)) {
    elements.forEach((result, device) => writeResult(result, { ...options, output: forDevice(output, device) }));
  } else if (resultFormat(options) === "json") writeOutput(output, `${JSON.stringify(elements.map(literalToJSON))}\n`);
  else if (output === "-")
    print(elements.map((result, device) => formatDeviceValue(result, device, options, noun)).join("\n"));
  else writeResult(results, options);
}
