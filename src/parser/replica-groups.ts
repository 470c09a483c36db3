import type { ReplicaGroups } from "../ir/attributes.js";
import { compactGroups } from "../ir/groups.js";
import { at, omit, pick, product, range } from "../ir/lists.js";
import { transposedIota } from "../ir/sharding/device-order.js";
import { factorMesh, printAxis, printMesh, readAxis, readIota, readMesh } from "../ir/sharding/mesh.js";
import { Cursor } from "../ir/text/cursor.js";

function readIotaGroups(cursor: Cursor): ReplicaGroups {
  const start = cursor.position();
  const sizes = cursor.integers("[", "]");
  cursor.expect("<=");
  const order = readIota(cursor);
  if (sizes.length !== 2 || at(sizes, 0) < 1 || product(sizes) !== order.count) {
    cursor.fail(`expected [groups,size] for ${order.count} devices, found [${sizes.join()}]`, start);
  }
  return compactGroups(`[${sizes.join()}]<=${order.text}`, at(sizes, 0), at(sizes, 1), () => order.ids());
}

/** A group is the devices that differ only along the listed axes. */
function readMeshGroups(cursor: Cursor): ReplicaGroups {
  const mesh = readMesh(cursor);
  const start = cursor.position();
  const axes = cursor.list("{", "}", () => readAxis(cursor, mesh));
  const { factors, places } = cursor.blaming(start, () => factorMesh(mesh, axes));
  const size = product(pick(factors, places));
  const spelling = `${printMesh(mesh)} {${axes.map((axis) => printAxis(axis)).join()}}`;
  return compactGroups(spelling, mesh.order.count / size, size, () =>
    pick(mesh.order.ids(), transposedIota(factors, [...omit(range(factors.length), places), ...places])),
  );
}

const WHOLE_IOTA = /\[[\d,]+\]<=\[[\d,]+\](?:T\([\d,]+\))?(?=,)/y;

/** Reads `{{0,1},{2,3}}`, `[2,2]<=[2,2]T(1,0)` or `mesh['x'=2,'y'=2] {'x'}`, and lists equal spellings only once. */
export class ReplicaGroupReader {
  readonly #known = new Map<string | undefined, ReplicaGroups>();
  constructor(readonly cursor: Cursor) {}

  read(): ReplicaGroups {
    const { cursor } = this;
    if (!cursor.sees("[") && !cursor.sees("mesh")) return { groups: cursor.list("{", "}", () => cursor.integers()) };
    const start = cursor.position();
    const known = this.#known.get(cursor.take(WHOLE_IOTA));
    if (known) return known;
    cursor.offset = start;
    const read = cursor.sees("[") ? readIotaGroups(cursor) : readMeshGroups(cursor);
    const groups = this.#known.get(read.spelling) ?? read;
    this.#known.set(read.spelling, groups);
    return groups;
  }
}
