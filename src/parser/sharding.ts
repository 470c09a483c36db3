// Shardings, read into the text that XLA would print.
import { at, isAscending, pick, product, range } from "../ir/lists.js";
import { joinIndexed } from "../ir/shape.js";
import type { Cursor } from "./cursor.js";
import { sortGroups, transposeOrder, type DeviceOrder } from "./device-order.js";
import { factorMesh, readAxisPart, readDeviceList, readIota, readMesh, type AxisPart, type Mesh } from "./devices.js";
import { readMetadataList } from "./metadata.js";

const WHOLE_KINDS = ["replicated", "maximal", "manual", "unknown", "unreduced"] as const;
const FIELDS = ["device", "devices", "last_tile_dims", "metadata"];
const PARTS = [...WHOLE_KINDS, ...FIELDS, "last_tile_dim_replicate", "shard_as", "shard_like"];
/** In the order that XLA puts them. */
const SUBGROUP_KINDS = ["maximal", "manual", "unreduced", "replicated"] as const;

interface Tiling {
  readonly dims: readonly number[];
  readonly order: DeviceOrder;
}

function readTiling(cursor: Cursor): Tiling {
  const start = cursor.position();
  const dims = cursor.integers("[", "]");
  const isIota = cursor.eat("<=");
  const order = isIota ? readIota(cursor) : readDeviceList(cursor);
  if (dims.length === 0 || dims.some((size) => size < 1) || product(dims) !== order.count) {
    cursor.fail(`devices=[${dims.join()}] does not tile ${order.count} devices`, start);
  }
  if (!isIota && order.count === 1) cursor.fail("a tiled sharding needs more than one device", start);
  return { dims, order };
}

/** XLA merges the last dimensions by kind, drops those of size 1, and sorts the devices that hold one replica. */
function printTiling({ dims, order }: Tiling, subgroups: readonly string[]): string {
  const rank = dims.length - subgroups.length;
  const data = dims.slice(0, rank);
  const axesOf = (kind: string): number[] =>
    range(rank, dims.length).filter((d) => subgroups[d - rank] === kind && at(dims, d) > 1);
  const kinds = SUBGROUP_KINDS.filter((kind) => axesOf(kind).length > 0);
  const [sole] = kinds.length === 1 ? kinds : new Set(subgroups).size === 1 ? subgroups : [];
  if (sole && sole !== "maximal" && product(data) === 1) return sole;

  const axes = [...range(rank), ...kinds.flatMap(axesOf)];
  const merged = [...data, ...kinds.map((kind) => product(pick(dims, axesOf(kind))))];
  let devices = isAscending(axes) ? order : transposeOrder(order, dims, axes);
  if (kinds.includes("replicated")) devices = sortGroups(devices, at(merged, merged.length - 1));
  const suffix = kinds.join() === "replicated" ? " last_tile_dim_replicate" : ` last_tile_dims={${kinds.join(", ")}}`;
  return `devices=[${merged.join()}]${devices.iota ? "<=" : ""}${devices.text}${kinds.length > 0 ? suffix : ""}`;
}

function readNumbered(cursor: Cursor): string {
  const start = cursor.position();
  const words = new Set<string>();
  let device: number | undefined;
  let tiling: Tiling | undefined;
  let [subgroups, metadata, group]: [string[], string[], string] = [[], [], ""];
  while (!cursor.sees("}")) {
    const word = cursor.word(PARTS);
    words.add(word);
    if (FIELDS.includes(word)) cursor.expect("=");
    if (word === "device") device = cursor.integer();
    else if (word === "devices") tiling = readTiling(cursor);
    else if (word === "last_tile_dims") subgroups = cursor.list("{", "}", () => cursor.word(SUBGROUP_KINDS));
    else if (word === "last_tile_dim_replicate") subgroups = ["replicated"];
    else if (word === "metadata") metadata = readMetadataList(cursor);
    else if (word.startsWith("shard_")) group = ` ${word} ${cursor.integer()}`;
  }
  const list = metadata.length > 1 ? `{${metadata.join(", ")}}` : metadata[0];
  const tail = group + (list ? ` metadata=${list}` : "");
  const kind = WHOLE_KINDS.find((word) => words.has(word));
  if (kind === "maximal") {
    return `maximal device=${device ?? cursor.fail("a maximal sharding needs device=N", start)}${tail}`;
  }
  if (kind && (device !== undefined || (tiling && !tiling.order.iota))) {
    cursor.fail(`a ${kind} sharding names no device`, start);
  }
  if (kind) return kind + tail;
  if (!tiling || subgroups.length > tiling.dims.length) {
    return cursor.fail("expected a sharding such as {replicated} or {devices=[2,1]<=[2]}", start);
  }
  return printTiling(tiling, subgroups) + tail;
}

/** `[{'x'}, {?}], replicated={'y'}` */
function readNamedDimensions(cursor: Cursor, mesh: Mesh): string {
  const start = cursor.position();
  const used: AxisPart[] = [];
  const readAxis = (): string => (cursor.eat("?") ? "?" : at(used, used.push(readAxisPart(cursor, mesh)) - 1).text);
  const readAxes = (): string => `{${cursor.list("{", "}", readAxis).join(", ")}}`;
  const dimensions = cursor.list("[", "]", readAxes);
  const lists = new Map<string, string>();
  for (let key; (key = cursor.match(/,\s*(replicated|unreduced|manual)\s*=\s*(?:sum|(max|min))?/y));) {
    lists.set(key[1] ?? "", (key[2] ?? "") + readAxes());
  }
  factorMesh(cursor, mesh, used, start);
  const shown = ["replicated", "unreduced", "manual"].filter((kind) => (lists.get(kind) ?? "{}") !== "{}");
  if (dimensions.length + shown.length === 0) return "replicated";
  const [only = ""] = shown;
  const allAxes = `{${mesh.names.map((name) => `'${name}'`).join(", ")}}`;
  if (dimensions.length === 0 && shown.length === 1 && only !== "replicated" && lists.get(only) === allAxes)
    return only;
  return `[${dimensions.join(", ")}]${shown.map((kind) => `, ${kind}=${lists.get(kind)}`).join("")}`;
}

function readNamed(cursor: Cursor): string {
  const single = cursor.match(/(maximal_mesh|single_device)\[\s*device_id\s*=\s*(\d+)\s*\]/y);
  let text = single ? `${single[1]}[device_id=${single[2]}]` : "";
  if (!single) {
    const mesh = readMesh(cursor);
    cursor.eat(",");
    const whole = cursor.take(/replicated|manual|unreduced(?:=(?:max|min))?/y);
    text = `${mesh.text}, ${whole ?? readNamedDimensions(cursor, mesh)}`;
  }
  return cursor.take(/,\s*metadata\s*=/y) ? `${text}, metadata={${readMetadataList(cursor).join(", ")}}` : text;
}

function readSingle(cursor: Cursor): string {
  cursor.expect("{");
  const text = cursor.looksAt(/mesh|maximal_mesh|single_device/y) ? readNamed(cursor) : readNumbered(cursor);
  cursor.expect("}");
  return `{${text}}`;
}

/** One sharding, or a list with one for each array of a tuple. */
export function readSharding(cursor: Cursor): string {
  const start = cursor.position();
  cursor.expect("{");
  const isList = cursor.sees("{") || cursor.sees("}");
  cursor.offset = start;
  return isList ? `{${joinIndexed(cursor.list("{", "}", () => readSingle(cursor)))}}` : readSingle(cursor);
}
