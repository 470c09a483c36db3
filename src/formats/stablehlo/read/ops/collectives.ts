import type { ReplicaGroups } from "../../../../ir/attributes.js";
import { ensure, fail, HloError, resultOrFault } from "../../../../ir/error.js";
import { operandsOf, type Instruction } from "../../../../ir/instruction.js";
import { at, range, sameList } from "../../../../ir/lists.js";
import { literalOf } from "../../../../ir/literal.js";
import { ensureDimensions } from "../../../../ir/ops/constraints.js";
import { opcodesWith, opOf, type GivenAttrs } from "../../../../ir/ops/index.js";
import { arrayShape, oneOrTuple, tupleShape } from "../../../../ir/shape.js";
import { printMesh } from "../../../../ir/sharding/mesh.js";
import { readWhole } from "../../../../ir/text/cursor.js";
import { ReplicaGroupReader } from "../../../../parser/replica-groups.js";
import type { Attribute, Attributes } from "../attributes.js";
import type { Lowered, Lowerings, Site } from "../site.js";
import { oneDimension } from "./movement.js";
import { promoted } from "./reductions.js";

/** A handle of 0 stands for no channel. */
export function channelOf(attributes: Attributes): number | undefined {
  const handle = attributes.get("channel_handle")?.record().get("handle")?.integer() ?? 0;
  return handle > 0 ? handle : undefined;
}

function spellAxis(axis: Attribute): string {
  if (!axis.startsWith("#")) return axis.startsWith('"') ? `'${axis.string()}'` : String(axis.integer());
  const fields = axis.record();
  const part = fields.get("sub_axis_info")?.written.match(/\(\d+\)\d+/)?.[0];
  return `'${fields.need("name").string()}'${part ? `:${part}` : ""}`;
}

function spellMesh(mesh: Attribute, { body }: Site): string {
  if (mesh.startsWith("@")) return printMesh(body.translation.shardings.meshNamed(mesh.symbol(), mesh));
  const fields = mesh.record();
  const axes = fields
    .need("axes")
    .list()
    .map((axis) => axis.record());
  const sizes = axes.map((axis) => `'${axis.need("name").string()}'=${axis.need("size").integer()}`);
  const ids = fields.integers("device_ids");
  return `mesh[${sizes.join()}]${ids.length > 0 ? `, device_ids=(${ids.join()})` : ""}`;
}

/** A matrix, whose shorter rows are filled with -1, or the axes of a mesh. */
export function groupsIn(attribute: Attribute, site: Site): ReplicaGroups {
  if (!attribute.startsWith("#")) return { groups: attribute.integerLists().map((row) => row.filter((id) => id >= 0)) };
  const fields = attribute.record();
  const text = `${spellMesh(fields.need("mesh"), site)} {${fields.need("axes").list().map(spellAxis).join()}}`;
  const groups = resultOrFault(() => readWhole(text, (cursor) => new ReplicaGroupReader(cursor).read()));
  return groups instanceof HloError ? attribute.fail(groups.message) : groups;
}

const groupAttrs = (site: Site): Omit<GivenAttrs<"all-reduce">, "to_apply"> => ({
  channel_id: channelOf(site.attributes),
  replica_groups: groupsIn(site.attributes.need("replica_groups"), site),
  use_global_device_ids: site.attributes.flag("use_global_device_ids"),
});

/** HLO's op puts the pieces back along the dimension that it split, so they are then moved. */
function exchange(site: Site, x: Instruction): Instruction {
  const { attributes, b } = site;
  const split = attributes.need("split_dimension").integer();
  const concat = attributes.need("concat_dimension").integer();
  const count = attributes.need("split_count").integer();
  for (const dimension of [split, concat]) ensureDimensions([dimension], x.dims.length);
  const size = at(x.dims, split) / count;
  ensure(Number.isInteger(size), () => `split_count must divide ${at(x.dims, split)}`);
  const exchanged = site.body.add("all-to-all", [x], { ...groupAttrs(site), dimensions: [split] }, x.shape);
  if (split === concat) return exchanged;
  const pieces = b.reshape(exchanged, x.dims.toSpliced(split, 1, count, size));
  const order = range(pieces.dims.length).toSpliced(split, 1).toSpliced(concat, 0, split);
  return b.reshape(b.transpose(pieces, order), x.dims.with(split, size).with(concat, at(x.dims, concat) * count));
}

function allToAll(site: Site): Instruction | Lowered {
  // MHLO also has HLO's form with an operand for each device.
  if (!site.attributes.get("split_dimension")) return site.emit("all-to-all", groupAttrs(site));
  const results = site.operands.map((x) => exchange(site, x));
  return { main: at(results, 0), results };
}

/** HLO has no reduction to one device. All reduce, and those that are not the root then take zeros. */
function reduceToRoot(site: Site): Lowered {
  const { b, body, operands, attributes } = site;
  const attrs = groupAttrs(site);
  const hasDynamicRoot = attributes.flag("has_dynamic_root");
  const inputs = promoted(site, hasDynamicRoot ? operands.slice(0, -1) : operands);
  const crossesPartitions = attrs.channel_id !== undefined;
  const { replicaCount = 1 } = body.translation.assembler.header;
  ensure(!crossesPartitions || replicaCount === 1, () => "HLO cannot spell it over the partitions of several replicas");
  const reduction = { ...attrs, use_global_device_ids: crossesPartitions, to_apply: site.computation() };
  const main = body.add("all-reduce", inputs, reduction);
  const id = b.convert(b.emit(crossesPartitions ? "partition-id" : "replica-id", []), "s32");
  const groups = attrs.replica_groups?.groups ?? [];
  const places = new Map(groups.flatMap((group) => group.map((member, i) => [member, i] as const)));
  const table = range(places.size).map((member) => places.get(member) ?? -1);
  const entryAt = (list: Instruction, index: Instruction | number): Instruction =>
    b.reshape(b.dynamicSlice(list, [index], [1]), []);
  const place = table.length > 0 ? entryAt(b.constant(literalOf("s32", [table.length], table)), id) : id;
  const results = body.unpack(main, inputs.length).map((total, i) => {
    const root = hasDynamicRoot ? entryAt(site.operand(inputs.length), i) : 0;
    return b.select(b.eq(place, root), total, b.splat(total.shape, 0));
  });
  return { main, results };
}

/** An op that has a start of its own gets that. Any other is wrapped. */
function asyncStart(site: Site): Instruction {
  const { body, operands } = site;
  const calls = site.computation();
  const { root, parameters } = calls;
  const shapes = operands.map(({ shape }) => shape);
  const start = opcodesWith("async")
    .map(opOf)
    .find(({ async }) => async?.role === "start" && async.family.synchronous === root.opcode);
  if (!start || calls.size !== operands.length + 1 || !sameList(operandsOf(root), parameters)) {
    return body.add("async-start", operands, { calls }, tupleShape([tupleShape(shapes), root.shape]));
  }
  calls.dispose();
  const isPaired = start.async?.family.resultAt?.length === 1;
  const shape = isPaired ? tupleShape([oneOrTuple(shapes), root.shape]) : root.shape;
  return body.add(start.opcode, operands, root.anyAttrs, shape);
}

function asyncDone(site: Site): Instruction {
  const family = site.operand(0).async?.family ?? fail("its operand must come straight from an async_start");
  const done = opcodesWith("async").find((opcode) => {
    const { async } = opOf(opcode);
    return async?.family === family && async.role === "done";
  });
  return site.emit(done ?? "async-done");
}

export const collectiveOps: Lowerings = {
  all_reduce: (site) =>
    site.emit("all-reduce", { ...groupAttrs(site), to_apply: site.computation() }, promoted(site, site.operands)),
  "cross-replica-sum"(site) {
    const scalar = arrayShape(site.array.type);
    const to_apply = site.b.computation("sum", [scalar, scalar], (b, x, y) => b.add(x, y));
    return site.emit("all-reduce", { ...groupAttrs(site), to_apply });
  },
  all_gather: (site) => site.emit("all-gather", { ...groupAttrs(site), ...oneDimension(site, "all_gather_dim") }),
  reduce_scatter(site) {
    const attrs = { ...groupAttrs(site), ...oneDimension(site, "scatter_dimension"), to_apply: site.computation() };
    return site.emit("reduce-scatter", attrs, promoted(site, site.operands));
  },
  all_to_all: allToAll,
  collective_reduce: reduceToRoot,
  collective_broadcast(site) {
    const has_dynamic_root = site.attributes.flag("has_dynamic_root");
    return site.emit("collective-broadcast", { ...groupAttrs(site), has_dynamic_root });
  },
  collective_permute: (site) =>
    site.emit("collective-permute", {
      channel_id: channelOf(site.attributes),
      source_target_pairs: site.attributes.need("source_target_pairs").integerLists(),
    }),
  async_start: asyncStart,
  async_done: asyncDone,
};
