// Readers of flags' values, for commander's `argParser`.
import { InvalidArgumentError, type Command } from "commander";
import { isDistinct } from "../../ir/lists.js";
import { parseBytes } from "../../ir/units.js";
import { UsageError } from "../io/diagnostics.js";

function refuse(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}

export const wholeNumber = (text: string): number =>
  /^\d{1,15}$/.test(text) ? Number(text) : refuse("a whole number");

export const positiveWholeNumber = (text: string): number => wholeNumber(text) || refuse("at least 1");

export const nonNegativeNumber = (text: string): number =>
  text.trim() !== "" && Number(text) >= 0 ? Number(text) : refuse("a number, 0 or more");

export const byteCount = (text: string): number => parseBytes(text) ?? refuse("a size such as 512M or 4G");

/** `x=8,y=4` */
export function axisSizes(text: string): Record<string, number> {
  const entries = text.split(",").map((entry): [string, number] => {
    const [, name = "", size = ""] = /^\s*([^=\s]+)\s*=\s*(\d+)\s*$/.exec(entry) ?? refuse("sizes such as x=8,y=4");
    return [name, positiveWholeNumber(size)];
  });
  return isDistinct(entries.map(([name]) => name)) ? Object.fromEntries(entries) : refuse("each axis only once");
}

export function regularExpression(text: string): RegExp {
  try {
    return new RegExp(text);
  } catch {
    return refuse("a regular expression");
  }
}

/** For a flag that may be given several times. */
export const repeated = (text: string, earlier: readonly string[] = []): string[] => [...earlier, text];

export const positiveNumber = (text: string): number => (Number(text) > 0 ? Number(text) : refuse("a number above 0"));

/** In XLA's own flags, the empty string is the way to say "none". */
const mayBeEmpty = (flag: string): boolean => flag === "--passes" || flag.startsWith("--xla_");

/** An empty word is most often a shell variable that was never set, and must not quietly turn a flag off. */
export function refuseEmptyValues(command: Command): void {
  for (const option of command.options) {
    const flag = option.long ?? option.flags;
    const values: unknown[] = [command.getOptionValue(option.attributeName())].flat();
    const isEmpty = values.some((value) => typeof value === "string" && value.trim() === "");
    if (isEmpty && !mayBeEmpty(flag)) throw new UsageError(`${flag} needs a value, but got an empty one`);
  }
  if (command.args.includes("")) throw new UsageError("an argument is empty, where a name is expected");
}
