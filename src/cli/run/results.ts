// Values on their way out: to a person, to JSON, or to NumPy.
import { writeNpy } from "../../formats/npy.js";
import { writeNpz } from "../../formats/npz.js";
import { ensure, plural } from "../../ir/error.js";
import { at, range } from "../../ir/lists.js";
import { literalToJSON } from "../../ir/literal-json.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { printElement, printLiteral } from "../../ir/print/literal.js";
import { formatGeneral } from "../../ir/print/numbers.js";
import { arraysIn, elementCount, printShape, type Shape } from "../../ir/shape.js";
import { entriesOf, summarize, type Summary } from "../../tools/debug/summary.js";
import { printable } from "../../tools/diagnostic.js";
import { ensureCanWrite, print, writeOutput } from "../io/output.js";
import { formatOf } from "./value-files.js";

export interface ResultOptions {
  readonly output?: string;
  readonly json?: boolean;
  readonly resultNames?: readonly string[] | undefined;
}

/** The name of each of `count` arrays, unless they are other arrays than the file named, such as several devices'. */
export const namesFor = (count: number, { resultNames }: ResultOptions): readonly string[] | undefined =>
  resultNames?.length === count ? resultNames : undefined;

const MAX_ELEMENTS_SHOWN = 100;
const EDGE_ELEMENTS = 3;

export function formatNumber(value: number, digits = 6): string {
  if (Number.isFinite(value)) return formatGeneral(value, digits);
  return Number.isNaN(value) ? "nan" : `${value < 0 ? "-" : ""}inf`;
}

export const formatSummary = ({ min, max, mean, nans, infinities }: Summary): string =>
  Object.entries({ min, max, mean })
    .flatMap(([name, value]) => (value === undefined ? [] : [`${name}=${formatNumber(value)}`]))
    .concat(`nan=${nans}`, `inf=${infinities}`)
    .join(" ");

function formatArray(array: ArrayLiteral): string {
  const count = elementCount(array.shape);
  // An empty array may still have a billion rows of nothing.
  if (array.shape.dims.reduce((rows, size) => rows * (size || 1), 1) <= MAX_ELEMENTS_SHOWN) return printLiteral(array);
  if (count === 0) return `${printShape(array.shape)} {}`;
  const from = (start: number): string =>
    range(start, start + EDGE_ELEMENTS)
      .map((index) => printElement(array, index))
      .join(", ");
  const summary = formatSummary(summarize(entriesOf(array)));
  return `${printShape(array.shape)} {${from(0)}, ..., ${from(count - EDGE_ELEMENTS)}} ${summary}`;
}

/** The sign and the payload of a computed NaN are accidents, and only distract a reader. */
export const withPlainNaNs = (values: string): string => values.replace(/-?\bnan(\(0x\w+\))?/g, "nan");

/** A literal with each element of a tuple on its own line, and large arrays summarised. */
export function formatValue(value: Literal, indent = ""): string {
  if (value.kind !== "tuple") return value.kind === "array" ? withPlainNaNs(formatArray(value)) : printLiteral(value);
  const lines = value.elements.map((element) => `\n${indent}  ${formatValue(element, `${indent}  `)}`);
  return lines.length === 0 ? "()" : `(${lines.join(",")}\n${indent})`;
}

/** A line for each array, if the module's file names them. */
export function formatNamed(result: Literal, options: ResultOptions, lead = ""): string | undefined {
  const arrays = arraysOf(result);
  const lines = namesFor(arrays.length, options)?.map(
    (name, i) => `${lead}${printable(name)} = ${formatValue(at(arrays, i))}`,
  );
  return lines?.join("\n");
}

/** For refusing before a long run what cannot be written after it. */
export function ensureWritable(shape: Shape, { output = "-" }: ResultOptions): void {
  const count = arraysIn(shape).length;
  ensure(
    count === 1 || formatOf(output) !== "npy",
    () => `the result has ${plural(count, "array")}, and ${output} can hold one; write a .npz file`,
  );
  ensure(
    !/\.(safetensors|pb|pbtxt)(\.gz)?$/i.test(output),
    () => `a result cannot be written as ${output} asks; the formats are .npy, .npz, .json and text`,
  );
  ensureCanWrite(output);
}

/** A file's name decides, and failing that `--json`. */
export const resultFormat = ({ output = "-", json }: ResultOptions): ReturnType<typeof formatOf> =>
  formatOf(output) ?? (json ? "json" : undefined);

/** A file gets the value in full. `ensureWritable` must have passed. */
export function writeResult(result: Literal, options: ResultOptions): void {
  const { output = "-" } = options;
  const format = resultFormat(options);
  const arrays = arraysOf(result);
  const names = namesFor(arrays.length, options);
  const named = arrays.map((array, i) => [names?.[i] ?? `arr_${i}`, array] as const);
  if (format === "npz") writeOutput(output, writeNpz(named));
  else if (format === "npy") writeOutput(output, writeNpy(at(arrays, 0)));
  else if (format === "json") writeOutput(output, `${JSON.stringify(literalToJSON(result))}\n`);
  else if (output !== "-") writeOutput(output, `${printLiteral(result)}\n`);
  else print(formatNamed(result, options) ?? formatValue(result));
}
