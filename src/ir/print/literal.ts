import { isComplex, isFloat, typeInfo } from "../element-type.js";
import { at } from "../lists.js";
import { scalarAt, type ArrayLiteral, type Literal } from "../literal.js";
import { bitsAt, mantissaAt, payloadTest } from "../nan-payloads.js";
import { printShape, printShapeWithLayout, type Shape } from "../shape.js";
import { formatDouble, formatGeneral, formatSingle } from "./numbers.js";

const BATCH = 4096;

function printNaN(literal: ArrayLiteral, index: number): string {
  const { exponentBits, mantissaBits } = typeInfo[literal.shape.type];
  const sign = bitsAt(literal, index) >> BigInt(exponentBits + mantissaBits) ? "-" : "";
  return payloadTest(literal, "any")(index) ? `${sign}nan(0x${mantissaAt(literal, index).toString(16)})` : `${sign}nan`;
}

/** With as many digits as XLA uses to make the value read back. */
function printFloat(literal: ArrayLiteral, index: number): string {
  const value = Number(scalarAt(literal, index));
  if (Number.isNaN(value)) return printNaN(literal, index);
  if (!Number.isFinite(value)) return value < 0 ? "-inf" : "inf";
  if (literal.data instanceof Float32Array) return formatSingle(value);
  const { format, mantissaBits } = typeInfo[literal.shape.type];
  return format ? formatGeneral(value, Math.ceil((mantissaBits + 1) * Math.log10(2)) + 1) : formatDouble(value);
}

/** Element `index` in row-major order. */
export function printElement(literal: ArrayLiteral, index: number): string {
  const { type, dims } = literal.shape;
  if (isFloat(type)) return printFloat(literal, index);
  if (isComplex(type)) return `(${printFloat(literal, 2 * index)}, ${printFloat(literal, 2 * index + 1)})`;
  const value = scalarAt(literal, index);
  return String(type === "pred" && dims.length === 0 ? value !== 0 : value);
}

function elementPrinter(literal: ArrayLiteral): (index: number) => string {
  const { shape, data } = literal;
  if (shape.type === "f32" && data instanceof Float32Array) {
    return (index) => (Number.isFinite(data[index]) ? formatSingle(data[index]!) : printFloat(literal, index));
  }
  if (!typeInfo[shape.type].format) return (index) => printElement(literal, index);
  // A narrow float has few values, and a large array repeats them.
  const texts = new Map<unknown, string>();
  return (index) => {
    let text = texts.get(data[index]);
    if (text === undefined) texts.set(data[index], (text = printFloat(literal, index)));
    return text;
  };
}

/** Joined a batch at a time, so that millions of small strings are never alive at once. */
function joinItems(count: number, print: (i: number) => string): string {
  const batches: string[] = [];
  for (let start = 0; start < count; start += BATCH) {
    const items: string[] = [];
    for (let i = start; i < Math.min(start + BATCH, count); i++) items.push(print(i));
    batches.push(items.join(", "));
  }
  return batches.join(", ");
}

function printArray(literal: ArrayLiteral): string {
  const { dims } = literal.shape;
  if (dims.length === 0) return printElement(literal, 0);
  const print = elementPrinter(literal);
  let index = 0;
  const printDimension = (d: number, position: number): string => {
    const size = at(dims, d);
    const isInnermost = d === dims.length - 1;
    const items = joinItems(size, isInnermost ? () => print(index++) : (i) => printDimension(d + 1, i));
    if (isInnermost) return d === 0 || size <= 1 ? `{${items}}` : `{ ${items} }`;
    return dims.length > 3 && d > 0 ? `{ /*i${d - 1}=${position}*/${size > 0 ? " " : ""}${items} }` : `{ ${items} }`;
  };
  return printDimension(0, 0);
}

function literalPrinter(lead: (shape: Shape) => string): (literal: Literal) => string {
  return function print(literal: Literal): string {
    if (literal.kind === "tuple") return `( ${literal.elements.map(print).join(", ")} )`;
    return literal.kind === "token" ? "token" : lead(literal.shape) + printArray(literal);
  };
}

/** A value as text, led by its shape: `f32[2] {1, 2}`. */
export const printLiteral = literalPrinter((shape) => `${printShape(shape)} `);
export const printLiteralWithLayout = literalPrinter((shape) => `${printShapeWithLayout(shape)} `);
export const printValues = literalPrinter(() => "");
