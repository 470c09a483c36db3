// What any instruction may carry. Each is read into the text that XLA would print.
import type { Annotations } from "../ir/instruction.js";
import { LIMITS } from "../ir/limits.js";
import { formatGeneral } from "../ir/print/numbers.js";
import { unescapeString } from "../ir/strings.js";
import { dictionaryEnd, type Cursor } from "./cursor.js";
import { readMetadata } from "./metadata.js";
import { readSharding } from "./sharding.js";

export type AnnotationName = keyof Annotations;

/** A string or a `{…}`. XLA holds both as a string, and prints it bare if it is one balanced dictionary. */
export function readConfig(cursor: Cursor): string {
  if (cursor.sees("{")) return cursor.dictionary();
  const text = cursor.string();
  if (!/^(?: |\\[nrt])*\{/.test(text.slice(0, 200))) return `"${text}"`;
  const bare = unescapeString(text).trim();
  const isFaithful = !bare.includes("\ufffd") && !bare.includes("\r");
  return isFaithful && dictionaryEnd(bare, 0) === bare.length ? bare : `"${text}"`;
}

/** Sorted by key; a repeated key keeps its last value. */
export function readFrontendAttributes(cursor: Cursor): string | undefined {
  const entries = new Map(cursor.list("{", "}", () => [cursor.key(), readConfig(cursor)] as const));
  const keys = [...entries.keys()].sort();
  return keys.length === 0 ? undefined : `{${keys.map((key) => `${key}=${entries.get(key)}`).join()}}`;
}

function readStatistics(cursor: Cursor): string | undefined {
  const entries = cursor.list("{", "}", () => `${cursor.key()}=${formatGeneral(cursor.float(), 6)}`);
  return entries.length < 2 ? undefined : `{${entries.join()}}`;
}

/** `{"name" {1}}`, or a tuple of such. */
function readOriginalArrays(cursor: Cursor, depth: number): string {
  if (depth > LIMITS.nesting) cursor.fail(`tuples nest deeper than the limit of ${LIMITS.nesting}`);
  if (cursor.sees("(")) return `(${cursor.list("(", ")", () => readOriginalArrays(cursor, depth + 1)).join(", ")})`;
  cursor.expect("{");
  const name = cursor.sees("}") ? "" : cursor.string().replace(/\\(.)/g, (escape, c) => (c === "'" ? "'" : escape));
  const index = cursor.sees("{") ? cursor.integers() : [];
  cursor.expect("}");
  return name ? `{"${name}"${index.length > 0 ? ` {${index.join()}}` : ""}}` : "{}";
}

function readOrigin(cursor: Cursor): string {
  cursor.expect("{");
  const value = cursor.take(/\[synthetic_call\]/y) ?? (cursor.sees("}") ? "()" : readOriginalArrays(cursor, 0));
  const callers = cursor.eat(",") ? `,${cursor.balanced("[")}` : "";
  cursor.expect("}");
  return `{${value}${callers}}`;
}

type Reader = (cursor: Cursor) => string | undefined;

const READERS: Readonly<Record<AnnotationName, Reader>> = {
  sharding: (cursor) => cursor.remembered(readSharding),
  frontend_attributes: (cursor) => cursor.remembered(readFrontendAttributes),
  statistics: readStatistics,
  origin: readOrigin,
  metadata: readMetadata,
  backend_config(cursor) {
    const config = readConfig(cursor);
    return config === '""' ? undefined : config;
  },
};

export const ANNOTATION_NAMES = Object.keys(READERS);
const NAMES = new Set(ANNOTATION_NAMES);
export const isAnnotation = (name: string): name is AnnotationName => NAMES.has(name);
export const readAnnotation = (cursor: Cursor, name: AnnotationName): string | undefined => READERS[name](cursor);
