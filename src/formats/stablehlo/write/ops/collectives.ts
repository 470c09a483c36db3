import { ensure } from "../../../../ir/error.js";
import { idGroups } from "../../../../ir/groups.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at } from "../../../../ir/lists.js";
import type { collectiveOps } from "../../../../ir/ops/collectives.js";
import { isScalar, mapArrays, subshape, withType } from "../../../../ir/shape.js";
import { oneByOne, permuteInPlace, plainBroadcasts, stackedAllToAll } from "../expansions/collectives.js";
import type { Site, Writers } from "../site.js";
import { dictionary, i32, i64, matrix, type Attributes } from "../syntax.js";
import type { Value } from "../values.js";
import { awaited, started } from "./async.js";
import { converted, reducer } from "./reductions.js";
import { filler, resultType } from "./values.js";

const DEVICE_TO_DEVICE = 1;

export const channelHandle = (id: number, type = DEVICE_TO_DEVICE): string =>
  `#stablehlo.channel_handle<handle = ${id}, type = ${type}>`;

/** In StableHLO 0 means no channel, which would change what the groups stand for. */
const channelOf = ({ attrs: { channel_id } }: Collective): Attributes => ({
  channel_handle: channel_id !== undefined && channelHandle(Math.max(channel_id, 1)),
});

type Grouped = Instruction<"all-reduce" | "all-gather" | "reduce-scatter" | "all-to-all" | "collective-broadcast">;
type Collective = Grouped | Instruction<"collective-permute">;

const groupsOf = (instr: Grouped): Attributes => ({
  ...channelOf(instr),
  replica_groups: matrix(instr.attrs.replica_groups.groups),
  use_global_device_ids: "use_global_device_ids" in instr.attrs && instr.attrs.use_global_device_ids,
});

/** StableHLO cannot gather or scatter along a dimension of size 0. */
const isEmpty = ({ dims }: Instruction): boolean => dims.includes(0);

/** A collective library knows a reduction by its one op, so any converts stay outside the region. */
function reducing(
  instr: Instruction<"all-reduce" | "reduce-scatter">,
  site: Site,
  name: string,
  own?: Attributes,
): Value {
  if (instr.operands.length > 1) return site.expand(oneByOne(instr));
  if (instr.opcode === "reduce-scatter" && isEmpty(instr)) return filler(site.body, instr.shape);
  const { to_apply } = instr.attrs;
  ensure(isScalar(to_apply.root.shape), () => "StableHLO takes only a reducer of scalars");
  const { type } = to_apply.root;
  const inputs = site.inputs.map((input) => converted(site, input, type));
  const shape = mapArrays(instr.shape, (array) => withType(array, type));
  return site.generic(name, { ...groupsOf(instr), ...own }, { inputs, shape }, [reducer(to_apply, [type])]);
}

/** The operands of a start, as its result repeats them. */
const repeated = ({ operands }: Site): Value => (operands.length === 1 ? at(operands, 0) : operands);

export const collectiveWriters: Writers<keyof typeof collectiveOps> = {
  "replica-id": (_, site) => site.pretty("stablehlo.replica_id", undefined, resultType),
  "partition-id": (_, site) => site.pretty("stablehlo.partition_id", undefined, resultType),

  "all-reduce": (instr, site) => reducing(instr, site, "stablehlo.all_reduce"),

  "reduce-scatter": (instr, site) =>
    reducing(instr, site, "stablehlo.reduce_scatter", { scatter_dimension: i64(at(instr.attrs.dimensions, 0)) }),

  "all-gather"(instr, site) {
    if (instr.operands.length > 1) return site.expand(oneByOne(instr));
    if (isEmpty(instr)) return filler(site.body, instr.shape);
    const properties = { ...groupsOf(instr), all_gather_dim: i64(at(instr.attrs.dimensions, 0)) };
    return site.generic("stablehlo.all_gather", properties);
  },

  "all-to-all"(instr, site) {
    const [axis] = instr.attrs.dimensions;
    if (axis === undefined) return site.expand(stackedAllToAll(instr));
    const groups = idGroups(instr.attrs, site.body.program.module.header);
    return site.generic("stablehlo.all_to_all", {
      ...groupsOf(instr),
      // XLA divides by the number of groups.
      replica_groups: matrix(groups),
      split_dimension: i64(axis),
      concat_dimension: i64(axis),
      split_count: i64(at(groups, 0).length),
    });
  },

  "ragged-all-to-all"({ attrs: { channel_id, replica_groups } }, site) {
    const config = {
      channel_id: channel_id !== undefined && i64(channel_id),
      replica_groups: matrix(replica_groups.groups),
    };
    const attributes = { api_version: i32(4), backend_config: dictionary(config) };
    return site.pretty(`stablehlo.custom_call @ragged_all_to_all(${site.names})`, { attributes });
  },

  "collective-broadcast"(instr, site) {
    const { groups } = instr.attrs.replica_groups;
    const isPlain = instr.operands.length === 1 && groups.every(({ length }) => length === groups[0]?.length);
    if (isPlain) return site.generic("stablehlo.collective_broadcast", groupsOf(instr));
    return site.expand(plainBroadcasts(instr, site.body.program.module.header));
  },

  "collective-permute"(instr, site) {
    const { slice_sizes, source_target_pairs } = instr.attrs;
    if (slice_sizes) return site.expand(permuteInPlace(instr, slice_sizes));
    if (instr.operands.length > 1) return site.expand(oneByOne(instr));
    const properties = { ...channelOf(instr), source_target_pairs: matrix(source_target_pairs, 2) };
    return site.generic("stablehlo.collective_permute", properties);
  },

  "all-reduce-start": ({ attrs, shape }, site) =>
    site.expand((b, first, ...rest) => b.emit("all-reduce", [first, ...rest], attrs, shape)),
  "all-reduce-done": (_, site) => site.operand(0),

  "all-gather-start"(instr, site) {
    const shape = subshape(instr.shape, [1]);
    const result = site.expand((b, first, ...rest) => b.emit("all-gather", [first, ...rest], instr.attrs, shape));
    return started(instr, site, [repeated(site), result]);
  },
  "all-gather-done": awaited,

  "collective-permute-start"(instr, site) {
    const { attrs } = instr;
    const shape = subshape(instr.shape, [1]);
    const result = site.expand((b, first, ...rest) => b.emit("collective-permute", [first, ...rest], attrs, shape));
    return started(instr, site, [attrs.slice_sizes ? site.operand(0) : repeated(site), result]);
  },
  "collective-permute-done": awaited,
};
