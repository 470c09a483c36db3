// The settings of a typed-FFI call. Its backend config is an MLIR dictionary: `{uplo = 76 : ui8, lower = true}`.
import { isJsonObject, type BackendConfig } from "../ir/annotations/backend-config.js";
import { fail, HloError, resultOrFault } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { Cursor, readWhole } from "../ir/text/cursor.js";
import { mustBe, refuse } from "./library-calls.js";

/** `null` stands for a value that no target here reads, such as an array. */
type Setting = number | boolean | string | null;

const STRING_ESCAPE = /\\(?:([\da-fA-F]{2})|(.))/gs;
const ESCAPED_LETTERS: Readonly<Record<string, string>> = { n: "\n", t: "\t" };
const QUOTED = /"(?:[^"\\]|\\.)*"/sy;
const HEXADECIMAL = /0x[\da-fA-F]+/y;

/** MLIR escapes a byte as two hexadecimal digits. */
function readString(cursor: Cursor): string {
  const quoted = cursor.take(QUOTED) ?? cursor.expected("a string");
  return quoted
    .slice(1, -1)
    .replace(STRING_ESCAPE, (_, hex: string | undefined, letter: string) =>
      hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPED_LETTERS[letter] ?? letter),
    );
}

/** A float that has no short decimal form, such as an infinity, is written as its bits. */
function fromHexadecimal(digits: string, type: string): number | null {
  const bytes = new DataView(new ArrayBuffer(8));
  bytes.setBigUint64(0, BigInt(digits));
  if (type === "f64") return bytes.getFloat64(0);
  if (type === "f32") return bytes.getFloat32(4);
  return type.includes("f") ? null : Number(digits);
}

function readNumber(cursor: Cursor): Setting {
  const digits = cursor.take(HEXADECIMAL);
  const value = digits ?? cursor.float();
  const type = cursor.eat(":") ? cursor.name("a type") : "i64";
  if (typeof value === "string") return fromHexadecimal(value, type);
  return type === "i1" ? value !== 0 : value;
}

/** Up to the comma or brace that ends it. */
function skipValue(cursor: Cursor): null {
  for (let depth = 0; depth > 0 || !(cursor.sees(",") || cursor.sees("}"));) {
    if (cursor.take(QUOTED) || cursor.eat("->")) continue;
    if (cursor.take(/[<([{]/y)) depth++;
    else if (cursor.take(/[>)\]}]/y)) depth--;
    else if (!cursor.take(/[^"]/y)) cursor.expected('"}"');
  }
  return null;
}

function readSetting(cursor: Cursor): Setting {
  if (cursor.sees('"')) return readString(cursor);
  if (cursor.looksAt(/-?\d/y)) return readNumber(cursor);
  const truth = cursor.take(/(?:true|false)\b/y);
  return truth ? truth === "true" : skipValue(cursor);
}

function readEntry(cursor: Cursor): [string, Setting] {
  const key = cursor.sees('"') ? readString(cursor) : cursor.name();
  return [key, cursor.eat("=") ? readSetting(cursor) : null];
}

/** The CPU and GPU backends wrap the attributes of a call in a config of their own. */
export function ffiAttributesIn({ json, content }: BackendConfig): string {
  if (!json) return content;
  const own = json.custom_call_config ?? json.custom_call_backend_config;
  const attributes = isJsonObject(own) ? own.attributes : undefined;
  if (typeof attributes === "string") return attributes || "{}";
  return isJsonObject(own) ? "{}" : content;
}

/** Each reader refuses a setting of another kind, and one that is missing unless it is given a `fallback`. */
export class FfiSettings {
  readonly #settings: ReadonlyMap<string, Setting>;

  constructor(instr: Instruction) {
    const text = (instr.backendConfig && ffiAttributesIn(instr.backendConfig).trim()) || "{}";
    const entries = resultOrFault(() => readWhole(text, (cursor) => cursor.list("{", "}", () => readEntry(cursor))));
    // The fault's place is in the config's own text, so it is left to the instruction to give one.
    if (entries instanceof HloError) fail(`its backend config is not a dictionary of settings: ${entries.message}`);
    this.#settings = new Map(entries);
  }

  has(key: string): boolean {
    return this.#settings.has(key);
  }

  /** Refuses a call that has any other setting, since that could change its result. */
  ensureOnly(known: readonly string[]): void {
    const other = [...this.#settings.keys()].find((key) => !known.includes(key));
    if (other !== undefined) refuse(`its backend config sets the unknown field "${other}"`);
  }

  integer(key: string, fallback?: number): number {
    const value = this.#get(key, fallback);
    return typeof value === "number" && Number.isSafeInteger(value) ? value : mustBe(key, "an integer");
  }

  float(key: string, fallback?: number): number {
    const value = this.#get(key, fallback);
    return typeof value === "number" ? value : mustBe(key, "a number");
  }

  boolean(key: string, fallback?: boolean): boolean {
    const value = this.#get(key, fallback);
    return typeof value === "boolean" ? value : mustBe(key, "true or false");
  }

  string(key: string, fallback?: string): string {
    const value = this.#get(key, fallback);
    return typeof value === "string" ? value : mustBe(key, "a string");
  }

  /** One of `letters`, which is given by its character code. */
  letter<Letter extends string>(key: string, letters: readonly Letter[]): Letter {
    const code = this.integer(key);
    return (
      letters.find((letter) => letter.charCodeAt(0) === code) ??
      mustBe(key, letters.map((letter) => `${letter.charCodeAt(0)} (${letter})`).join(" or "))
    );
  }

  #get(key: string, fallback: Setting | undefined): Setting | undefined {
    return this.has(key) ? this.#settings.get(key) : (fallback ?? fail(`its backend config lacks "${key}"`));
  }
}
