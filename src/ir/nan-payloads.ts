// NaNs with bits of their own, which a JavaScript number need not keep.
import { typeInfo, type ElementType } from "./element-type.js";
import { bytesOf, type ArrayLiteral } from "./literal.js";

/** Whether its NaNs differ in more than their sign. */
export function hasPayloads(type: ElementType): boolean {
  const { kind, format } = typeInfo[type];
  return kind === "float" && (!format || format.specials === "ieee");
}

/** The bytes of one entry of the storage, which writes through to it. */
function entryOf(array: ArrayLiteral, index: number): Uint8Array {
  const width = array.data.BYTES_PER_ELEMENT;
  return bytesOf(array).subarray(index * width, (index + 1) * width);
}

/** The bits of one entry of the storage. */
export const bitsAt = (array: ArrayLiteral, index: number): bigint =>
  entryOf(array, index).reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n);

/** The mantissa of a NaN. Undefined for the plain quiet one, and for a type that has no other. */
export function payloadAt(array: ArrayLiteral, index: number): bigint | undefined {
  const { format, mantissaBits } = typeInfo[array.shape.type];
  if (format && format.specials !== "ieee") return undefined;
  const payload = BigInt.asUintN(mantissaBits, bitsAt(array, index));
  return payload === 1n << BigInt(mantissaBits - 1) ? undefined : payload;
}

/** Gives a NaN of a literal that is still being built another mantissa. */
export function setPayload(array: ArrayLiteral, index: number, payload: bigint): void {
  const mantissaBits = BigInt(typeInfo[array.shape.type].mantissaBits);
  const bits = ((bitsAt(array, index) >> mantissaBits) << mantissaBits) | payload;
  const entry = entryOf(array, index);
  for (let i = 0; i < entry.length; i++) entry[i] = Number(BigInt.asUintN(8, bits >> BigInt(8 * i)));
}

/** The entries of an array's storage that are NaNs with a payload. */
export function payloadsIn(array: ArrayLiteral): Map<number, bigint> {
  const { data } = array;
  const values = typeInfo[array.shape.type].format?.values;
  const payloads = new Map<number, bigint>();
  if (!values && !(data instanceof Float32Array || data instanceof Float64Array)) return payloads;
  for (let i = 0; i < data.length; i++) {
    const stored = Number(data[i]);
    const payload = Number.isNaN(values ? values[stored] : stored) ? payloadAt(array, i) : undefined;
    if (payload !== undefined) payloads.set(i, payload);
  }
  return payloads;
}
