// What people and XLA's tools call the formats.
import type { Format } from "./format.js";

/** XLA's values of `--format`. */
export const FORMAT_WORDS: ReadonlyMap<string, Format> = new Map([
  ["hlo", "hlo"],
  ["txt", "hlo"],
  ["stablehlo", "stablehlo"],
  ["mhlo", "stablehlo"],
  ["pb", "pb"],
  ["pbtxt", "pbtxt"],
  ["textproto", "pbtxt"],
]);

export const EXTENSIONS: Readonly<Record<Format, string>> = {
  hlo: ".hlo",
  stablehlo: ".mlir",
  pb: ".pb",
  pbtxt: ".pbtxt",
};

/** The format that a file of this name gets. A `.gz` after it only packs the file. */
export function formatOfName(path = ""): Format {
  const extension = /\.(mlir|stablehlo|pb|pbtxt|textproto)(?:\.gz)?$/.exec(path.toLowerCase())?.[1] ?? "hlo";
  return FORMAT_WORDS.get(extension) ?? "stablehlo";
}

/** A value of `--module`: a place if it is a number, and otherwise a name. */
export const moduleChoice = (word: string): number | string =>
  /^\d+$/.test(word) ? Number(word) : word.replace(/^[@%]/, "");
