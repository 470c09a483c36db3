// Reads shardings in XLA's spelling, which StableHLO's attributes use too.
import { readMetadataList } from "../annotations/metadata-text.js";
import { product } from "../lists.js";
import { Cursor, readWhole } from "../text/cursor.js";
import type { DeviceOrder } from "./device-order.js";
import { factorMesh, readAxis, readDeviceList, readIota, readMesh, type Axis, type Mesh } from "./mesh.js";
import {
  SUBGROUP_KINDS,
  tiledPlacement,
  type DimensionSharding,
  type MeshPlacement,
  type Placement,
  type Subgroup,
} from "./placement.js";
import { arraySharding, tupleSharding, type ArraySharding, type Sharding, type ShardingNotes } from "./sharding.js";

const WHOLE_KINDS = ["replicated", "maximal", "manual", "unknown", "unreduced"] as const;
const FIELDS = ["device", "devices", "last_tile_dims", "metadata"];
const PARTS = [...WHOLE_KINDS, ...FIELDS, "last_tile_dim_replicate", "shard_as", "shard_like"];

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

function readNumbered(cursor: Cursor): ArraySharding {
  const start = cursor.position();
  const words = new Set<string>();
  let device: number | undefined;
  let tiling: Tiling | undefined;
  let lastKinds: Subgroup["kind"][] = [];
  let metadata: string[] | undefined;
  let group: ShardingNotes["group"];
  while (!cursor.sees("}")) {
    const word = cursor.word(PARTS);
    words.add(word);
    if (FIELDS.includes(word)) cursor.expect("=");
    if (word === "device") device = cursor.integer();
    else if (word === "devices") tiling = readTiling(cursor);
    else if (word === "last_tile_dims") lastKinds = cursor.list("{", "}", () => cursor.word(SUBGROUP_KINDS));
    else if (word === "last_tile_dim_replicate") lastKinds = ["replicated"];
    else if (word === "metadata") metadata = readMetadataList(cursor);
    else if (word === "shard_as" || word === "shard_like") group = { kind: word, id: cursor.integer() };
  }
  const notes = { group, metadata };
  const kind = WHOLE_KINDS.find((word) => words.has(word));
  if (kind === "maximal") {
    return arraySharding({ kind, device: device ?? cursor.fail("a maximal sharding needs device=N", start) }, notes);
  }
  if (kind && (device !== undefined || (tiling && !tiling.order.iota))) {
    cursor.fail(`a ${kind} sharding names no device`, start);
  }
  if (kind) return arraySharding({ kind }, notes);
  if (!tiling || lastKinds.length > tiling.dims.length) {
    return cursor.fail("expected a sharding such as {replicated} or {devices=[2,1]<=[2]}", start);
  }
  return arraySharding(tiledPlacement(tiling.dims, tiling.order, lastKinds), notes);
}

/** `{'x', 'y', ?}` */
export function readAxes(cursor: Cursor, readOne: () => Axis): DimensionSharding {
  const items = cursor.list("{", "}", () => (cursor.eat("?") ? undefined : readOne()));
  const axes = items.filter((item) => item !== undefined);
  return { axes, isOpen: axes.length < items.length };
}

const WHOLE_MESH = /(replicated|manual|unreduced)(?:=(max|min))?/y;
const ROLE = /,\s*(replicated|unreduced|manual)\s*=\s*(?:sum|(max|min))?/y;

/** `[{'x'}, {?}], replicated={'y'}`, or one word for all the axes. */
function readRoles(cursor: Cursor, mesh: Mesh): MeshPlacement {
  const start = cursor.position();
  const readList = (): DimensionSharding => readAxes(cursor, () => readAxis(cursor, mesh));
  const whole = cursor.match(WHOLE_MESH);
  const dimensions = whole ? [] : cursor.list("[", "]", readList);
  const lists = new Map<string | undefined, readonly Axis[]>();
  let reduction = whole?.[2];
  if (whole?.[1] !== "replicated") lists.set(whole?.[1], whole ? mesh.names.map((name) => ({ name })) : []);
  for (let role = cursor.match(ROLE); role; role = cursor.match(ROLE)) {
    reduction ??= role[2];
    lists.set(role[1], readList().axes);
  }
  cursor.blaming(start, () => factorMesh(mesh, [...dimensions.map(({ axes }) => axes), ...lists.values()].flat()));
  return {
    kind: "mesh",
    mesh,
    dimensions,
    replicated: lists.get("replicated") ?? [],
    unreduced: lists.get("unreduced") ?? [],
    manual: lists.get("manual") ?? [],
    reduction: reduction === "max" || reduction === "min" ? reduction : undefined,
  };
}

function readNamedPlacement(cursor: Cursor): Placement {
  if (cursor.sees("mesh")) {
    const mesh = readMesh(cursor);
    cursor.eat(",");
    return readRoles(cursor, mesh);
  }
  const meshForm = cursor.word(["maximal_mesh", "single_device"]);
  cursor.expect("[");
  cursor.key(["device_id"]);
  const device = cursor.integer();
  cursor.expect("]");
  return { kind: "maximal", device, meshForm };
}

function readNamed(cursor: Cursor): ArraySharding {
  const placement = readNamedPlacement(cursor);
  return arraySharding(placement, {
    metadata: cursor.take(/,\s*metadata\s*=/y) ? readMetadataList(cursor) : undefined,
  });
}

function readSingle(cursor: Cursor): ArraySharding {
  cursor.expect("{");
  const sharding = cursor.looksAt(/mesh|maximal_mesh|single_device/y) ? readNamed(cursor) : readNumbered(cursor);
  cursor.expect("}");
  return sharding;
}

/** One sharding, or a list with one for each array of a tuple. */
export function readSharding(cursor: Cursor): Sharding {
  const start = cursor.position();
  cursor.expect("{");
  const isList = cursor.sees("{") || cursor.sees("}");
  cursor.offset = start;
  return isList ? tupleSharding(cursor.list("{", "}", () => readSingle(cursor))) : readSingle(cursor);
}

/** Reads a sharding such as `{devices=[2,1]<=[2]}`. */
export const parseSharding = (text: string): Sharding => readWhole(text, readSharding);
