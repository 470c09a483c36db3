import {
  allInstructions,
  anyOp,
  at,
  definePass,
  editMatches,
  FrontendAttributes,
  hasTargetTrait,
  inlineCall,
  isSharded,
  isShardyKey,
  leavesOf,
  manualRegionsOf,
  oneOrTuple,
  operandShapes,
  operandsOf,
  sameShape,
  splice,
  type Instruction,
} from "../../toolkit/index.js";

export const shardingRemover = definePass({
  name: "sharding-remover",
  summary: "Remove every sharding, and the custom calls that only state one, to run the module on one device.",
  lowers: { removes: anyOp("custom-call").where(({ attrs }) => attrs.custom_call_target === "Sharding"), emits: [] },
  run(module) {
    const regions = manualRegionsOf(module);
    const staying = regions && !regions.areTransparent ? regions.members : new Set<Instruction>();
    for (const instr of allInstructions(module)) if (!staying.has(instr)) strip(instr);

    const markers = anyOp("custom-call").where(
      (instr) => hasTargetTrait(module, instr, "sharding-marker") && !staying.has(instr),
    );
    editMatches(module, markers, ({ root }) => bypass(root), { reach: "all" });
    // What stays of a `shard_map` names the meshes.
    if (staying.size > 0) return;
    module.setHeader({ frontendAttributes: withoutShardy(module.header.frontendAttributes) });
    if (!regions) return;
    // Shardy knows a body by its name, and would look for the edges that are gone.
    const bodies = anyOp("call").where((call) => regions.bodyCalls.has(call));
    editMatches(module, bodies, ({ root }) => inlineCall(root), { reach: "all", force: true });
  },
});

const withoutShardy = (attributes: FrontendAttributes | undefined): FrontendAttributes | undefined =>
  attributes?.filter((key) => !isShardyKey(key));

function strip(instr: Instruction): void {
  if (!isSharded(instr)) return;
  instr.parent.annotate(instr, { sharding: undefined, frontend_attributes: withoutShardy(instr.frontendAttributes) });
}

function bypass(marker: Instruction): void {
  const operands = leavesOf(marker.shape).length === 0 ? [] : operandsOf(marker);
  if (operands.length > 0 && !sameShape(marker.shape, oneOrTuple(operandShapes(marker)))) return;
  splice(marker, () => (operands.length === 1 ? at(operands, 0) : operands));
}
