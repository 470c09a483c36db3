import { formatGeneral } from "../ir/print/numbers.js";
import { unescapeString } from "../ir/strings.js";
import type { Cursor } from "./cursor.js";

type Kind = "string" | "int" | "ints" | "float";

/** In the order that XLA prints them. */
const KEYS = new Map<string, Kind>([
  ["op_type", "string"],
  ["op_name", "string"],
  ["source_file", "string"],
  ["source_line", "int"],
  ["source_end_line", "int"],
  ["source_column", "int"],
  ["source_end_column", "int"],
  ["profile_type", "ints"],
  ["deduplicated_name", "string"],
  ["scheduling_name", "string"],
  ["stack_frame_id", "int"],
  ["scheduler_cost_us", "float"],
  ["scheduler_cost_source", "string"],
  ["metadata_payload", "string"],
]);
/** XLA prints no metadata for an instruction that has only these. */
const MINOR_KEYS = /^(?:source_(?:end_)?(?:line|column)|profile_type|deduplicated_name)$/;

const PLAIN = String.raw`[ !#-&(-[\]-~]`;
// The repeat is bounded, as each one takes room on the stack of the regular expression.
const VALUES: Partial<Record<Kind, string>> = {
  string: String.raw`"(?!")${PLAIN}*(?:\\['"\\]${PLAIN}*){0,500}"`,
  int: String.raw`[1-9]\d{0,8}`,
};
const FIELDS = [...KEYS].map(([key, kind]) =>
  VALUES[kind] ? String.raw`(?:${key}=${VALUES[kind]}(?: (?!\})|(?=\})))?` : "",
);
/** Metadata that is already as XLA prints it, as nearly all is. */
const CANONICAL = new RegExp(String.raw`\{(?=op_|source_f|sch|sta)${FIELDS.join("")}\}`, "y");

/** "" for a value that XLA leaves out. */
function readValue(cursor: Cursor, key: string): string {
  switch (KEYS.get(key)) {
    case "string": {
      const text = cursor.string();
      // XLA escapes nothing in this one key.
      const isBare = key === "scheduling_name" && !/\\[^']/.test(text);
      return text && `"${isBare ? unescapeString(text) : text}"`;
    }
    case "int":
      return String(cursor.integer() || "");
    case "ints":
      return `{${cursor.integers().join()}}`.replace("{}", "");
    case "float":
      return formatGeneral(cursor.float(), 6);
    case undefined:
      return cursor.opaqueValue();
  }
}

function readFields(cursor: Cursor): [key: string, value: string][] {
  const given = cursor.record((key) => readValue(cursor, key));
  const keys = new Set([...KEYS.keys(), ...given.keys()]);
  return [...keys].map((key): [string, string] => [key, given.get(key) ?? ""]).filter(([, value]) => value !== "");
}

const printFields = (fields: readonly (readonly string[])[]): string =>
  `{${fields.map((field) => field.join("=")).join(" ")}}`;

/** An instruction's metadata, unless it says too little to print. Keys that we do not know come last. */
export function readMetadata(cursor: Cursor): string | undefined {
  const canonical = cursor.take(CANONICAL);
  if (canonical) return canonical;
  const fields = readFields(cursor);
  return fields.every(([key]) => MINOR_KEYS.test(key)) ? undefined : printFields(fields);
}

/** A sharding's metadata: one `{…}`, or a list of them. */
export function readMetadataList(cursor: Cursor): string[] {
  const read = (): string => printFields(readFields(cursor));
  return cursor.looksAt(/\{\s*\{/y) ? cursor.list("{", "}", read) : [read()];
}
