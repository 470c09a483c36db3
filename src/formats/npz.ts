// NumPy's file of several arrays: a zip archive of .npy files.
import { unzipSync, ZipPassThrough, zipSync, type UnzipFileInfo } from "fflate";
import type { ElementType } from "../ir/element-type.js";
import { ensure, fail, HloError, restated, resultOrFault } from "../ir/error.js";
import type { ArrayLiteral, Literal } from "../ir/literal.js";
import { readNpy, writeNpy } from "./npy.js";

/** How to read a .npz file. */
export interface NpzOptions {
  /** The types of fp8 and sub-byte arrays, by name: NumPy saves them all as the same nameless bytes. */
  readonly types?: Readonly<Record<string, ElementType>> | undefined;
  /** The most that the arrays may take once unpacked. The default is 1 GiB. */
  readonly maxBytes?: number | undefined;
}

const DIRECTORY_ENTRY = 0x02014b50;
const CHECKSUM_OFFSET = 16;

/** fflate does not compare checksums, and a changed byte would otherwise pass for a value. */
function ensureIntact(archive: Uint8Array, members: readonly (readonly [string, Uint8Array])[]): void {
  const view = new DataView(archive.buffer, archive.byteOffset, archive.length);
  const recorded: number[] = [];
  for (let at = archive.length - CHECKSUM_OFFSET - 4; at >= 0 && recorded.length < members.length; at--) {
    if (view.getUint32(at, true) === DIRECTORY_ENTRY) recorded.push(view.getInt32(at + CHECKSUM_OFFSET, true));
  }
  for (const [name, bytes] of members) {
    const member = Object.assign(new ZipPassThrough(name), { ondata() {} });
    member.push(bytes, true);
    ensure(member.crc === recorded.pop(), () => `${JSON.stringify(name)} in it is damaged: its checksum is wrong`);
  }
}

/** The .npy file of each array, by name and in the order saved. No more than `maxBytes` are unpacked. */
export function unpackNpz(file: Uint8Array, maxBytes: number): Map<string, Uint8Array> {
  const names = new Set<string>();
  let unpacked = 0;
  const filter = ({ name, size, originalSize }: UnzipFileInfo): boolean => {
    ensure(name.endsWith(".npy"), () => `it holds ${JSON.stringify(name.slice(0, 80))}, which is not a .npy file`);
    ensure(!names.has(name), () => `it holds ${JSON.stringify(name)} twice`);
    names.add(name);
    unpacked += Math.max(size, originalSize);
    ensure(unpacked <= maxBytes, () => `it, unpacked, is over the limit of ${maxBytes} bytes on a file`, "size-limit");
    return true;
  };
  try {
    const members = Object.entries(unzipSync(file, { filter }));
    ensureIntact(file, members);
    return new Map(members.map(([name, npy]) => [name.slice(0, -".npy".length), npy]));
  } catch (error) {
    if (error instanceof HloError || !(error instanceof Error)) throw error;
    return fail(`it is not a whole .npz file: ${error.message}`);
  }
}

/** One array of what `unpackNpz` gave. The file cannot tell one fp8 or sub-byte type from another, so `wanted` does. */
export function readMember(members: ReadonlyMap<string, Uint8Array>, name: string, wanted?: ElementType): ArrayLiteral {
  const array = resultOrFault(() => readNpy(members.get(name) ?? fail("it is missing"), wanted));
  if (array instanceof HloError) throw restated(array, { reword: (message) => `array ${name}: ${message}` });
  return array;
}

/** The arrays of a file from `numpy.savez` or `savez_compressed`, by name and in the order saved. */
export function readNpz(
  file: Uint8Array,
  { types = {}, maxBytes = 2 ** 30 }: NpzOptions = {},
): Map<string, ArrayLiteral> {
  const members = unpackNpz(file, maxBytes);
  const wanted = new Map(Object.entries(types));
  return new Map(Array.from(members.keys(), (name) => [name, readMember(members, name, wanted.get(name))]));
}

/** The file that `numpy.savez` writes for these arrays. */
export function writeNpz(arrays: Iterable<readonly [string, Literal]> | Readonly<Record<string, Literal>>): Uint8Array {
  const members: Record<string, Uint8Array> = {};
  for (const [name, array] of Symbol.iterator in arrays ? arrays : Object.entries(arrays)) {
    ensure(array?.kind === "array", () => `${name} is not an array, and a .npz file holds only those`);
    ensure(!Object.hasOwn(members, `${name}.npy`), () => `${name} is given twice`);
    members[`${name}.npy`] = writeNpy(array);
  }
  // A fixed date makes equal results equal files.
  return zipSync(members, { level: 0, mtime: new Date(1980, 0, 2) });
}
