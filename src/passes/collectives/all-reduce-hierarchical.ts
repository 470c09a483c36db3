import { deviceGroups, groupMode, idGroups, type GroupAttrs, type Groups } from "../../analysis/replica-groups.js";
import { splitByHost } from "../../analysis/topology.js";
import type { Builder } from "../../builder/builder.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, gcd, pick, range, sorted, sum } from "../../ir/lists.js";
import { arrayShape, arraysIn, elementCount, isDynamic } from "../../ir/shape.js";
import { definePass } from "../../rewrite/pass.js";
import { anyOp } from "../../rewrite/pattern.js";
import { expandEach } from "../expand/expansion.js";
import { freshChannelIds, hostOfId, placementOf, topologyOptions, type Placement } from "./placement.js";

export const allReduceHierarchical = definePass({
  name: "all-reduce-hierarchical",
  summary:
    "Turn an all-reduce over several hosts into a reduce-scatter within, an all-reduce across and an all-gather.",
  options: topologyOptions,
  exact: () => false,
  run(module, settings, context) {
    const [placement, nextChannel] = [placementOf(module, settings, context), freshChannelIds(module)];
    const splittable = anyOp("all-reduce").where(
      (instr) => !instr.attrs.constrain_layout && !isDynamic(instr.shape) && teamsOf(instr, placement).size > 1,
    );
    expandEach(module, splittable, (b, instr) => lower(b, instr, teamsOf(instr, placement), nextChannel), {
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
  const groups = (groupMode(attrs) === "cross-replica" ? idGroups : deviceGroups)(attrs, placement.grid);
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
  const { to_apply } = instr.attrs;
  const isGlobal = groupMode(instr.attrs) !== "cross-replica";
  const { backend_config, frontend_attributes } = instr.annotations;
  const among = (groups: Groups): GroupAttrs => ({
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
    b.graph.annotate(ofGroup, { backend_config, frontend_attributes });
    return b.emit("all-gather", [ofGroup], { ...among(teams.within), dimensions: [0] }, whole);
  };

  // The operands of each type travel as one vector.
  const results = arraysIn(instr.shape).map(({ type }, k) => b.convert(at(instr.operands, k), type));
  for (const type of new Set(results.map((operand) => operand.type))) {
    const places = range(results.length).filter(
      (k) => at(results, k).type === type && elementCount(at(results, k).shape) > 0,
    );
    if (places.length === 0) continue;
    const reduced = reduceVector(
      b.concatenate(pick(results, places).map((x) => b.reshape(x, [elementCount(x.shape)]))),
    );
    let offset = 0;
    for (const k of places) {
      const { shape } = at(results, k);
      results[k] = b.reshape(b.sliceInDim(reduced, offset, (offset += elementCount(shape))), shape.dims);
    }
  }
  return results;
}
