// The fields of `metadata={…}`, each as XLA would print its value.
import { formatGeneral } from "../print/numbers.js";
import { Cursor, stringEnd } from "../text/cursor.js";
import { unescapeString } from "../text/strings.js";

type Kind = "string" | "int" | "ints" | "float";

export const FRAME_KEY = "stack_frame_id";

/** In the order that XLA prints them. The frame's id follows these. */
const LEADING_KEYS = new Map<string, Kind>([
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
]);

const KEYS = new Map<string, Kind>([
  ...LEADING_KEYS,
  [FRAME_KEY, "int"],
  ["scheduler_cost_us", "float"],
  ["scheduler_cost_source", "string"],
  ["metadata_payload", "string"],
]);

/** XLA prints no metadata for an instruction that has only these. */
const MINOR_KEYS = new Set([
  "source_line",
  "source_end_line",
  "source_column",
  "source_end_column",
  "profile_type",
  "deduplicated_name",
]);

export type Fields = ReadonlyMap<string, string>;

/** The printed fields on either side of the frame's id, which only the printer of a whole module knows. */
export interface Spelling {
  readonly leading: string;
  readonly trailing: string;
  readonly frameId: number;
}

const PLAIN = String.raw`[ !#-&(-[\]-~]`;

// The repeat is bounded, as each one takes room on the stack of the regular expression.
const VALUES = new Map<Kind, string>([
  ["string", String.raw`"(?!")${PLAIN}*(?:\\['"\\]${PLAIN}*){0,500}"`],
  ["int", String.raw`[1-9]\d{0,8}`],
]);

const CANONICAL_FIELDS = [...LEADING_KEYS].map(([key, kind]) =>
  VALUES.has(kind) ? String.raw`(?:${key}=${VALUES.get(kind)}(?: (?!\})|(?=\})))?` : "",
);

/** Metadata that is already as XLA prints it, as nearly all is, up to its frame's id or its end. */
const CANONICAL = new RegExp(
  String.raw`\{(?=op_|source_f|sch|sta)${CANONICAL_FIELDS.join("")}(?=\}|${FRAME_KEY}=\d{1,9}\})`,
  "y",
);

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

export const readFields = (cursor: Cursor): Fields => cursor.record((key) => readValue(cursor, key));

/** In XLA's order. Keys that we do not know come last. */
function printFields(fields: Fields, isChosen: (key: string) => boolean): string {
  let text = "";
  const append = (key: string): void => {
    const value = fields.get(key);
    if (value && isChosen(key)) text += `${text && " "}${key}=${value}`;
  };
  for (const key of KEYS.keys()) append(key);
  for (const key of fields.keys()) if (!KEYS.has(key)) append(key);
  return text;
}

/** Nothing if the fields say too little to print. */
export function spell(fields: Fields): Spelling | undefined {
  if (![...fields].some(([key, value]) => value && !MINOR_KEYS.has(key))) return undefined;
  return {
    leading: printFields(fields, (key) => LEADING_KEYS.has(key)),
    trailing: printFields(fields, (key) => !LEADING_KEYS.has(key) && key !== FRAME_KEY),
    frameId: Number(fields.get(FRAME_KEY) ?? 0),
  };
}

export function readSpelling(cursor: Cursor): Spelling | undefined {
  const start = cursor.position();
  if (!cursor.looksAt(CANONICAL)) return spell(readFields(cursor));
  cursor.offset = CANONICAL.lastIndex;
  const leading = cursor.text.slice(start + 1, cursor.offset).trimEnd();
  const frameId = cursor.eat(`${FRAME_KEY}=`) ? cursor.integer() : 0;
  cursor.expect("}");
  return { leading, trailing: "", frameId };
}

/** A sharding's metadata: one `{…}`, or a list of them. */
export function readMetadataList(cursor: Cursor): string[] {
  const read = (): string => `{${printFields(readFields(cursor), () => true)}}`;
  return cursor.looksAt(/\{\s*\{/y) ? cursor.list("{", "}", read) : [read()];
}

/** The leading fields around the value of `op_name`, which only `op_type` comes before. The spaces between are kept. */
export function splitAtOpName(leading: string): { before: string; name: string; after: string } {
  const endOfField = (key: string, start: number): number =>
    leading.startsWith(key, start) ? stringEnd(leading, start + key.length) : start;
  const typeEnd = endOfField("op_type=", 0);
  const start = typeEnd > 0 ? typeEnd + 1 : 0;
  const end = endOfField("op_name=", start);
  const before = typeEnd > 0 ? `${leading.slice(0, typeEnd)} ` : "";
  if (end > start)
    return { before, name: leading.slice(start + 'op_name="'.length, end - 1), after: leading.slice(end) };
  return { before, name: "", after: start < leading.length ? ` ${leading.slice(start)}` : "" };
}
