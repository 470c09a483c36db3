// NumPy's file of one array: a magic string, a Python dictionary that describes the array, and its bytes.
import { byteWidth, ELEMENT_TYPES, typeInfo, type ElementType } from "../ir/element-type.js";
import { ensure, fail } from "../ir/error.js";
import { LIMITS } from "../ir/limits.js";
import { at, range } from "../ir/lists.js";
import { bytesOf, type ArrayLiteral } from "../ir/literal.js";
import { arrayShape, byteSize, printShape } from "../ir/shape.js";
import { bytesOfLiteral, literalOfBytes, transposeBytes } from "./array-bytes.js";

const MAGIC = [0x93, ...new TextEncoder().encode("NUMPY")];
const KIND_LETTERS = { pred: "b", signed: "i", unsigned: "u", float: "f", complex: "c" };

/** NumPy's name for a type, less the byte order. It saves the types of ml_dtypes as nameless bytes, `V`. */
function typeCode(type: ElementType): string {
  const { kind, bits, format } = typeInfo[type];
  const isNameless = bits < 8 || (format !== undefined && type !== "f16");
  return `${isNameless ? "V" : KIND_LETTERS[kind]}${byteWidth(type)}`;
}

function typeNamed(code: string, wanted: ElementType | undefined): ElementType {
  // ml_dtypes has this one type pass for a float.
  if (code === "f1") return "f8e5m2";
  const candidates = ELEMENT_TYPES.filter((type) => typeCode(type) === code);
  if (wanted && candidates.includes(wanted)) return wanted;
  ensure(
    candidates.length > 0,
    () => `HLO has no type for NumPy's "${code}"${code === "O" ? " (pickled objects)" : ""}`,
  );
  ensure(candidates.length === 1, () => `it holds bytes of an fp8 or sub-byte type${wanted ? `, not ${wanted}` : ""}`);
  return at(candidates, 0);
}

interface Header {
  readonly code: string;
  readonly isBigEndian: boolean;
  readonly isColumnMajor: boolean;
  readonly dims: readonly number[];
  readonly dataStart: number;
}

function readHeader(bytes: Uint8Array): Header {
  ensure(
    MAGIC.every((byte, i) => bytes[i] === byte),
    () => `it is not a .npy file${bytes[0] === 0x50 && bytes[1] === 0x4b ? " but a zip archive, as .npz is" : ""}`,
  );
  ensure(bytes.length >= 12, () => "it is cut short in its header");
  const version = at(bytes, 6);
  ensure(version >= 1 && version <= 3, () => `version ${version} of the .npy format is unknown`);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const [start, length] = version === 1 ? [10, view.getUint16(8, true)] : [12, view.getUint32(8, true)];
  ensure(start + length <= bytes.length, () => "it is cut short in its header");

  const text = new TextDecoder().decode(bytes.subarray(start, start + length));
  const field = (name: string, value: RegExp): string =>
    new RegExp(`["']${name}["']: *${value.source}`).exec(text)?.[1] ?? fail(`its header has no valid "${name}"`);
  ensure(!/["']descr["']: *\[/.test(text), () => "it holds records, and HLO has only arrays of numbers");
  const descr = field("descr", /["']([<>|=]?[A-Za-z][\w[\]]*)["']/);
  const sizes = field("shape", /\(([\d, L]*)\)/).replace(/, *$/, "");
  const dims = sizes === "" ? [] : sizes.split(",").map((size) => Number(/^ *(\d{1,15})L?$/.exec(size)?.[1]));
  ensure(dims.length <= LIMITS.nesting && !dims.includes(NaN), () => 'its header has no valid "shape"');
  return {
    code: descr.replace(/^\W/, ""),
    isBigEndian: descr.startsWith(">"),
    isColumnMajor: field("fortran_order", /(True|False)\b/) === "True",
    dims,
    dataStart: start + length,
  };
}

function swapBytes(bytes: Uint8Array, width: number): void {
  for (let start = 0; start < bytes.length; start += width) {
    for (let low = start, high = start + width - 1; low < high; low++, high--) {
      const byte = bytes[low]!;
      bytes[low] = bytes[high]!;
      bytes[high] = byte;
    }
  }
}

/** Reads a .npy file. The file cannot tell one fp8 or sub-byte type from another, so `wanted` does. */
export function readNpy(file: Uint8Array, wanted?: ElementType): ArrayLiteral {
  const { code, isBigEndian, isColumnMajor, dims, dataStart } = readHeader(file);
  const shape = arrayShape(typeNamed(code, wanted), dims);
  const source = file.subarray(dataStart);
  ensure(
    source.length === byteSize(shape),
    () => `${printShape(shape)} takes ${byteSize(shape)} bytes, but it holds ${source.length}`,
  );
  const axes = range(dims.length).reverse();
  const rowMajor = isColumnMajor ? transposeBytes(source, dims.toReversed(), axes, byteWidth(shape.type)) : source;
  const literal = literalOfBytes(shape, rowMajor);
  if (isBigEndian) swapBytes(bytesOf(literal), literal.data.BYTES_PER_ELEMENT);
  return literal;
}

/** The file that `numpy.save` writes. */
export function writeNpy(literal: ArrayLiteral): Uint8Array {
  const { type, dims } = literal.shape;
  const descr = (byteWidth(type) === 1 ? "|" : "<") + typeCode(type);
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${dims.join(", ")}${dims.length === 1 ? "," : ""}), }`;
  const dataStart = Math.ceil((10 + fields.length + 1) / 64) * 64;
  const data = bytesOfLiteral(literal);

  const file = new Uint8Array(dataStart + data.length);
  file.set([...MAGIC, 1, 0]);
  new DataView(file.buffer).setUint16(8, dataStart - 10, true);
  file.set(new TextEncoder().encode(`${fields.padEnd(dataStart - 11)}\n`), 10);
  file.set(data, dataStart);
  return file;
}
