// The elements of constants, with every bit kept.
import { componentType, isFloat, partsOf, typeInfo, type ElementType } from "../../../ir/element-type.js";
import { at, range } from "../../../ir/lists.js";
import { bytesOf, scalarAt, type ArrayLiteral } from "../../../ir/literal.js";
import { elementCount } from "../../../ir/shape.js";
import { hexOf, list } from "./syntax.js";

/** MLIR's printer turns to hex above this many elements. */
const MOST_LISTED = 100;

/** What MLIR prints for a constant whose value is left out. */
export const ELIDED = "dense_resource<__elided__>";

function roundedTo(type: ElementType, value: number): number {
  return type === "f32" ? Math.fround(value) : (typeInfo[type].format?.round(value) ?? value);
}

/** A finite float as `1.000000e+00`, with more digits where those do not read back. */
export function floatText(type: ElementType, value: number): string {
  if (Object.is(value, -0)) return "-0.000000e+00";
  let text = value.toExponential(6);
  if (roundedTo(type, Number(text)) !== value) text = type === "f64" ? value.toExponential() : value.toExponential(8);
  return text.replace(/e([+-])(\d)$/, "e$10$2");
}

function entryText(literal: ArrayLiteral, index: number): string {
  const type = componentType(literal.shape.type);
  const value = scalarAt(literal, index);
  if (type === "pred") return value ? "true" : "false";
  if (!isFloat(type)) return String(value);
  if (Number.isFinite(value)) return floatText(type, Number(value));
  const width = literal.data.BYTES_PER_ELEMENT;
  const bytes = bytesOf(literal).subarray(index * width, (index + 1) * width);
  return `0x${hexOf(bytes.toReversed())}`;
}

const elementText = (literal: ArrayLiteral, index: number): string =>
  partsOf(literal.shape.type) === 2
    ? `(${entryText(literal, 2 * index)},${entryText(literal, 2 * index + 1)})`
    : entryText(literal, index);

function isSplat(bytes: Uint8Array, count: number): boolean {
  const width = bytes.length / count;
  for (let i = width; i < bytes.length; i++) if (bytes[i] !== bytes[i - width]) return false;
  return true;
}

function listed(literal: ArrayLiteral, count: number): string {
  let rows = range(count).map((index) => elementText(literal, index));
  for (const size of literal.shape.dims.toReversed()) {
    const items = rows;
    rows = range(items.length / size).map((row) => list(items.slice(row * size, (row + 1) * size)));
  }
  return at(rows, 0);
}

/** `dense<…>`, without its type. */
export function denseElements(literal: ArrayLiteral): string {
  const { shape } = literal;
  const count = elementCount(shape);
  const bytes = bytesOf(literal);
  if (count === 0) return "dense<>";
  if (isSplat(bytes, count)) return `dense<${elementText(literal, 0)}>`;
  // Versions of MLIR differ on how elements narrower than a byte lie in hex.
  const hasWholeBytes = shape.type !== "pred" && typeInfo[shape.type].bits >= 8;
  return count > MOST_LISTED && hasWholeBytes ? `dense<"0x${hexOf(bytes)}">` : `dense<${listed(literal, count)}>`;
}
