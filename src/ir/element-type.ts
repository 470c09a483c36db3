import { fail } from "./error.js";
import { FloatFormat } from "./float-format.js";

export type NumberStorage =
  Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array | Uint32Array | Float32Array | Float64Array;
export type BigIntStorage = BigInt64Array | BigUint64Array;
export type Storage = NumberStorage | BigIntStorage;
export interface StorageConstructor {
  new (length: number): Storage;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): Storage;
  readonly BYTES_PER_ELEMENT: number;
}
export type TypeKind = "pred" | "signed" | "unsigned" | "float" | "complex";

export interface TypeInfo {
  readonly kind: TypeKind;
  readonly bits: number;
  /** Sub-byte types take a byte each, sign-extended; a complex number takes two entries, real first. */
  readonly Storage: StorageConstructor;
  /** Of a float, or of each part of a complex number. */
  readonly exponentBits: number;
  readonly mantissaBits: number;
  /** Set for the floats that are stored as their bits. */
  readonly format: FloatFormat | undefined;
}

const native = (
  kind: TypeKind,
  bits: number,
  Storage: StorageConstructor,
  exponentBits = 0,
  mantissaBits = 0,
): TypeInfo => ({ kind, bits, Storage, exponentBits, mantissaBits, format: undefined });

function packed(bits: number, ...parameters: ConstructorParameters<typeof FloatFormat>): TypeInfo {
  const format = new FloatFormat(...parameters);
  const { exponentBits, mantissaBits } = format;
  return { kind: "float", bits, Storage: bits > 8 ? Uint16Array : Uint8Array, exponentBits, mantissaBits, format };
}

const table = {
  pred: native("pred", 8, Uint8Array),
  s1: native("signed", 1, Int8Array),
  s2: native("signed", 2, Int8Array),
  s4: native("signed", 4, Int8Array),
  s8: native("signed", 8, Int8Array),
  s16: native("signed", 16, Int16Array),
  s32: native("signed", 32, Int32Array),
  s64: native("signed", 64, BigInt64Array),
  u1: native("unsigned", 1, Uint8Array),
  u2: native("unsigned", 2, Uint8Array),
  u4: native("unsigned", 4, Uint8Array),
  u8: native("unsigned", 8, Uint8Array),
  u16: native("unsigned", 16, Uint16Array),
  u32: native("unsigned", 32, Uint32Array),
  u64: native("unsigned", 64, BigUint64Array),
  f4e2m1fn: packed(4, 2, 1, 1, "finite"),
  f6e2m3fn: packed(6, 2, 3, 1, "finite"),
  f6e3m2fn: packed(6, 3, 2, 3, "finite"),
  f8e3m4: packed(8, 3, 4, 3, "ieee"),
  f8e4m3: packed(8, 4, 3, 7, "ieee"),
  f8e4m3fn: packed(8, 4, 3, 7, "one-nan"),
  f8e4m3fnuz: packed(8, 4, 3, 8, "unsigned-zero"),
  f8e4m3b11fnuz: packed(8, 4, 3, 11, "unsigned-zero"),
  f8e5m2: packed(8, 5, 2, 15, "ieee"),
  f8e5m2fnuz: packed(8, 5, 2, 16, "unsigned-zero"),
  f8e8m0fnu: packed(8, 8, 0, 127, "exponent-only"),
  f16: packed(16, 5, 10, 15, "ieee"),
  bf16: packed(16, 8, 7, 127, "ieee"),
  f32: native("float", 32, Float32Array, 8, 23),
  f64: native("float", 64, Float64Array, 11, 52),
  c64: native("complex", 64, Float32Array, 8, 23),
  c128: native("complex", 128, Float64Array, 11, 52),
};

/** The type of an array's elements, spelled as in HLO text. */
export type ElementType = keyof typeof table;
/** Each element type's kind, width and storage. */
export const typeInfo: Readonly<Record<ElementType, TypeInfo>> = table;

export const isElementType = (name: string): name is ElementType => Object.hasOwn(table, name);
/** Every element type. */
export const ELEMENT_TYPES: readonly ElementType[] = Object.keys(table).filter(isElementType);

const kinds = new Map<string, TypeKind>(ELEMENT_TYPES.map((type) => [type, table[type].kind]));
/** Whether it is a real float type. Like its kin it takes any shape's `type`, a tuple's too. */
export const isFloat = (type: string): boolean => kinds.get(type) === "float";
/** Whether it is c64 or c128. */
export const isComplex = (type: string): boolean => type === "c64" || type === "c128";
/** Whether it is a signed integer type. */
export const isSigned = (type: string): boolean => kinds.get(type) === "signed";
/** Whether it is an unsigned integer type. */
export const isUnsigned = (type: string): boolean => kinds.get(type) === "unsigned";
/** Whether it is signed or unsigned; pred is neither. */
export const isInteger = (type: string): boolean => isSigned(type) || isUnsigned(type);

/** Entries of storage per element. */
export const partsOf = (type: ElementType): number => (isComplex(type) ? 2 : 1);
export const byteWidth = (type: ElementType): number => table[type].Storage.BYTES_PER_ELEMENT * partsOf(type);
/** The type of a complex number's parts; any other type is its own. */
export const componentType = (type: ElementType): ElementType =>
  type === "c64" ? "f32" : type === "c128" ? "f64" : type;

/** The integer type of this kind and width. */
export const integerType = (kind: "signed" | "unsigned", bits: number): ElementType =>
  ELEMENT_TYPES.find((type) => table[type].kind === kind && table[type].bits === bits) ??
  fail(`no ${kind} type has ${bits} bits`);

/** The least and the greatest value of an integer type or of pred. */
export function integerRange(type: ElementType): [min: bigint, max: bigint] {
  const bits = BigInt(type === "pred" ? 1 : table[type].bits);
  return isSigned(type) ? [-(1n << (bits - 1n)), (1n << (bits - 1n)) - 1n] : [0n, (1n << bits) - 1n];
}

/** The type that mixed operands compute in: range counts first, then precision, then width. */
export function widerType(a: ElementType, b: ElementType): ElementType {
  const x = table[a];
  const y = table[b];
  return (x.exponentBits - y.exponentBits || x.mantissaBits - y.mantissaBits || x.bits - y.bits) >= 0 ? a : b;
}

/** The type for the steps of a formula that stands for one op. Narrow floats would lose too much at each. */
export const workingType = (...types: readonly ElementType[]): ElementType =>
  types.map((type) => (isFloat(type) && typeInfo[type].bits < 32 ? "f32" : type)).reduce(widerType);

/** Whether `type` has every whole number from `low` to `high`. */
export function hasWholeNumbers(type: ElementType, low: bigint, high: bigint): boolean {
  const { kind, mantissaBits, format } = typeInfo[type];
  if (kind === "float" || kind === "complex") {
    const limit = Math.min(2 ** (mantissaBits + 1), format?.decode(format.largestFiniteCode) ?? Infinity);
    const hasZeroAndSign = (format?.round(0) ?? 0) === 0;
    return (hasZeroAndSign ? -low <= limit : low > 0n) && high <= limit;
  }
  const [min, max] = integerRange(type);
  return low >= min && high <= max;
}

/** Whether converting `from` to `to` loses nothing. */
export function holdsEveryValue(to: ElementType, from: ElementType): boolean {
  if (from === "pred" || isInteger(from)) return hasWholeNumbers(to, ...integerRange(from));
  const source = typeInfo[from];
  const target = typeInfo[to];
  if (source.kind !== target.kind || source.bits > target.bits) return false;
  const { format } = target;
  return !format || (source.format?.values.every((value) => Object.is(format.round(value), value)) ?? false);
}

/** The exponent of a float type's least normal number. */
export function leastExponentOf(type: ElementType): number {
  const { exponentBits, format } = typeInfo[type];
  const bias = format?.bias ?? 2 ** (exponentBits - 1) - 1;
  return 1 - bias;
}
