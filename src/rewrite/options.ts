import { ensure, fail } from "../ir/error.js";
import { parseBytes } from "../ir/units.js";

/** One setting of a pass. It yields the library argument, the `pass{name=value}` form and the help. */
export interface Option<T> {
  readonly help: string;
  readonly fallback: T;
  /** Throws if the text is not a value. A bare `{name}` arrives as "true". */
  parse(text: string): T;
}

function parseCount(text: string): number {
  ensure(/^\d{1,15}$/.test(text), () => `expected a whole number, got "${text}"`);
  return Number(text);
}

const parseChoice = <W extends string>(words: readonly W[], text: string): W =>
  words.find((word) => word === text) ?? fail(`expected one of ${words.join(", ")}, got "${text}"`);

/** The usual kinds of option. */
export const option = {
  /** `{name}` or `{name=false}` */
  flag: (help: string, fallback = false): Option<boolean> => ({
    help,
    fallback,
    parse: (text) => parseChoice(["true", "false"], text) === "true",
  }),
  /** `{name=12}` */
  count: (help: string, fallback: number): Option<number> => ({ help, fallback, parse: parseCount }),
  /** `{name=8G}`, in powers of 1024 */
  bytes: (help: string, fallback: number): Option<number> => ({
    help,
    fallback,
    parse: (text) => parseBytes(text) ?? fail(`expected a size such as 512M or 8G, got "${text}"`),
  }),
  /** `{name=text}` */
  string: (help: string, fallback = ""): Option<string> => ({ help, fallback, parse: (text) => text }),
  /** `{name=word}` */
  choice: <W extends string>(help: string, words: readonly W[], fallback: NoInfer<W>): Option<W> => ({
    help,
    fallback,
    parse: (text) => parseChoice(words, text),
  }),
  /** `{name=a+b+c}`, each item read as `item` reads its value. */
  list: <T>(item: Option<T>, fallback: readonly T[]): Option<readonly T[]> => ({
    help: item.help,
    fallback,
    parse: (text) => text.split("+").map((part) => item.parse(part)),
  }),
};
