import {
  allInstructions,
  anyOp,
  at,
  definePass,
  editMatches,
  FrontendAttributes,
  hasTargetTrait,
  isSharded,
  isShardyKey,
  leavesOf,
  oneOrTuple,
  operandShapes,
  operandsOf,
  sameShape,
  splice,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";

export const shardingRemover = definePass({
  name: "sharding-remover",
  summary: "Remove every sharding, and the custom calls that only state one, to run the module on one device.",
  run(module) {
    const markers = anyOp("custom-call").where((instr) => hasTargetTrait(module, instr, "sharding-marker"));
    for (const instr of allInstructions(module)) strip(instr, module);
    editMatches(module, markers, ({ root }) => bypass(root), { reach: "all" });
    const staying = allInstructions(module).filter((instr) => markers.capturesOf(instr));
    // What stays of a `shard_map` names the meshes.
    if (staying.some(isSharded)) return;
    module.setHeader({ frontendAttributes: withoutShardy(module.header.frontendAttributes) });
  },
});

const withoutShardy = (attributes: FrontendAttributes | undefined): FrontendAttributes | undefined =>
  attributes?.filter((key) => !isShardyKey(key));

/** A marker that cuts a value into shards, or joins them, changes its shape and has to stay. */
const changesShape = (marker: Instruction): boolean =>
  leavesOf(marker.shape).length > 0 && !sameShape(marker.shape, oneOrTuple(operandShapes(marker)));

function strip(instr: Instruction, module: Module): void {
  if (!isSharded(instr)) return;
  const stays = hasTargetTrait(module, instr, "sharding-marker") && changesShape(instr);
  const attributes = stays ? instr.frontendAttributes : withoutShardy(instr.frontendAttributes);
  instr.parent.annotate(instr, { sharding: undefined, frontend_attributes: attributes });
}

function bypass(marker: Instruction): void {
  if (changesShape(marker)) return;
  const operands = leavesOf(marker.shape).length === 0 ? [] : operandsOf(marker);
  splice(marker, () => (operands.length === 1 ? at(operands, 0) : operands));
}
