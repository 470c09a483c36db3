// The C escapes of HLO's strings. A string is bytes, so escapes are read and written through text of one byte a character.
import { fail } from "./error.js";

const NAMED = new Map(Object.entries({ n: "\n", r: "\r", t: "\t", a: "\x07", b: "\b", f: "\f", v: "\v" }));
const WRITTEN = new Map(Object.entries({ "\n": "n", "\r": "r", "\t": "t", '"': '"', "'": "'", "\\": "\\" }));
const ESCAPE = /\\(?:([0-7]{1,3})|[xX]([\da-fA-F]+)|u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|([^]?))/g;

const toBytes = (text: string): string =>
  text.replace(/[^\0-\x7f]{1,4096}/gu, (run) => String.fromCharCode(...new TextEncoder().encode(run)));
const fromBytes = (bytes: string): string =>
  bytes.replace(/[\x80-\xff]+/g, (run) => new TextDecoder().decode(Uint8Array.from(run, (c) => c.charCodeAt(0))));

function unescapeBytes(written: string): string {
  const read = (escape: string, octal?: string, hex?: string, short?: string, long?: string, other = ""): string => {
    const point = short ?? long;
    if (point) return toBytes(String.fromCodePoint(Number.parseInt(point, 16)));
    const byte = octal ? Number.parseInt(octal, 8) : hex ? Number.parseInt(hex, 16) : Infinity;
    if (byte < 256) return String.fromCharCode(byte);
    return NAMED.get(other) ?? (/^["'?\\]$/.test(other) ? other : fail(`${escape} is not an escape`));
  };
  return toBytes(written).replace(ESCAPE, read);
}

const escapeBytes = (bytes: string): string =>
  bytes.replace(/[^ -~]|["'\\]/g, (c) => `\\${WRITTEN.get(c) ?? c.charCodeAt(0).toString(8).padStart(3, "0")}`);

/** What the text between a string's quotes stands for. */
export const unescapeString = (written: string): string =>
  written.includes("\\") ? fromBytes(unescapeBytes(written)) : written;

/** The text that XLA would put between the quotes. */
export const escapeString = (text: string): string => escapeBytes(toBytes(text));

/** The text between a string's quotes, with its escapes as XLA would write them. */
export const normalizeEscapes = (written: string): string =>
  /[^ -~]|["'\\]/.test(written) ? escapeBytes(unescapeBytes(written)) : written;
