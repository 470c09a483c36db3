// The spellings of a list of devices that shardings and replica groups share: iotas and meshes.
import { LIMITS } from "../ir/limits.js";
import { at, isDistinct, isPermutation, product, range } from "../ir/lists.js";
import type { Cursor } from "./cursor.js";
import { iotaOrder, listedOrder, type DeviceOrder } from "./device-order.js";

/** Named axes over devices in row-major order. */
export interface Mesh {
  readonly names: readonly string[];
  readonly sizes: readonly number[];
  readonly order: DeviceOrder;
  readonly text: string;
}

/** An axis of a mesh or, written `'x':(before)size`, one factor of it. */
export interface AxisPart {
  readonly axis: number;
  /** The product of the axis's more major factors. */
  readonly before: number;
  readonly size: number;
  readonly text: string;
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

function readAxisName(cursor: Cursor): string {
  const [, single, double, bare] = cursor.match(AXIS_NAME) ?? cursor.expected("an axis, as in 'x'");
  return single ?? double ?? bare ?? "";
}

/** `mesh['x'=2,'y'=4], device_ids=([4,2]T(1,0))` */
export function readMesh(cursor: Cursor): Mesh {
  const start = cursor.position();
  cursor.expect("mesh");
  const names: string[] = [];
  const sizes = cursor.list("[", "]", () => {
    names.push(readAxisName(cursor));
    cursor.expect("=");
    return cursor.integer();
  });
  ensureDeviceCount(cursor, sizes, start);
  if (!isDistinct(names)) cursor.fail("the mesh names an axis twice", start);
  const count = product(sizes);
  let order = iotaOrder([count], [0]);
  let text = `mesh[${names.map((name, i) => `'${name}'=${at(sizes, i)}`).join()}]`;
  if (cursor.match(DEVICE_IDS)) {
    const isIota = cursor.sees("[");
    order = isIota ? readIota(cursor) : readDeviceList(cursor);
    cursor.expect(")");
    if (order.count !== count || (!isIota && !isPermutation(order.ids(), count))) {
      cursor.fail(`device_ids must hold each of the mesh's ${count} devices once`, start);
    }
    if (order.text !== `[${count}]`) text += `, device_ids=(${order.text})`;
  }
  return { names, sizes, order, text };
}

/** `'x'` or `'x':(2)4` */
export function readAxisPart(cursor: Cursor, { names, sizes }: Mesh): AxisPart {
  const start = cursor.position();
  const name = readAxisName(cursor);
  const axis = names.includes(name) ? names.indexOf(name) : /^\d+$/.test(name) ? Number(name) : -1;
  const whole = sizes[axis] ?? cursor.fail(`the mesh has no axis '${name}'`, start);
  const text = `'${at(names, axis)}'`;
  if (!cursor.eat(":")) return { axis, before: 1, size: whole, text };
  cursor.expect("(");
  const before = cursor.integer();
  cursor.expect(")");
  const size = cursor.integer();
  if (before < 1 || size < 2 || whole % (before * size) !== 0) {
    cursor.fail(`(${before})${size} is not a part of an axis of size ${whole}`, start);
  }
  return { axis, before, size, text: `${text}:(${before})${size}` };
}

/** The mesh's axes cut into factors, and which factor each of `parts` is. */
export function factorMesh(
  cursor: Cursor,
  { sizes }: Mesh,
  parts: readonly AxisPart[],
  start: number,
): { readonly factors: number[]; readonly places: number[] } {
  const [factors, places]: [number[], number[]] = [[], []];
  sizes.forEach((whole, axis) => {
    let covered = 1;
    for (const part of parts.filter((each) => each.axis === axis).sort((a, b) => a.before - b.before)) {
      if (part.before % covered !== 0) cursor.fail(`${part.text} overlaps another part of its axis`, start);
      places[parts.indexOf(part)] = factors.push(part.before / covered, part.size) - 1;
      covered = part.before * part.size;
    }
    factors.push(whole / covered);
  });
  return { factors, places };
}
