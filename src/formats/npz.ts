// NumPy's file of several arrays: a zip archive of .npy files.
import { unzipSync, zipSync, type UnzipFileInfo } from "fflate";
import { ensure, fail, HloError } from "../ir/error.js";
import type { ArrayLiteral } from "../ir/literal.js";
import { writeNpy } from "./npy.js";

/** The .npy file of each array, by name and in the order saved. `checkSize` may throw, before a size is unpacked. */
export function readNpz(file: Uint8Array, checkSize: (unpacked: number) => void): Map<string, Uint8Array> {
  const names = new Set<string>();
  let unpacked = 0;
  const filter = ({ name, size, originalSize }: UnzipFileInfo): boolean => {
    ensure(name.endsWith(".npy"), () => `it holds ${JSON.stringify(name.slice(0, 80))}, which is not a .npy file`);
    ensure(!names.has(name), () => `it holds ${JSON.stringify(name)} twice`);
    names.add(name);
    checkSize((unpacked += Math.max(size, originalSize)));
    return true;
  };
  try {
    return new Map(Object.entries(unzipSync(file, { filter })).map(([name, npy]) => [name.slice(0, -4), npy]));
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
