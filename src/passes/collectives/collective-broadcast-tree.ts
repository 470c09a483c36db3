import {
  anyOp,
  arrayShape,
  at,
  Builder,
  definePass,
  elementsOf,
  expandMatches,
  groupMode,
  idCount,
  idGroups,
  literalOf,
  range,
  zeroLiteral,
  type Instruction,
} from "../../toolkit/index.js";
import { planBroadcast } from "./broadcast-plan.js";
import { freshChannelIds, hostOfId, placementOf, topologyOptions, type Placement } from "./placement.js";

/** The arrival of an id that is in no group. */
const NEVER = -1;

export const collectiveBroadcastTree = definePass({
  name: "collective-broadcast-tree",
  summary: "Turn each collective-broadcast into rounds of collective-permute that enter each host once.",
  options: topologyOptions,
  run(module, settings, context) {
    const placement = placementOf(module, settings, context);
    const nextChannel = freshChannelIds(module);
    // A tree is planned from its root, which a dynamic one names only at run time.
    const broadcast = anyOp("collective-broadcast").where(({ attrs }) => !attrs.has_dynamic_root);
    expandMatches(module, broadcast, ({ root }, b) => lower(b, root, placement, nextChannel), {
      dissolvesFusions: true,
    });
  },
});

function lower(
  b: Builder,
  { operands, attrs, shape }: Instruction<"collective-broadcast">,
  placement: Placement,
  nextChannel: () => number,
): Instruction[] {
  const mode = groupMode(attrs);
  const groups = idGroups(attrs, placement.grid);
  const { rounds, arrivals } = planBroadcast(groups, hostOfId(attrs, placement));
  const ids = groups.flat();
  const idLimit = ids.reduce((limit, id) => Math.max(limit, id + 1), 0);
  const hasOutsiders = ids.length !== idLimit || idLimit !== idCount(mode, placement.grid);

  // Each device looks up the round that brings it the value. Ids past the table are clamped to its last entry.
  const table = range(idLimit + Number(hasOutsiders)).map((id) => arrivals.get(id) ?? NEVER);
  const ownId = b.emit(mode === "cross-replica" ? "replica-id" : "partition-id", []);
  const arrival = b.reshape(b.dynamicSlice(b.constant(literalOf("s32", [table.length], table)), [ownId], [1]), []);
  const receivesIn = rounds.map((_, round) => b.eq(arrival, round + 1));

  return operands.map((given, i) => {
    const operand = b.convertLike(given, at(elementsOf(shape), i));
    // Outsiders get bits that are all zero, which in f8e8m0fnu is not what 0 converts to.
    const zero = (): Instruction => b.constant(zeroLiteral(arrayShape(operand.type)));
    const initial = hasOutsiders ? b.select(b.eq(arrival, NEVER), zero(), operand) : operand;
    return rounds.reduce((value, source_target_pairs, round) => {
      const channel_id = mode === "cross-replica" ? undefined : nextChannel();
      const received = b.emit("collective-permute", [value], {
        channel_id,
        source_target_pairs,
        is_spmd: attrs.is_spmd,
      });
      return b.select(at(receivesIn, round), received, value);
    }, initial);
  });
}
