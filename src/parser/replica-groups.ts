import type { ReplicaGroups } from "../ir/attributes.js";
import { at, isIdentity, isPermutation, product, range } from "../ir/lists.js";
import { stridesOf } from "../ir/shape.js";
import type { Cursor } from "./cursor.js";

/** 0, 1, 2… laid out as `dims`, transposed, and read off again. */
export function transposedIota(dims: readonly number[], permutation: readonly number[]): number[] {
  const strides = stridesOf(dims);
  return permutation.reduce(
    (ids, d) => ids.flatMap((id) => range(at(dims, d)).map((i) => id + i * at(strides, d))),
    [0],
  );
}

/** `{{0,1},{2,3}}` or `[2,2]<=[2,2]T(1,0)` */
export function readReplicaGroups(cursor: Cursor): ReplicaGroups {
  if (cursor.sees("{")) return { groups: cursor.list("{", "}", () => cursor.integers()) };
  const start = cursor.offset;
  const sizes = cursor.integers("[", "]");
  cursor.expect("<=");
  const dims = cursor.integers("[", "]");
  const permutation = cursor.sees("T(") ? cursor.integers("T(", ")") : range(dims.length);
  if (sizes.length !== 2 || product(sizes) !== product(dims) || !isPermutation(permutation, dims.length)) {
    cursor.fail("expected [groups,size]<=[dims]T(permutation) over one number of devices", start);
  }
  const [ids, size] = [transposedIota(dims, permutation), at(sizes, 1)];
  return {
    groups: range(at(sizes, 0)).map((group) => ids.slice(group * size, (group + 1) * size)),
    spelling: `[${sizes.join()}]<=[${dims.join()}]${isIdentity(permutation) ? "" : `T(${permutation.join()})`}`,
  };
}
