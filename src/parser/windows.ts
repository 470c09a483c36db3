// The spellings of windows, paddings and convolution labels.
import type { DimLabels, PaddingDimension, WindowDimension } from "../ir/attributes.js";
import { at, range } from "../ir/lists.js";
import { Cursor } from "../ir/text/cursor.js";

const PER_DIMENSION = /-?\d+(?:[x_]-?\d+){0,1000}/y;
const LABELS = /([\dbf?]{2,})_([\dio?]{2,})->([\dbf?]{2,})/y;
const WINDOW_FIELDS = ["size", "stride", "pad", "lhs_dilate", "rhs_dilate", "rhs_reversal"];

/** `1_2x3_4` as [[1, 2], [3, 4]]. */
function readPerDimension(cursor: Cursor, example: string, ...lengths: number[]): number[][] {
  const text = cursor.match(PER_DIMENSION)?.[0] ?? cursor.expected(`a value such as ${example}`);
  const dimensions = text.split("x").map((part) => part.split("_").map(Number));
  const start = cursor.offset - text.length;
  if (!dimensions.every(({ length }) => lengths.includes(length))) {
    cursor.fail(`expected a value such as ${example}, found "${text}"`, start);
  }
  if (!dimensions.every((numbers) => numbers.every(Number.isSafeInteger))) {
    cursor.fail(`a number in ${text} is too large`, start);
  }
  return dimensions;
}

export const readPadding = (cursor: Cursor): PaddingDimension[] =>
  readPerDimension(cursor, "0_1x2_2_1", 2, 3).map(([low = 0, high = 0, interior = 0]) => ({ low, high, interior }));

export function readWindow(cursor: Cursor): WindowDimension[] {
  cursor.expect("{");
  const start = cursor.offset;
  const fields = new Map<string, number[][]>();
  while (!cursor.eat("}")) {
    const field =
      WINDOW_FIELDS.find((name) => cursor.eat(name)) ?? cursor.expected(`one of ${WINDOW_FIELDS.join(", ")}`);
    if (fields.has(field)) cursor.fail(`${field} is given twice`);
    cursor.expect("=");
    fields.set(field, field === "pad" ? readPerDimension(cursor, "0_1x2_2", 2) : readPerDimension(cursor, "2x3", 1));
  }
  const sizes = fields.get("size") ?? [];
  for (const [field, { length }] of fields) {
    // XLA takes the dimensions that a reversal leaves out as not reversed.
    const fits = field === "rhs_reversal" ? length <= sizes.length : length === sizes.length;
    if (!fits) cursor.fail(`${field} has ${length} dimensions, but size has ${sizes.length}`, start);
  }
  return sizes.map((size, d) => ({
    size: at(size, 0),
    stride: fields.get("stride")?.[d]?.[0] ?? 1,
    padLow: fields.get("pad")?.[d]?.[0] ?? 0,
    padHigh: fields.get("pad")?.[d]?.[1] ?? 0,
    baseDilation: fields.get("lhs_dilate")?.[d]?.[0] ?? 1,
    windowDilation: fields.get("rhs_dilate")?.[d]?.[0] ?? 1,
    reversed: (fields.get("rhs_reversal")?.[d]?.[0] ?? 0) !== 0,
  }));
}

export function readDimLabels(cursor: Cursor): DimLabels {
  const [text, input = "", kernel = "", output = ""] =
    cursor.match(LABELS) ?? cursor.expected("labels such as b01f_01io->b01f");
  const refuse = (why: string): never => cursor.fail(`${text} ${why}`, cursor.offset - text.length);
  const rankOf = (labels: string): number => labels.replaceAll("?", "").length;
  if (rankOf(input) !== rankOf(kernel) || rankOf(input) !== rankOf(output)) {
    refuse("gives its three parts different ranks");
  }
  const find = (labels: string, label: string): number =>
    labels.includes(label) ? labels.indexOf(label) : refuse(`lacks "${label}" in ${labels}`);
  const spatial = (labels: string): number[] => range(rankOf(labels) - 2).map((d) => find(labels, String(d)));
  return {
    inputBatch: find(input, "b"),
    inputFeature: find(input, "f"),
    inputSpatial: spatial(input),
    kernelInput: find(kernel, "i"),
    kernelOutput: find(kernel, "o"),
    kernelSpatial: spatial(kernel),
    outputBatch: find(output, "b"),
    outputFeature: find(output, "f"),
    outputSpatial: spatial(output),
  };
}
