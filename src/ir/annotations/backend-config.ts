import { isInteger, isLosslessNumber, isSafeNumber, parse, stringify } from "lossless-json";
import { fail } from "../error.js";
import { Cursor } from "../text/cursor.js";
import { contentOf, readText, spellText } from "../text/embedded.js";

/** A JSON value. An integer that a double cannot hold is a bigint. */
export type Json = null | boolean | number | bigint | string | readonly Json[] | JsonObject;

/** A JSON object. */
export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

/** Whether a part of a config is an object, as opposed to a list or a scalar. */
export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const readNumber = (text: string): number | bigint =>
  isInteger(text) && !isSafeNumber(text) ? BigInt(text) : Number(text);

/** Without `parseNumber`, each number keeps its digits as written. */
function parseObject(text: string, parseNumber?: (text: string) => unknown): JsonObject | undefined {
  try {
    const value = parse(text, undefined, parseNumber);
    return text.trimStart().startsWith("{") && isJsonObject(value) ? value : undefined;
  } catch {
    // A config is in its backend's own language, which need not be JSON.
    return undefined;
  }
}

const withSortedKeys = (_: string, value: unknown): unknown =>
  isJsonObject(value) && !isLosslessNumber(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** An instruction's `backend_config`: any text, and most often JSON. It is immutable, and decoded when first asked. */
export class BackendConfig {
  #decoded: { readonly json: JsonObject | undefined } | undefined;
  #key: string | undefined;

  private constructor(
    /** As XLA prints it: a bare `{…}`, or a quoted string. */
    readonly text: string,
  ) {}

  static of(content: JsonObject | string): BackendConfig {
    return new BackendConfig(spellText(typeof content === "string" ? content : (stringify(content) ?? "{}")));
  }

  /** @internal */
  static read(cursor: Cursor): BackendConfig | undefined {
    const text = readText(cursor);
    return text === '""' ? undefined : new BackendConfig(text);
  }

  /** The string that the backend gets. */
  get content(): string {
    return contentOf(this.text);
  }

  /** Its settings, if it is a JSON object. */
  get json(): JsonObject | undefined {
    this.#decoded ??= { json: parseObject(this.content, readNumber) };
    return this.#decoded.json;
  }

  /** @internal Equal for configs that differ only in spacing and in the order of their keys. */
  get key(): string {
    this.#key ??= stringify(parseObject(this.content), withSortedKeys) ?? this.text;
    return this.#key;
  }

  /** With these settings set or, where `undefined`, removed. Every other keeps its digits. It must be a JSON object. */
  with(changes: JsonObject): BackendConfig {
    const settings = parseObject(this.content) ?? fail("the backend config is not a JSON object");
    return BackendConfig.of({ ...settings, ...changes });
  }
}
