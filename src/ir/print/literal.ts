import { isComplex, isFloat, typeInfo } from "../element-type.js";
import { at } from "../lists.js";
import { bytesOf, scalarAt, type ArrayLiteral, type Literal } from "../literal.js";
import { printShape, printShapeWithLayout, type Shape } from "../shape.js";

/** C's `%.{digits}g`. */
export function formatGeneral(value: number, digits: number): string {
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  const [mantissa = "", exponentText = ""] = value.toExponential(digits - 1).split("e");
  const exponent = Number(exponentText);
  const trim = (text: string): string => (text.includes(".") ? text.replace(/\.?0*$/, "") : text);
  if (exponent >= -4 && exponent < digits) return trim(value.toFixed(digits - 1 - exponent));
  return `${trim(mantissa)}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}

function printNaN(literal: ArrayLiteral, index: number): string {
  const { format, exponentBits, mantissaBits } = typeInfo[literal.shape.type];
  const width = literal.data.BYTES_PER_ELEMENT;
  const bytes = bytesOf(literal).subarray(index * width, (index + 1) * width);
  const bits = bytes.reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n);
  const sign = bits >> BigInt(exponentBits + mantissaBits) ? "-" : "";
  const payload = BigInt.asUintN(mantissaBits, bits);
  const isPlain = (format && format.specials !== "ieee") || payload === 1n << BigInt(mantissaBits - 1);
  return isPlain ? `${sign}nan` : `${sign}nan(0x${payload.toString(16)})`;
}

/** With as many digits as XLA uses to make the value read back. */
function printFloat(literal: ArrayLiteral, index: number): string {
  const value = Number(scalarAt(literal, index));
  if (Number.isNaN(value)) return printNaN(literal, index);
  if (!Number.isFinite(value)) return value < 0 ? "-inf" : "inf";
  const { format, mantissaBits } = typeInfo[literal.shape.type];
  const enough = Math.ceil((mantissaBits + 1) * Math.log10(2)) + 1;
  if (format) return formatGeneral(value, enough);
  const isSingle = literal.data instanceof Float32Array;
  const short = formatGeneral(value, isSingle ? 6 : 15);
  return (isSingle ? Math.fround(Number(short)) : Number(short)) === value ? short : formatGeneral(value, enough);
}

/** Element `index` in row-major order. */
export function printElement(literal: ArrayLiteral, index: number): string {
  const { type, dims } = literal.shape;
  if (isFloat(type)) return printFloat(literal, index);
  if (isComplex(type)) return `(${printFloat(literal, 2 * index)}, ${printFloat(literal, 2 * index + 1)})`;
  const value = scalarAt(literal, index);
  return String(type === "pred" && dims.length === 0 ? value !== 0 : value);
}

function printArray(literal: ArrayLiteral): string {
  const { dims } = literal.shape;
  let index = 0;
  const printDimension = (d: number, position: number): string => {
    if (d === dims.length) return printElement(literal, index++);
    const size = at(dims, d);
    const items = Array.from({ length: size }, (_, i) => printDimension(d + 1, i)).join(", ");
    if (d === dims.length - 1) return d === 0 || size <= 1 ? `{${items}}` : `{ ${items} }`;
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
