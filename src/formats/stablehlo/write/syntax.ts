// MLIR's spelling of strings, symbols, types and attributes.
import { fail } from "../../../ir/error.js";
import { isArray, UNBOUNDED, type ArrayShape, type Shape } from "../../../ir/shape.js";
import { unescapeBytes } from "../../../ir/text/strings.js";
import { TYPE_NAMES } from "../names.js";

/** Attributes by name, each as its text. `true` is a unit attribute, and anything falsy is left out. */
export type Attributes = Readonly<Record<string, string | boolean | undefined>>;

const HEX_DIGITS = new TextEncoder().encode("0123456789ABCDEF");
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const NEEDS_ESCAPE = /[^ -~]|["\\]/;
const IDENTIFIER = /^[A-Za-z_][\w$.]*$/;

export function hexOf(bytes: Uint8Array): string {
  const text = new Uint8Array(2 * bytes.length);
  for (let i = 0; i < bytes.length; i++) {
    text[2 * i] = HEX_DIGITS[bytes[i]! >> 4]!;
    text[2 * i + 1] = HEX_DIGITS[bytes[i]! & 15]!;
  }
  return new TextDecoder().decode(text);
}

function quoteBytes(bytes: Uint8Array): string {
  const text = new Uint8Array(3 * bytes.length);
  let length = 0;
  for (const byte of bytes) {
    if (byte >= 0x20 && byte < 0x7f && byte !== QUOTE && byte !== BACKSLASH) {
      text[length++] = byte;
      continue;
    }
    text[length++] = BACKSLASH;
    text[length++] = HEX_DIGITS[byte >> 4]!;
    text[length++] = HEX_DIGITS[byte & 15]!;
  }
  return `"${new TextDecoder().decode(text.subarray(0, length))}"`;
}

export const quote = (text: string): string =>
  NEEDS_ESCAPE.test(text) ? quoteBytes(new TextEncoder().encode(text)) : `"${text}"`;

/** A string that is held with HLO's escapes. Its bytes need not be UTF-8. */
export const requote = (written: string): string =>
  NEEDS_ESCAPE.test(written) ? quoteBytes(unescapeBytes(written)) : `"${written}"`;

/** A key or a symbol, in quotes if it needs them. */
export const spellName = (name: string): string => (IDENTIFIER.test(name) ? name : quote(name));
export const symbol = (name: string): string => `@${spellName(name)}`;

export const list = (items: readonly (string | number | boolean)[]): string => `[${items.join(", ")}]`;
export const i32 = (value: number): string => `${value} : i32`;
export const i64 = (value: number | bigint): string => `${value} : i64`;
export const i64Array = (values: readonly number[]): string =>
  values.length > 0 ? `array<i64: ${values.join(", ")}>` : "array<i64>";

/** Rows of integers, the shorter filled with -1. */
export function matrix(rows: readonly (readonly number[])[], leastWidth = 0): string {
  const width = rows.reduce((most, { length }) => Math.max(most, length), leastWidth);
  const filled = rows.map((row) => list(Array.from({ length: width }, (_, i) => row[i] ?? -1)));
  return `dense<${rows.length > 0 ? list(filled) : ""}> : tensor<${rows.length}x${width}xi64>`;
}

export const indexVector = (values: readonly (number | string)[]): string =>
  `dense<${values.length > 0 ? list(values) : ""}> : tensor<${values.length}xindex>`;

/** `#stablehlo.gather<offset_dims = [1], …>`, without the lists that are empty. */
export function record(name: string, fields: Readonly<Record<string, number | readonly number[]>>): string {
  const given = Object.entries(fields).filter(([, value]) => typeof value === "number" || value.length > 0);
  const texts = given.map(([key, value]) => `${key} = ${typeof value === "number" ? value : list(value)}`);
  return `#${name}<${texts.join(", ")}>`;
}

/** Sorted, as MLIR prints it; empty if there is no attribute. */
export function dictionary(attributes: Attributes): string {
  const names = Object.keys(attributes).filter((name) => attributes[name]);
  if (names.length === 0) return "";
  const entries = names
    .sort()
    .map((name) => spellName(name) + (attributes[name] === true ? "" : ` = ${attributes[name]}`));
  return `{${entries.join(", ")}}`;
}

/** `text` after `lead`, unless it is empty. */
export const after = (lead: string, text: string): string => text && lead + text;

function arrayType(kind: "tensor" | "memref", { type, dims, dynamic }: ArrayShape): string {
  const sizes = dims.map((size, d) => (dynamic?.[d] ? "?x" : `${size}x`)).join("");
  const bounds = dynamic && dims.map((size, d) => (dynamic[d] && size !== UNBOUNDED ? size : "?"));
  const encoding = bounds?.some((bound) => bound !== "?") ? `, #stablehlo.bounds<${bounds.join(", ")}>` : "";
  return `${kind}<${sizes}${TYPE_NAMES.get(type)}${encoding}>`;
}

export function typeOf(shape: Shape): string {
  if (isArray(shape)) return arrayType("tensor", shape);
  if (shape.type === "tuple") return `tuple<${shape.elements.map(typeOf).join(", ")}>`;
  if (shape.type === "buffer") return arrayType("memref", shape.array);
  return shape.type === "token" ? "!stablehlo.token" : fail("StableHLO has no opaque type");
}

const CLOSERS = new Map([
  ["{", "}"],
  ["[", "]"],
  ["(", ")"],
  ["<", ">"],
]);

/**
 * Whether text that HLO carries for MLIR is one dictionary, which ends where the text does. Only then may it stand in
 * the output unquoted.
 */
export function isDictionary(text: string): boolean {
  if (!/^\{\s*(?:\}|[A-Za-z_"])/.test(text)) return false;
  const expected: string[] = [];
  let isInValue = false;
  for (let i = 0; i < text.length; i++) {
    const character = text.charAt(i);
    const closer = CLOSERS.get(character);
    if (closer) expected.push(closer);
    else if (character === '"') {
      for (i++; i < text.length && text[i] !== '"'; i += text[i] === "\\" ? 2 : 1) if (text[i] === "\n") return false;
    } else if (text.startsWith("->", i)) i++;
    else if ("}])>".includes(character)) {
      if (expected.pop() !== character) return false;
      if (expected.length === 0) return i === text.length - 1;
    } else if (character === "/" || (character === ":" && !isInValue)) return false;
    else if (expected.length === 1 && (character === "=" || character === ",")) isInValue = character === "=";
  }
  return false;
}
