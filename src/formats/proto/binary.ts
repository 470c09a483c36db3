// Messages in the wire format.
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { fail, HloError } from "../../ir/error.js";
import { LIMITS } from "../../ir/limits.js";
import {
  addValue,
  DEPTH_LIMIT,
  extendArray,
  forEachField,
  NO_SIZE,
  setElement,
  typed,
  typeOf,
  type AnyMessage,
  type Field,
  type MessageName,
  type MessageType,
  type Proto,
  type ScalarName,
  type Scalars,
} from "./schema.js";

const { Varint, Bit32, Bit64, LengthDelimited } = WireType;

interface Wire<T> {
  readonly type: WireType;
  read(reader: BinaryReader): T;
  write(writer: BinaryWriter, value: T): unknown;
}

function integerWire(isAllowed: (value: number) => boolean): Wire<number> {
  return {
    type: Varint,
    read(reader) {
      // Nearly all have 28 bits or fewer, and need no bigint.
      const start = reader.pos;
      const low = reader.uint32();
      if (reader.pos - start < 5) return low;
      reader.pos = start;
      const whole = reader.int64();
      return isAllowed(Number(whole)) ? Number(whole) : fail(`${whole} is too large`);
    },
    write: (writer, value) => (value >>> 0 === value ? writer.uint32(value) : writer.int64(BigInt(value))),
  };
}

const WIRES: { readonly [S in ScalarName]: Wire<Scalars[S]> } = {
  bool: { type: Varint, read: (reader) => reader.bool(), write: (writer, value) => writer.bool(value) },
  int: integerWire(Number.isSafeInteger),
  size: integerWire((value) => Number.isSafeInteger(value) || value === NO_SIZE),
  id: { ...integerWire(Number.isSafeInteger), read: (reader) => reader.uint32() },
  int32: { type: Varint, read: (reader) => reader.int32(), write: (writer, value) => writer.int32(value) },
  uint32: { type: Varint, read: (reader) => reader.uint32(), write: (writer, value) => writer.uint32(value) },
  int64: { type: Varint, read: (reader) => BigInt(reader.int64()), write: (writer, value) => writer.int64(value) },
  uint64: { type: Varint, read: (reader) => BigInt(reader.uint64()), write: (writer, value) => writer.uint64(value) },
  float: { type: Bit32, read: (reader) => reader.float(), write: (writer, value) => writer.float(value) },
  double: { type: Bit64, read: (reader) => reader.double(), write: (writer, value) => writer.double(value) },
  string: {
    type: LengthDelimited,
    read: (reader) => reader.string(true),
    write: (writer, value) => writer.string(value),
  },
  bytes: { type: LengthDelimited, read: (reader) => reader.bytes(), write: (writer, value) => writer.bytes(value) },
  ignored: { type: LengthDelimited, read() {}, write() {} },
};

const wireOf = ({ scalar }: Field): Wire<unknown> => WIRES[scalar ?? "bytes"];
const isRepeated = ({ form }: Field): boolean => form === "list" || form === "array";
/** Floats are copied as bytes, which is fast, and keeps the bits of a NaN. */
const FIXED_WIDTHS = new Map([
  [Bit32, 4],
  [Bit64, 8],
]);

/** What a tag, which is a field's number and a wire type, stands for. */
interface Slot {
  readonly field: Field;
  readonly wire: Wire<unknown>;
  readonly isPacked: boolean;
  /** Whether equal bytes are to give one object, which is then converted only once. */
  readonly isShared: boolean;
}

const SHARED = new Set<string | undefined>(["Shape", "Metadata", "Sharding", "FrontendAttributes"]);
/** Below this depth are the elements of nested tuples, which would be hashed once for each level. */
const SHARING_DEPTH = 8;
/** Any field of these is as good as ignored, if it is unknown. */
const LENIENT = new Set(["Metadata", "Computation", "Module"]);

const slotTables = new Map<MessageType, (Slot | undefined)[]>();

function slotsOf(type: MessageType): readonly (Slot | undefined)[] {
  const known = slotTables.get(type);
  if (known) return known;
  const slots: (Slot | undefined)[] = [];
  for (const field of type.fields.values()) {
    const wire = wireOf(field);
    const slot = { field, wire, isPacked: false, isShared: SHARED.has(field.message?.name) };
    slots[8 * field.number + wire.type] ??= slot;
    if (isRepeated(field)) slots[8 * field.number + LengthDelimited] ??= { ...slot, isPacked: true };
  }
  slotTables.set(type, slots);
  return slots;
}

interface Seen {
  readonly type: MessageType;
  readonly start: number;
  readonly end: number;
  readonly message: AnyMessage;
}

class Decoder {
  readonly reader: BinaryReader;
  /** The messages that are open, outermost first. */
  readonly path: { readonly type: MessageType; readonly message: AnyMessage }[] = [];
  /** By depth, so that sharing cannot nest deeper than the limit, and then by hash. */
  readonly #seen = Array.from({ length: SHARING_DEPTH }, () => new Map<number, Seen>());

  constructor(readonly bytes: Uint8Array) {
    this.reader = new BinaryReader(bytes);
  }

  message(type: MessageType, end: number): AnyMessage {
    const { reader, path } = this;
    if (path.length > DEPTH_LIMIT) fail(`it nests deeper than the limit of ${LIMITS.nesting}`);
    const slots = slotsOf(type);
    const message: AnyMessage = {};
    path.push({ type, message });
    while (reader.pos < end) {
      const tag = reader.uint32();
      const slot = slots[tag];
      if (!slot || slot.field.scalar === "ignored") this.#skip(type, message, tag, end);
      else if (slot.field.message)
        this.#add(message, slot.field, this.#inner(slot, slot.field.message, type, message, end));
      else if (slot.field.form === "array") this.#array(slot, message, end);
      else if (!slot.isPacked) this.#scalar(slot, type, message);
      else {
        const last = this.#endOfValue(end);
        while (reader.pos < last) this.#scalar(slot, type, message);
        this.#ensureAt(last);
      }
    }
    this.#ensureAt(end);
    path.pop();
    return message;
  }

  #inner({ isShared }: Slot, type: MessageType, owner: MessageType, parent: AnyMessage, limit: number): AnyMessage {
    const end = this.#endOfValue(limit);
    const seen = isShared ? this.#seen[this.path.length] : undefined;
    const message = seen ? this.#shared(seen, type, end) : this.message(type, end);
    if (message.$unknown) noteUnknown(owner, parent, message.$unknown);
    return message;
  }

  #shared(seen: Map<number, Seen>, type: MessageType, end: number): AnyMessage {
    const { reader, bytes } = this;
    const start = reader.pos;
    let hash = type.fields.size;
    for (let i = start; i < end; i++) hash = Math.imul(hash ^ bytes[i]!, 0x01000193);
    const known = seen.get(hash >> 2);
    if (known?.type === type && known.end - known.start === end - start) {
      let i = start;
      while (i < end && bytes[i] === bytes[i - start + known.start]) i++;
      if (i === end) {
        reader.pos = end;
        return known.message;
      }
    }
    const message = this.message(type, end);
    seen.set(hash >> 2, { type, start, end, message });
    return message;
  }

  #scalar({ field, wire }: Slot, type: MessageType, message: AnyMessage): void {
    const read = wire.read(this.reader);
    const value = field.words ? field.words[Number(read)] : read;
    if (value === undefined) noteUnknown(type, message, `the value ${Number(read)} of ${field.name}`);
    else this.#add(message, field, value);
  }

  #add(message: AnyMessage, field: Field, value: unknown): void {
    if (!addValue(message, field, value)) fail(`${field.name} is given twice`);
  }

  #array({ field, wire, isPacked }: Slot, message: AnyMessage, limit: number): void {
    const { reader, bytes } = this;
    if (!isPacked) return setElement(extendArray(message, field, 1), 0, wire.read(reader));
    const end = this.#endOfValue(limit);
    const width = FIXED_WIDTHS.get(wire.type);
    if (width) {
      const { buffer, byteOffset, byteLength } = extendArray(message, field, Math.floor((end - reader.pos) / width));
      new Uint8Array(buffer).set(bytes.subarray(reader.pos, reader.pos + byteLength), byteOffset);
      reader.pos += byteLength;
    } else {
      let count = 0;
      for (let i = reader.pos; i < end; i++) if (bytes[i]! < 0x80) count++;
      const array = extendArray(message, field, count);
      for (let i = 0; i < count; i++) setElement(array, i, wire.read(reader));
    }
    this.#ensureAt(end);
  }

  #skip(type: MessageType, message: AnyMessage, tag: number, limit: number): void {
    const { reader } = this;
    const number = tag >>> 3;
    const wireType = tag & 7;
    const field = [...type.fields.values()].find((each) => each.number === number);
    const isValid = wireType === Varint || wireType === LengthDelimited || FIXED_WIDTHS.has(wireType);
    if (!isValid || number === 0 || (field && field.scalar !== "ignored")) fail("a field has the wrong type");
    const start = reader.pos;
    if (wireType === LengthDelimited) reader.pos = this.#endOfValue(limit);
    else reader.skip(wireType);
    // XLA writes some messages even when they are empty.
    if (!field && this.bytes.subarray(start, reader.pos).some(Boolean)) {
      noteUnknown(type, message, `field ${number} of ${type.name}`);
    }
  }

  /** Reads a length, and gives where that ends. */
  #endOfValue(limit: number): number {
    const { reader } = this;
    const length = WIRES.int.read(reader);
    const end = reader.pos + length;
    if (length >= 0 && end <= limit) return end;
    if (this.path.length === 1 && length >= 0) throw new RangeError();
    return fail("a field is longer than its message");
  }

  #ensureAt(end: number): void {
    if (this.reader.pos !== end) fail("a field is longer than its message");
  }
}

function noteUnknown(type: MessageType, message: AnyMessage, what: string): void {
  if (!LENIENT.has(type.name)) message.$unknown ??= what;
}

/** Why a decoder has stopped, and where in the user's terms. */
function describeFault({ path, reader }: Decoder, error: Error): string {
  // The library throws a RangeError at the end of its input, and other errors at a bad varint or bad UTF-8.
  const isCutShort = error instanceof RangeError && path.length === 1;
  if (isCutShort) return "this protobuf is cut short; copy or dump the whole file, as binary";
  const cause = error instanceof HloError ? error.message : "a value is malformed";
  const places = path
    .filter(({ message }) => typeof message.name === "string")
    .slice(0, 3)
    .map(({ type, message }) => `, in ${type.name.toLowerCase()} ${JSON.stringify(message.name).slice(0, 200)}`);
  const verdict = places.length > 0 ? "is damaged" : "holds no module, or is damaged";
  return `this protobuf ${verdict} at byte ${reader.pos}${places.join("")}: ${cause}`;
}

export function decodeMessage<N extends MessageName>(name: N, bytes: Uint8Array): Proto<N> {
  const decoder = new Decoder(bytes);
  try {
    return typed<N>(decoder.message(typeOf(name), bytes.length));
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    return fail(describeFault(decoder, error), { kind: "syntax" });
  }
}

function writeMessage(writer: BinaryWriter, type: MessageType, message: unknown): void {
  forEachField(type, message, (field, values) => {
    const { number, words } = field;
    const wire = wireOf(field);
    if (ArrayBuffer.isView(values) && FIXED_WIDTHS.has(wire.type)) {
      writer.tag(number, LengthDelimited).bytes(new Uint8Array(values.buffer, values.byteOffset, values.byteLength));
      return;
    }
    const isPacked = isRepeated(field) && wire.type !== LengthDelimited;
    if (isPacked) writer.tag(number, LengthDelimited).fork();
    for (let i = 0; i < values.length; i++) {
      if (!isPacked) writer.tag(number, wire.type);
      if (field.message) {
        writeMessage(writer.fork(), field.message, values[i]);
        writer.join();
      } else wire.write(writer, words ? words.indexOf(String(values[i])) : values[i]);
    }
    if (isPacked) writer.join();
  });
}

export function encodeMessage<N extends MessageName>(name: N, message: Proto<N>): Uint8Array {
  const writer = new BinaryWriter();
  writeMessage(writer, typeOf(name), message);
  return writer.finish();
}
