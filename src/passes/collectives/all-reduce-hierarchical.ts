import {
  anyOp,
  arrayShape,
  arraysIn,
  at,
  Builder,
  definePass,
  deviceGroups,
  elementCount,
  expandMatches,
  gcd,
  groupMode,
  idGroups,
  isDynamic,
  pick,
  range,
  sorted,
  splitByHost,
  sum,
  type GroupAttrs,
  type Groups,
  type Instruction,
} from "../../toolkit/index.js";
import { freshChannelIds, hostOfId, placementOf, topologyOptions, type Placement } from "./placement.js";

export const allReduceHierarchical = definePass({
  name: "all-reduce-hierarchical",
  summary:
    "Turn an all-reduce over several hosts into a reduce-scatter within, an all-reduce across and an all-gather.",
  options: topologyOptions,
  exact: false,
  run(module, settings, context) {
    const placement = placementOf(module, settings, context);
    const nextChannel = freshChannelIds(module);
    const splittable = anyOp("all-reduce").where(
      (instr) => !instr.attrs.constrain_layout && !isDynamic(instr.shape) && teamsOf(instr, placement).size > 1,
    );
    expandMatches(module, splittable, ({ root }, b) => lower(b, root, teamsOf(root, placement), nextChannel), {
      dissolvesFusions: true,
    });
  },
});

/** A team is `size` members of a group on one host. Each reduces one shard with its peers in the other teams. */
interface Teams {
  readonly size: number;
  readonly within: Groups;
  readonly across: Groups;
}

/** All groups of a reduce-scatter have one size, so uneven hosts hold several teams of their greatest common divisor. */
function teamsOf({ attrs, shape }: Instruction<"all-reduce">, placement: Placement): Teams {
  const { grid } = placement;
  const groups = groupMode(attrs) === "cross-replica" ? idGroups(attrs, grid) : deviceGroups(attrs, grid);
  const byHost = groups.map((group) => splitByHost(sorted(group), hostOfId(attrs, placement)));
  const isWorthIt = byHost.some((hosts) => hosts.length > 1) && sum(arraysIn(shape).map(elementCount)) > 0;
  const size = isWorthIt ? byHost.flat().reduce((common, { length }) => gcd(length, common), 0) : 1;
  const teams = byHost.map((hosts) =>
    hosts.flatMap((local) => range(local.length / size).map((k) => local.slice(k * size, (k + 1) * size))),
  );
  const across = teams.flatMap((ofGroup) => range(size).map((shard) => ofGroup.map((team) => at(team, shard))));
  return { size, within: teams.flat(), across };
}

function lower(b: Builder, instr: Instruction<"all-reduce">, teams: Teams, nextChannel: () => number): Instruction[] {
  const { to_apply, is_spmd } = instr.attrs;
  const isGlobal = groupMode(instr.attrs) !== "cross-replica";
  const among = (groups: Groups): GroupAttrs & { is_spmd: boolean } => ({
    is_spmd,
    channel_id: isGlobal ? nextChannel() : undefined,
    replica_groups: { groups },
    use_global_device_ids: isGlobal,
  });
  const reduceVector = (vector: Instruction): Instruction => {
    const length = elementCount(vector.shape);
    const shardLength = Math.ceil(length / teams.size);
    const whole = arrayShape(vector.type, [shardLength * teams.size]);
    const padded = length % teams.size === 0 ? vector : b.pad(vector, 0, [{ high: elementCount(whole) - length }]);
    const shard = arrayShape(vector.type, [shardLength]);
    const ofTeam = b.emit("reduce-scatter", [padded], { ...among(teams.within), dimensions: [0], to_apply }, shard);
    const ofGroup = b.emit("all-reduce", [ofTeam], { ...among(teams.across), to_apply });
    b.graph.annotate(ofGroup, { backend_config: instr.backendConfig, frontend_attributes: instr.frontendAttributes });
    return b.emit("all-gather", [ofGroup], { ...among(teams.within), dimensions: [0] }, whole);
  };

  // The operands of each type travel as one vector.
  const results = arraysIn(instr.shape).map(({ type }, k) => b.convert(at(instr.operands, k), type));
  for (const type of new Set(results.map((operand) => operand.type))) {
    const places = range(results.length).filter(
      (k) => at(results, k).type === type && elementCount(at(results, k).shape) > 0,
    );
    if (places.length === 0) continue;
    const vectors = pick(results, places).map((x) => b.reshape(x, [elementCount(x.shape)]));
    const reduced = reduceVector(b.concatenate(vectors));
    let offset = 0;
    for (const k of places) {
      const { shape } = at(results, k);
      const limit = offset + elementCount(shape);
      results[k] = b.reshape(b.sliceInDim(reduced, offset, limit), shape.dims);
      offset = limit;
    }
  }
  return results;
}
