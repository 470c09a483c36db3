// Which message a file holds. A protobuf does not say, but each of XLA's wrappers has the next as its first field.
import { fail } from "../../ir/error.js";
import type { Cursor } from "../../ir/text/cursor.js";
import { typeOf } from "./schema.js";

/** By how deep the module's name lies in them. */
const NESTING = ["Module", "HloProto", "HloSnapshot"] as const;
export type Container = (typeof NESTING)[number];

/** The tags of the first three fields, where those have a length. No name starts with one of these characters. */
const FIRST_FIELD = 0x0a;
const NEXT_FIELDS: readonly (number | undefined)[] = [0x12, 0x1a];

const RIEGELI = "\x83\xaf\x70\xd1\x0d\x88\x4a\x3f";
const DUMP = "dump the module with XLA_FLAGS='--xla_dump_to=DIR --xla_dump_hlo_as_proto'";
const EXECUTABLE = `this is a serialized executable, not a module; print it with as_text(), or ${DUMP}`;

/** Just past the varint at `offset`. */
function varintEnd(bytes: Uint8Array, offset: number): number {
  let end = offset;
  while ((bytes[end] ?? 0) >= 0x80 && end < offset + 9) end++;
  return end + 1;
}

/** How many first fields lie one in another from `start`, down to a name. A module that has none counts as if it had. */
function depthOfName(bytes: Uint8Array, start: number): number {
  let depth = 0;
  let offset = start;
  for (; bytes[offset] === FIRST_FIELD && bytes[offset + 1] !== 0 && depth <= NESTING.length; depth++) {
    offset = varintEnd(bytes, offset + 1);
  }
  return bytes[offset] === FIRST_FIELD || NEXT_FIELDS.includes(bytes[offset]) ? depth + 1 : depth;
}

/** "delimited" is a dumped HloUnoptimizedSnapshot: its length, the message without its values, and then those. */
export function binaryContainer(bytes: Uint8Array): Container | "delimited" {
  const refuse = (message: string): never => fail(message, { kind: "syntax" });
  const head = String.fromCharCode(...bytes.subarray(0, 64));
  if (bytes.length === 0) refuse("this protobuf is empty");
  if (head.startsWith(RIEGELI)) refuse(`this is a riegeli file, which holds a protobuf in compressed pieces; ${DUMP}`);
  const depth = depthOfName(bytes, 0);
  if (depth > 0) return NESTING[depth - 1] ?? refuse(EXECUTABLE);
  if (depthOfName(bytes, varintEnd(bytes, 0)) === 2) return "delimited";
  if (head.includes("_ifrt") || head.includes("jax._src")) refuse(EXECUTABLE);
  return refuse("this is not an HloModuleProto, an HloProto or one of XLA's snapshots");
}

/** By the first field, as no two of them have one of the same name. */
export function textContainer(cursor: Cursor): Container {
  const start = cursor.position();
  const name = cursor.nameOrNothing();
  cursor.offset = start;
  return NESTING.find((container) => typeOf(container).fields.has(name)) ?? "Module";
}
