// NaNs with bits of their own, which a JavaScript number need not keep.
import { componentType, typeInfo, type ElementType } from "./element-type.js";
import { bytesOf, type ArrayLiteral } from "./literal.js";

/** Whether its NaNs differ in more than their sign. */
export function hasPayloads(type: ElementType): boolean {
  const { kind, format } = typeInfo[componentType(type)];
  return kind === "float" && (!format || format.specials === "ieee");
}

/** Any NaN but the plain quiet one, or only a signalling one. */
export type Payloads = "any" | "signalling";

/** Tells which entries of an array's storage are such NaNs. */
export function payloadTest(array: ArrayLiteral, sought: Payloads): (index: number) => boolean {
  if (!hasPayloads(array.shape.type)) return () => false;
  const bytes = bytesOf(array);
  const width = array.data.BYTES_PER_ELEMENT;
  // The top 16 bits hold the exponent and the bit that makes a NaN quiet.
  const quiet = 0x4000 >> typeInfo[array.shape.type].exponentBits;
  const infinity = 0x8000 - 2 * quiet;
  return (index) => {
    const last = (index + 1) * width - 1;
    const high = ((bytes[last]! & 0x7f) << 8) | (width > 1 ? bytes[last - 1]! : 0);
    if (high < infinity || (high & quiet && sought === "signalling")) return false;
    let rest = high & (quiet - 1);
    for (let i = index * width; i < last - 1; i++) rest |= bytes[i]!;
    return rest !== 0;
  };
}

export function holdsPayload(array: ArrayLiteral, sought: Payloads): boolean {
  const { data } = array;
  if (!hasPayloads(array.shape.type)) return false;
  if ((data instanceof Float32Array || data instanceof Float64Array) && !data.includes(NaN)) return false;
  const isSought = payloadTest(array, sought);
  for (let i = 0; i < data.length; i++) if (isSought(i)) return true;
  return false;
}

/** The bytes of one entry of the storage, as a view. */
function entryOf(array: ArrayLiteral, index: number): Uint8Array {
  const width = array.data.BYTES_PER_ELEMENT;
  return bytesOf(array).subarray(index * width, (index + 1) * width);
}

/** The bits of one entry of the storage. */
export const bitsAt = (array: ArrayLiteral, index: number): bigint =>
  entryOf(array, index).reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n);

export const mantissaAt = (array: ArrayLiteral, index: number): bigint =>
  BigInt.asUintN(typeInfo[array.shape.type].mantissaBits, bitsAt(array, index));

/** For a literal that is still being built. */
export function setBits(array: ArrayLiteral, index: number, bits: bigint): void {
  const entry = entryOf(array, index);
  for (let i = 0; i < entry.length; i++) entry[i] = Number(BigInt.asUintN(8, bits >> BigInt(8 * i)));
}

export const setMantissa = (array: ArrayLiteral, index: number, mantissa: bigint): void =>
  setBits(array, index, bitsAt(array, index) - mantissaAt(array, index) + mantissa);
