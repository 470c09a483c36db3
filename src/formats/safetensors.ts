// A .safetensors file: the length of a JSON header, that header, and the bytes of the arrays that it describes.
import { parse } from "lossless-json";
import { isJsonObject, type JsonObject } from "../ir/annotations/backend-config.js";
import { typeInfo, type ElementType } from "../ir/element-type.js";
import { ensure, fail } from "../ir/error.js";
import { LIMITS } from "../ir/limits.js";
import type { ArrayLiteral } from "../ir/literal.js";
import { arrayShape, elementCount, printShape, type ArrayShape } from "../ir/shape.js";
import { literalOfBytes, unpackBits } from "./array-bytes.js";

const TYPES = new Map<unknown, ElementType>(
  Object.entries<ElementType>({
    BOOL: "pred",
    I8: "s8",
    I16: "s16",
    I32: "s32",
    I64: "s64",
    U8: "u8",
    U16: "u16",
    U32: "u32",
    U64: "u64",
    F4: "f4e2m1fn",
    F8_E4M3: "f8e4m3fn",
    F8_E4M3FNUZ: "f8e4m3fnuz",
    F8_E5M2: "f8e5m2",
    F8_E5M2FNUZ: "f8e5m2fnuz",
    F8_E8M0: "f8e8m0fnu",
    F16: "f16",
    BF16: "bf16",
    F32: "f32",
    F64: "f64",
    C64: "c64",
  }),
);

const HEADER_START = 8;

interface Entry {
  readonly name: string;
  readonly shape: ArrayShape;
  readonly start: number;
  readonly end: number;
}

const isSizes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0);

function parseHeader(bytes: Uint8Array): JsonObject {
  let header: unknown;
  try {
    // Unlike JSON.parse, this refuses a name that is given twice.
    header = parse(new TextDecoder().decode(bytes), undefined, Number);
  } catch (error) {
    fail(`its header is damaged: ${error instanceof Error ? error.message : "it is not JSON"}`);
  }
  return isJsonObject(header) ? header : fail("its header is not a JSON object");
}

function readEntry(name: string, description: unknown): Entry {
  const refuse = (why: string): never => fail(`array ${JSON.stringify(name)}: ${why}`);
  const { dtype, shape: dims, data_offsets: offsets } = isJsonObject(description) ? description : {};
  const type = TYPES.get(dtype) ?? refuse(`its type, ${JSON.stringify(dtype)}, cannot be read`);
  if (!isSizes(dims) || dims.length > LIMITS.nesting) return refuse('it has no valid "shape"');
  if (!isSizes(offsets) || offsets.length !== 2) return refuse('it has no valid "data_offsets"');
  const [start = 0, end = 0] = offsets;
  const shape = arrayShape(type, dims);
  const size = (elementCount(shape) * typeInfo[type].bits) / 8;
  if (end - start !== size) refuse(`${printShape(shape)} takes ${size} bytes, but it holds ${end - start}`);
  return { name, shape, start, end };
}

/** Arrays that overlapped would let a small file take any amount of memory. */
function ensureTiled(entries: readonly Entry[], size: number): void {
  let covered = 0;
  for (const { name, start, end } of entries.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    ensure(start === covered, () => `array ${JSON.stringify(name)} does not start where the one before it ends`);
    covered = end;
  }
  ensure(covered <= size, () => `it is cut short: its arrays take ${covered} bytes, but it holds ${size}`);
  ensure(covered === size, () => `it holds ${size - covered} bytes after its last array`);
}

/** The arrays of a .safetensors file, by name. Its writers sort them, so their order is not the one they were given in. */
export function readSafetensors(file: Uint8Array): Map<string, ArrayLiteral> {
  ensure(file[HEADER_START] === "{".charCodeAt(0), () => "it is not a .safetensors file");
  const dataStart = HEADER_START + Number(new DataView(file.buffer, file.byteOffset).getBigUint64(0, true));
  ensure(dataStart <= file.length, () => "it is cut short in its header");
  const entries = Object.entries(parseHeader(file.subarray(HEADER_START, dataStart)))
    .filter(([name]) => name !== "__metadata__")
    .map(([name, description]) => readEntry(name, description));
  ensureTiled(entries, file.length - dataStart);
  return new Map(
    entries.map(({ name, shape, start, end }) => {
      const stored = file.subarray(dataStart + start, dataStart + end);
      const { bits } = typeInfo[shape.type];
      return [name, literalOfBytes(shape, bits < 8 ? unpackBits(stored, bits, elementCount(shape)) : stored)];
    }),
  );
}
