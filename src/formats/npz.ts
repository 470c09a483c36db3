// NumPy's file of several arrays: a zip archive of .npy files.
import { unzipSync, ZipPassThrough, zipSync, type UnzipFileInfo } from "fflate";
import { ensure, fail, HloError } from "../ir/error.js";
import type { ArrayLiteral } from "../ir/literal.js";
import { writeNpy } from "./npy.js";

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

/** The .npy file of each array, by name and in the order saved. `checkSize` may throw, before a size is unpacked. */
export function readNpz(file: Uint8Array, checkSize: (unpacked: number) => void): Map<string, Uint8Array> {
  const names = new Set<string>();
  let unpacked = 0;
  const filter = ({ name, size, originalSize }: UnzipFileInfo): boolean => {
    ensure(name.endsWith(".npy"), () => `it holds ${JSON.stringify(name.slice(0, 80))}, which is not a .npy file`);
    ensure(!names.has(name), () => `it holds ${JSON.stringify(name)} twice`);
    names.add(name);
    unpacked += Math.max(size, originalSize);
    checkSize(unpacked);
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

/** The file that `numpy.savez` writes, with arrays named `arr_0`, `arr_1` and so on. */
export const writeNpz = (arrays: readonly ArrayLiteral[]): Uint8Array =>
  // A fixed date makes equal results equal files.
  zipSync(Object.fromEntries(arrays.map((array, i) => [`arr_${i}.npy`, writeNpy(array)])), {
    level: 0,
    mtime: new Date(1980, 0, 2),
  });
