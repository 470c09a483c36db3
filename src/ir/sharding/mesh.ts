// The spellings of a list of devices that shardings and replica groups share: iotas and meshes.
import { ensure } from "../error.js";
import { LIMITS } from "../limits.js";
import { at, isDistinct, isPermutation, product, range } from "../lists.js";
import { Cursor } from "../text/cursor.js";
import { iotaOrder, listedOrder, type DeviceOrder } from "./device-order.js";

/** Named axes over devices in row-major order. */
export interface Mesh {
  readonly names: readonly string[];
  readonly sizes: readonly number[];
  readonly order: DeviceOrder;
}

/** An axis of a mesh or, written `'x':(before)size`, one factor of it. */
export interface Axis {
  readonly name: string;
  /** `before` is the product of the axis's more major factors. */
  readonly part?: { readonly before: number; readonly size: number } | undefined;
}

function ensureDeviceCount(cursor: Cursor, sizes: readonly number[], start: number): void {
  if (sizes.some((size) => size < 1)) cursor.fail(`[${sizes.join()}] needs sizes of at least 1`, start);
  if (sizes.length > LIMITS.nesting) cursor.fail(`more axes than the limit of ${LIMITS.nesting}`, start);
  if (product(sizes) > LIMITS.devices) cursor.fail(`more devices than the limit of ${LIMITS.devices}`, start);
}

/** `[2,4]T(1,0)` */
export function readIota(cursor: Cursor): DeviceOrder {
  const start = cursor.position();
  const dims = cursor.integers("[", "]");
  ensureDeviceCount(cursor, dims, start);
  const permutation = cursor.sees("T(") ? cursor.integers("T(", ")") : range(dims.length);
  if (dims.length === 0 || !isPermutation(permutation, dims.length)) {
    cursor.fail(`T(${permutation.join()}) does not permute [${dims.join()}]`, start);
  }
  return iotaOrder(dims, permutation);
}

/** `0,2,1,3` */
export function readDeviceList(cursor: Cursor): DeviceOrder {
  const ids: number[] = [];
  do ids.push(cursor.integer());
  while (cursor.eat(","));
  return listedOrder(ids);
}

const AXIS_NAME = /'([^'"{}\n]*)'|"([^'"{}\n]*)"|([\w.]+)/y;
const DEVICE_IDS = /,\s*device_ids\s*=\s*\(/y;

export function readAxisName(cursor: Cursor): string {
  const [, single, double, bare] = cursor.match(AXIS_NAME) ?? cursor.expected("an axis, as in 'x'");
  return single ?? double ?? bare ?? "";
}

/** `['x'=2,'y'=4]` */
export function readMeshAxes(cursor: Cursor): Pick<Mesh, "names" | "sizes"> {
  const start = cursor.position();
  const names: string[] = [];
  const sizes = cursor.list("[", "]", () => {
    names.push(readAxisName(cursor));
    cursor.expect("=");
    return cursor.integer();
  });
  ensureDeviceCount(cursor, sizes, start);
  if (!isDistinct(names)) cursor.fail("the mesh names an axis twice", start);
  return { names, sizes };
}

/** `mesh['x'=2,'y'=4], device_ids=([4,2]T(1,0))` */
export function readMesh(cursor: Cursor): Mesh {
  const start = cursor.position();
  cursor.expect("mesh");
  const { names, sizes } = readMeshAxes(cursor);
  const count = product(sizes);
  let order = iotaOrder([count], [0]);
  if (cursor.match(DEVICE_IDS)) {
    const isIota = cursor.sees("[");
    order = isIota ? readIota(cursor) : readDeviceList(cursor);
    cursor.expect(")");
    if (order.count !== count || (!isIota && !isPermutation(order.ids(), count))) {
      cursor.fail(`device_ids must hold each of the mesh's ${count} devices once`, start);
    }
  }
  return { names, sizes, order };
}

export function printMesh({ names, sizes, order }: Mesh): string {
  const axes = `mesh[${names.map((name, i) => `'${name}'=${at(sizes, i)}`).join()}]`;
  return order.text === `[${order.count}]` ? axes : `${axes}, device_ids=(${order.text})`;
}

/** `'x'` or `'x':(2)4`, of any mesh. */
export function readAnyAxis(cursor: Cursor): Axis {
  const name = readAxisName(cursor);
  if (!cursor.eat(":")) return { name };
  cursor.expect("(");
  const before = cursor.integer();
  cursor.expect(")");
  return { name, part: { before, size: cursor.integer() } };
}

/** An axis of this mesh, which a number may stand for. */
export function readAxis(cursor: Cursor, { names, sizes }: Mesh): Axis {
  const start = cursor.position();
  const { name, part } = readAnyAxis(cursor);
  const place = !names.includes(name) && /^\d+$/.test(name) ? Number(name) : names.indexOf(name);
  const whole = sizes[place] ?? cursor.fail(`the mesh has no axis '${name}'`, start);
  if (part && (part.before < 1 || part.size < 2 || whole % (part.before * part.size) !== 0)) {
    cursor.fail(`(${part.before})${part.size} is not a part of an axis of size ${whole}`, start);
  }
  return { name: at(names, place), part };
}

export const printAxis = ({ name, part }: Axis, quote = "'"): string =>
  `${quote}${name}${quote}${part ? `:(${part.before})${part.size}` : ""}`;

/** The mesh's axes cut into factors, and which factor each of `axes` is. */
export function factorMesh(
  { names, sizes }: Mesh,
  axes: readonly Axis[],
): { readonly factors: number[]; readonly places: number[] } {
  const factors: number[] = [];
  const places: number[] = [];
  sizes.forEach((whole, d) => {
    const parts = axes
      .map((axis, index) => ({ axis, index, before: 1, size: whole, ...axis.part }))
      .filter(({ axis }) => axis.name === names[d])
      .sort((a, b) => a.before - b.before);
    let covered = 1;
    for (const { axis, index, before, size } of parts) {
      ensure(before % covered === 0, () => `${printAxis(axis)} overlaps another part of its axis`);
      factors.push(before / covered, size);
      places[index] = factors.length - 1;
      covered = before * size;
    }
    factors.push(whole / covered);
  });
  return { factors, places };
}
