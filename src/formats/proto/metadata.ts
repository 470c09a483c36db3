// Metadata, and the stack frames and payloads that it points to.
import { FRAME_KEY, readFields } from "../../ir/annotations/metadata-text.js";
import { Metadata } from "../../ir/annotations/metadata.js";
import { StackFrame, type CodeLocation } from "../../ir/annotations/stack-frame.js";
import { fail } from "../../ir/error.js";
import { readWhole } from "../../ir/text/cursor.js";
import { escapeBytes, escapeString, unescapeBytes } from "../../ir/text/strings.js";
import { memoized } from "../../ir/remembered.js";
import { ENUMS } from "./fields.js";
import type { Proto } from "./schema.js";
import { textOfEscaped } from "./strings.js";

/** These have the same names in text, where they stand in this order. */
const LEADING_STRINGS = ["op_type", "op_name", "source_file"] as const;
const NUMBERS = ["source_line", "source_end_line", "source_column", "source_end_column"] as const;
const TRAILING_STRINGS = ["deduplicated_name", "scheduling_name"] as const;

/** The bytes of a payload, which may stand in the module's table. */
export function payloadOf({ id, value }: Proto<"Payload">, table: readonly Uint8Array[]): Uint8Array | undefined {
  return id === undefined ? value : (table[id] ?? fail(`the module has no payload ${id}`));
}

/** As HLO text, but for its payload. */
function printFields(proto: Proto<"Metadata">): string {
  let text = "";
  for (const key of LEADING_STRINGS) if (proto[key]) text += ` ${key}="${escapeString(proto[key])}"`;
  for (const key of NUMBERS) if (proto[key]) text += ` ${key}=${proto[key]}`;
  if (proto.profile_type)
    text += ` profile_type={${proto.profile_type.map((type) => ENUMS.ProfileType.indexOf(type)).join()}}`;
  for (const key of TRAILING_STRINGS) if (proto[key]) text += ` ${key}="${escapeString(proto[key])}"`;
  if (proto.stack_frame_id) text += ` ${FRAME_KEY}=${proto.stack_frame_id}`;
  return text.slice(1);
}

/** That of a sharding, whose payload never stands in the module's table. */
export function printMetadata(proto: Proto<"Metadata">): string {
  const payload = proto.metadata_payload?.value;
  return `{${printFields(proto)}${payload ? ` metadata_payload="${escapeBytes(payload)}"` : ""}}`;
}

/** The inverse of `printMetadata`. */
export function parseMetadata(text: string): Proto<"Metadata"> {
  const fields = new Map(readWhole(text, readFields));
  const take = <T>(key: string, convert: (written: string) => T): T | undefined => {
    const written = fields.get(key);
    fields.delete(key);
    return written ? convert(written) : undefined;
  };
  const inner = (written: string): string => written.slice(1, -1);
  const proto: Proto<"Metadata"> = {};
  for (const key of [...LEADING_STRINGS, ...TRAILING_STRINGS])
    proto[key] = take(key, (written) => textOfEscaped(inner(written)));
  for (const key of [...NUMBERS, FRAME_KEY] as const) proto[key] = take(key, Number);
  proto.metadata_payload = take("metadata_payload", (written) => ({ value: unescapeBytes(inner(written)) }));
  proto.profile_type = take("profile_type", (written) =>
    inner(written)
      .split(",")
      .map((type) => ENUMS.ProfileType[Number(type)] ?? fail(`a protobuf has no profile_type ${type}`)),
  );
  for (const key of fields.keys()) fail(`a protobuf has no field for its metadata's ${key}; leave the metadata out`);
  return proto;
}

/** The frame of each row. As in XLA, a broken table costs only the frames: XLA's own passes leave stale ids behind. */
function readFrames(index: Proto<"StackFrameIndex">): StackFrame[] {
  const { file_names = [], function_names = [], file_locations = [], stack_frames: rows = [] } = index;
  const readLocation = (row: Proto<"FileLocation">): CodeLocation => ({
    file: file_names[(row.file_name_id ?? 0) - 1] ?? "",
    functionName: function_names[(row.function_name_id ?? 0) - 1] ?? "",
    line: row.line ?? 0,
    endLine: row.end_line ?? 0,
    column: row.column ?? 0,
    endColumn: row.end_column ?? 0,
  });
  const locations = file_locations.map(readLocation);
  const nowhere = readLocation({});
  return StackFrame.ofTable(
    rows.map(({ file_location_id = 0, parent_frame_id = 0 }) => ({
      location: locations[file_location_id - 1] ?? nowhere,
      parent: parent_frame_id - 1,
    })),
  );
}

export function metadataReader(module: Proto<"Module">): (proto: Proto<"Metadata">) => Metadata | undefined {
  const frames = readFrames(module.stack_frame_index ?? {});
  // Many instructions may name one large payload, and they share its text.
  const spellPayload = memoized((bytes: Uint8Array) => `metadata_payload="${escapeBytes(bytes)}"`);
  return memoized((proto) => {
    const metadata = readWhole(`{${printFields(proto)}}`, (cursor) => Metadata.read(cursor, frames));
    const payload = proto.metadata_payload && payloadOf(proto.metadata_payload, module.payloads ?? []);
    return payload?.length ? (metadata ?? Metadata.of({})).withTrailing(spellPayload(payload)) : metadata;
  });
}

/** Writes metadata, and collects the tables of the frames that it uses. */
export class MetadataWriter {
  readonly #files: string[] = [];
  readonly #functions: string[] = [];
  readonly #locations: Proto<"FileLocation">[] = [];
  readonly #frames: Proto<"StackFrame">[] = [];
  readonly #frameIds = new Map<StackFrame | undefined, number>([[undefined, 0]]);
  readonly #parse = memoized(parseMetadata);
  // Ids count from 1, so `push` gives each row's.
  readonly #fileId = memoized((name: string) => this.#files.push(name));
  readonly #functionId = memoized((name: string) => this.#functions.push(name));
  readonly #locationId = memoized(({ file, functionName, line, endLine, column, endColumn }: CodeLocation) =>
    this.#locations.push({
      file_name_id: this.#fileId(file),
      function_name_id: this.#functionId(functionName),
      line,
      end_line: endLine,
      column,
      end_column: endColumn,
    }),
  );

  write(metadata: Metadata): Proto<"Metadata"> {
    return this.#parse(metadata.print(this.#frameId(metadata.frame)) ?? "{}");
  }

  get index(): Proto<"StackFrameIndex"> | undefined {
    if (this.#frames.length === 0) return undefined;
    return {
      file_names: this.#files,
      function_names: this.#functions,
      file_locations: this.#locations,
      stack_frames: this.#frames,
    };
  }

  #frameId(innermost: StackFrame | undefined): number {
    const unseen: StackFrame[] = [];
    let ancestor = innermost;
    for (; ancestor && !this.#frameIds.has(ancestor); ancestor = ancestor.parent) unseen.push(ancestor);
    let id = this.#frameIds.get(ancestor) ?? 0;
    for (const frame of unseen.reverse()) {
      id = this.#frames.push({ file_location_id: this.#locationId(frame.location), parent_frame_id: id });
      this.#frameIds.set(frame, id);
    }
    return id;
  }
}
