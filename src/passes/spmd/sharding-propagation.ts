import {
  allInstructions,
  arraySharding,
  at,
  definePass,
  isPartitioned,
  isSharded,
  leafShardings,
  remembered,
  sameSharding,
  shardingOfTree,
  shardingTree,
  type ArraySharding,
  type Instruction,
  type Module,
  type Placement,
} from "../../toolkit/index.js";
import { Links } from "./links.js";
import type { Slot } from "./propagator.js";
import { unsplit } from "./splits.js";
import { Annotations } from "./statements.js";
import { ownSteps } from "./steps.js";

export const shardingPropagation = definePass({
  name: "sharding-propagation",
  summary: "Give every instruction a sharding, from those that the module states.",
  run(module) {
    if (allInstructions(module).some(isSharded) && !isPartitioned(module)) propagate(module);
  },
});

export function propagate(module: Module): void {
  const links = new Links(new Annotations(module), ownSteps(module).reverse());
  closeSignature(module, links);
  const slots = [...links.slots.values()].flatMap(({ leaves }) => leaves);
  for (const slot of links.wholeValues.among(slots)) close(slot, links);
  links.propagator.run(slots);
  writeShardings(links);
}

/** Keeps an array replicated, unless something is said of it. */
function close(slot: Slot, { annotations: { system } }: Links): void {
  const { dims } = slot;
  const closed = { open: dims.map(() => false), priorities: dims.map(() => 0) };
  slot.state({ system, split: unsplit(slot), manual: [], unreduced: [], replicated: [], ...closed });
}

/** XLA's flags, each of which has a value for all or for each. */
function permissions(module: Module, of: "parameters" | "output", fallback: boolean): (index: number) => boolean {
  const flags = module.header.otherFields.get(`allow_spmd_sharding_propagation_to_${of}`)?.match(/true|false/g);
  return (index) => (flags ? flags[flags.length === 1 ? 0 : index] === "true" : fallback);
}

/** An argument of which nothing is said is replicated, and a result is free, unless the header says otherwise. */
function closeSignature(module: Module, links: Links): void {
  const { slots } = links;
  const { parameters, root } = module.entry;
  const isFreeArgument = permissions(module, "parameters", false);
  const isFreeResult = permissions(module, "output", true);
  parameters
    .flatMap((parameter) => slots.get(parameter)!.leaves)
    .forEach((slot, i) => isFreeArgument(i) || close(slot, links));
  slots.get(root)!.leaves.forEach((slot, i) => isFreeResult(i) || close(slot, links));
}

function writeShardings({ slots, manual, annotations: { system } }: Links): void {
  const shardings = new Map<Placement, ArraySharding>();
  const replicated = arraySharding({ kind: "replicated" });
  const written = new Map<Slot, ArraySharding>();

  /** What the user wrote stands as it was written, unless propagation has added to it. */
  function shardingOf(slot: Slot, instr: Instruction, own: ArraySharding | undefined): ArraySharding {
    const { statement, split } = slot;
    const isAsStated = statement?.split.every(
      (axes, d) => statement.system !== system || axes.length === at(split, d).length,
    );
    if (own && own.kind !== "unknown" && (isAsStated ?? true)) return own;
    const placement =
      statement && statement.system !== system
        ? statement.system.placementOf(statement.split)
        : system.placementOf(split, manual.get(instr));
    return placement.kind === "replicated"
      ? replicated
      : remembered(shardings, placement, () => arraySharding(placement));
  }

  // The members of a loop share their slots, so those with a sharding of their own go first.
  const entries = [...slots];
  for (const [instr, tree] of [
    ...entries.filter(([{ sharding }]) => sharding),
    ...entries.filter(([{ sharding }]) => !sharding),
  ]) {
    const own = instr.sharding && shardingTree(instr.sharding, instr.shape)?.leaves;
    let leaf = 0;
    const sharding = shardingOfTree(
      tree.map((slot) => {
        const given = own?.[leaf++];
        return remembered(written, slot, () => shardingOf(slot, instr, given));
      }),
    );
    const isKept = instr.sharding && sameSharding(instr.sharding, sharding) && leafShardings(instr.sharding).length > 0;
    if (sharding && !isKept) instr.parent.annotate(instr, { sharding });
  }
}
