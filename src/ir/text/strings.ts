// The C escapes of HLO's strings. A string is bytes, and may hold a kernel of many megabytes.
import { fail } from "../error.js";

const code = (character: string): number => character.charCodeAt(0);
const [BACKSLASH, ZERO] = [code("\\"), code("0")];

/** Each letter that may follow a backslash, and the byte that it stands for. XLA writes only the first six. */
const LETTERS = Object.entries({ n: 10, r: 13, t: 9, '"': 34, "'": 39, "\\": 92, a: 7, b: 8, f: 12, v: 11, "?": 63 });
const BYTE_OF = new Map(LETTERS.map(([letter, byte]) => [code(letter), byte]));
const LETTER_OF = new Map(LETTERS.slice(0, 6).map(([letter, byte]) => [byte, code(letter)]));
const NEEDS_ESCAPE = /[^ -~]|["'\\]/;
const WIDE_ESCAPE = /^(?:[xX]0*([\da-fA-F]{1,2})(?![\da-fA-F])|u([\da-fA-F]{4})|U00((?:0[\da-fA-F]|10)[\da-fA-F]{4}))/;

const encode = (text: string): Uint8Array => new TextEncoder().encode(text);
const decode = (bytes: Uint8Array): string => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
const isOctal = (byte = 0): boolean => byte >= ZERO && byte < ZERO + 8;

/** Works in place, as no escape is shorter than what it stands for. */
export function unescapeBytes(written: string): Uint8Array {
  const bytes = encode(written);
  let length = 0;
  for (let i = 0; i < bytes.length;) {
    const byte = bytes[i++]!;
    if (byte !== BACKSLASH) bytes[length++] = byte;
    else if (isOctal(bytes[i])) {
      let value = 0;
      for (const end = i + 3; i < end && isOctal(bytes[i]); i++) value = value * 8 + bytes[i]! - ZERO;
      bytes[length++] = value < 256 ? value : fail(`\\${value.toString(8)} is not a byte`);
    } else if (BYTE_OF.has(bytes[i]!)) bytes[length++] = BYTE_OF.get(bytes[i++]!)!;
    else {
      const rest = String.fromCharCode(...bytes.subarray(i, i + 10));
      const [escape, hex, short, long] = WIDE_ESCAPE.exec(rest) ?? fail(`\\${rest.charAt(0)} is not an escape`);
      const value = Number.parseInt(hex ?? short ?? long ?? "", 16);
      for (const part of hex ? [value] : encode(String.fromCodePoint(value))) bytes[length++] = part;
      i += escape.length;
    }
  }
  return bytes.subarray(0, length);
}

export function escapeBytes(bytes: Uint8Array): string {
  const text = new Uint8Array(4 * bytes.length);
  let length = 0;
  for (const byte of bytes) {
    const letter = LETTER_OF.get(byte);
    if (letter === undefined && byte >= 0x20 && byte < 0x7f) text[length++] = byte;
    else {
      text[length++] = BACKSLASH;
      if (letter !== undefined) text[length++] = letter;
      else for (let shift = 6; shift >= 0; shift -= 3) text[length++] = ZERO + ((byte >> shift) & 7);
    }
  }
  return decode(text.subarray(0, length));
}

/** What the text between a string's quotes stands for. */
export const unescapeString = (written: string): string =>
  written.includes("\\") ? decode(unescapeBytes(written)) : written;

/** The text that XLA would put between the quotes. */
export const escapeString = (text: string): string => (NEEDS_ESCAPE.test(text) ? escapeBytes(encode(text)) : text);

/** The text between a string's quotes, with its escapes as XLA would write them. */
export const normalizeEscapes = (written: string): string =>
  NEEDS_ESCAPE.test(written) ? escapeBytes(unescapeBytes(written)) : written;
