// The tables of fields as types, and as lookups for the code that treats all messages alike.
import type { Storage, StorageConstructor } from "../../ir/element-type.js";
import { LIMITS } from "../../ir/limits.js";
import { ENUMS, MESSAGES } from "./fields.js";

/** What each scalar type is held as. */
export interface Scalars {
  bool: boolean;
  /** Any signed integer that a double holds exactly. */
  int: number;
  /** The same, or `NO_SIZE`. */
  size: number;
  /** An instruction's id. Only its low 32 bits are read: newer XLAs put the computation's id above them. */
  id: number;
  int32: number;
  uint32: number;
  int64: bigint;
  uint64: bigint;
  float: number;
  double: number;
  string: string;
  bytes: Uint8Array;
  ignored: undefined;
}
export type ScalarName = keyof Scalars;

/** The least int64, which stands for the `?` of a shape and the `*` of a tile. */
export const NO_SIZE = -(2 ** 63);

/** The deepest that messages nest: a shape at the limit, in an instruction of a snapshot. */
export const DEPTH_LIMIT = LIMITS.nesting + 10;

export type MessageName = keyof typeof MESSAGES;
export type EnumValue<N extends keyof typeof ENUMS> = (typeof ENUMS)[N][number];

type ValueOf<T> = T extends `${infer Item}[]`
  ? readonly ValueOf<Item>[]
  : T extends `${infer Item}?`
    ? ValueOf<Item>
    : T extends `${string}*`
      ? Storage
      : T extends ScalarName
        ? Scalars[T]
        : T extends keyof typeof ENUMS
          ? EnumValue<T>
          : T extends MessageName
            ? Proto<T>
            : never;

/** What a reader notes about a message, beside its fields. */
export interface Remarks {
  /** Where it starts, if it was read from text. */
  $offset?: number;
  /** The first field in it, however deep, that the tables lack and that is not empty. */
  $unknown?: string;
}

type Fields<M> = {
  -readonly [F in keyof M]?: (M[F] extends readonly [number, infer T] ? ValueOf<T> : never) | undefined;
};

/** A message. A field that is absent stands for zero, or for nothing. */
export type Proto<N extends MessageName> = Fields<(typeof MESSAGES)[N]> & Remarks;

/** A message as generic code sees it. */
export type AnyMessage = Record<string, unknown> & Remarks;

export interface Field {
  readonly name: string;
  readonly number: number;
  readonly form: "single" | "explicit" | "list" | "array";
  /** An enum is an "int" with `words`. */
  readonly scalar: ScalarName | undefined;
  readonly words: readonly string[] | undefined;
  readonly message: MessageType | undefined;
}

/** Keyed by name, in the order of their numbers. */
export interface MessageType {
  readonly name: string;
  readonly fields: Map<string, Field>;
}

const FORMS: Readonly<Record<string, Field["form"]>> = { "?": "explicit", "[]": "list", "*": "array" };
const types = new Map(Object.keys(MESSAGES).map((name): [string, MessageType] => [name, { name, fields: new Map() }]));
const enums = new Map<string, readonly string[]>(Object.entries(ENUMS));

export const typeOf = (name: MessageName): MessageType => types.get(name)!;

for (const [owner, fields] of Object.entries<Record<string, readonly [number, string]>>(MESSAGES)) {
  for (const [name, [number, spelling]] of Object.entries(fields)) {
    const [, type = "", suffix = ""] = /^(\w+)(.*)$/.exec(spelling) ?? [];
    const message = types.get(type);
    const words = enums.get(type);
    const scalar = message ? undefined : words ? "int" : (type as ScalarName);
    types.get(owner)?.fields.set(name, { name, number, form: FORMS[suffix] ?? "single", scalar, words, message });
  }
}

/** A message that was read by the table of `N`. */
export const typed = <N extends MessageName>(message: AnyMessage): Proto<N> => message as Proto<N>;

const isZero = (value: unknown, { words }: Field): boolean =>
  value === false || value === "" || Object.is(value, 0) || value === 0n || value === words?.[0];

/** Visits the fields that say something in the order of their numbers, each with its items or its one value. */
export function forEachField(
  { fields }: MessageType,
  message: unknown,
  visit: (field: Field, values: ArrayLike<unknown>) => void,
): void {
  const values = message as AnyMessage;
  const present: Field[] = [];
  for (const name in values) if (values[name] !== undefined && fields.has(name)) present.push(fields.get(name)!);
  for (const field of present.sort((a, b) => a.number - b.number)) {
    const value = values[field.name];
    if (field.form === "list" || field.form === "array") {
      if ((value as ArrayLike<unknown>).length > 0) visit(field, value as ArrayLike<unknown>);
    } else if (
      field.form === "explicit" ||
      !(value instanceof Uint8Array ? value.length === 0 : isZero(value, field))
    ) {
      visit(field, [value]);
    }
  }
}

/** Sets a field, or adds to a list. False if it is no list and was set before. */
export function addValue(message: AnyMessage, { name, form }: Field, value: unknown): boolean {
  const earlier = message[name];
  if (form !== "list") message[name] = value;
  else if (earlier === undefined) message[name] = [value];
  else (earlier as unknown[]).push(value);
  return form === "list" || earlier === undefined;
}

const STORAGES = new Map<ScalarName | undefined, StorageConstructor>([
  ["bool", Uint8Array],
  ["int32", Int32Array],
  ["uint32", Uint32Array],
  ["int64", BigInt64Array],
  ["uint64", BigUint64Array],
  ["float", Float32Array],
  ["double", Float64Array],
]);

/** Makes a typed array's field longer by `count`, and gives the new part. Spare room keeps many small additions linear. */
export function extendArray(message: AnyMessage, { name, scalar }: Field, count: number): Storage {
  const Storage = STORAGES.get(scalar)!;
  const earlier = message[name] as Storage | undefined;
  const start = earlier?.length ?? 0;
  const size = (start + count) * Storage.BYTES_PER_ELEMENT;
  let buffer = earlier?.buffer ?? new ArrayBuffer(size);
  if (buffer.byteLength < size) {
    const larger = new Uint8Array(2 * size);
    larger.set(new Uint8Array(buffer));
    buffer = larger.buffer;
  }
  message[name] = new Storage(buffer, 0, start + count);
  return new Storage(buffer, start * Storage.BYTES_PER_ELEMENT, count);
}

/** Stores a value of the array's own scalar type. */
export function setElement(array: Storage, index: number, value: unknown): void {
  (array as Int32Array)[index] = value as number;
}
