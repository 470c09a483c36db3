import {
  allInstructions,
  arrayShape,
  at,
  definePass,
  ensure,
  FrontendAttributes,
  fusionToCall,
  isArray,
  isPartitioned,
  isSharded,
  isShardyKey,
  leafShardings,
  leavesOf,
  manualRegionsOf,
  option,
  printSignature,
  sameShape,
  sameSharding,
  ShapeTree,
  subshape,
  tupleShape,
  WHOLE_SIGNATURE,
  type Header,
  type Instruction,
  type Module,
  type Shape,
} from "../../toolkit/index.js";
import { Cluster } from "./partition/device.js";
import { StepPartitioner } from "./partition/steps.js";
import { propagate } from "./sharding-propagation.js";
import { Annotations } from "./statements.js";
import { ownSteps } from "./steps.js";

export const spmdPartitioning = definePass({
  name: "spmd-partitioning",
  summary: "Write the program of one device, with the collectives that its shardings call for.",
  options: {
    explain: option.flag("note on each new collective the two shardings that it bridges"),
    replicate: option.flag("compute on whole arrays outside `shard_map`s, as a reference"),
  },
  exact: false,
  run(module, { explain, replicate }, context) {
    if (!allInstructions(module).some(isSharded)) return;
    ensure(!isPartitioned(module), () => "the module is partitioned already", "unsupported");
    for (const instr of ownSteps(module).flatMap((graph) => graph.callSites()))
      if (instr.opcode === "fusion") fusionToCall(instr);
    const graphs = ownSteps(module);
    if (allInstructions({ computations: graphs }).some(lacksSharding)) propagate(module);
    const annotations = new Annotations(module);
    const { entry, header } = module;
    const whole = printSignature(entry.signature);
    const shardings = [...entry.parameters, entry.root].map(({ sharding }) => sharding);
    releaseBodies(module);

    const partitioning = {
      annotations,
      cluster: new Cluster(module, annotations.system, explain),
      replicates: replicate,
      intakes: new Map(),
      warn: (message: string) => context.warn(message),
    };
    for (const graph of graphs) new StepPartitioner(partitioning, graph).run();

    entry.parameters.forEach((parameter, i) => entry.annotate(parameter, { sharding: shardings[i] }));
    const sharding = shardings.at(-1);
    if (entry.root.opcode === "parameter" && !sameSharding(entry.root.sharding, sharding))
      entry.setRoot(entry.emit("copy", [entry.root]));
    entry.annotate(entry.root, { sharding });
    module.changeSignature({});
    const frontendAttributes = FrontendAttributes.of(
      { [WHOLE_SIGNATURE]: whole },
      header.frontendAttributes?.filter((key) => !isShardyKey(key)),
    );
    module.setHeader({ ...localHeader(module, header), partitionCount: annotations.system.count, frontendAttributes });
  },
});

const lacksSharding = ({ sharding, shape }: Instruction): boolean =>
  sharding ? leafShardings(sharding).some(({ kind }) => kind === "unknown") : leavesOf(shape).length > 0;

/** The body of a `shard_map` becomes a call like any other. */
function releaseBodies(module: Module): void {
  for (const call of manualRegionsOf(module)?.bodyCalls ?? []) {
    call.parent.annotate(call, { frontend_attributes: call.frontendAttributes?.filter((key) => key !== "inlineable") });
    for (const body of call.callees)
      body.name = body.name.replace(/xla\.sdy\.manual_computation_body|shmap_body/, "per_device");
  }
}

/** Callers see the same layouts, and may still donate an argument to a result whose shard has its shape. */
function localHeader({ entry }: Module, { entryLayout, aliases, donors }: Header): Partial<Header> {
  function laidOut(local: Shape, whole: Shape): Shape {
    const wholes = leavesOf(whole);
    const leaves = leavesOf(local).map((leaf, i) => {
      const model = at(wholes, i);
      return isArray(model) ? arrayShape(model.type, leaf.dims, model.layout, model.dynamic) : leaf;
    });
    return new ShapeTree(local, leaves).close((elements) => tupleShape(elements));
  }
  const parameters = entry.parameters.map(({ shape }, i) => laidOut(shape, at(entryLayout.parameters, i)));
  const result = laidOut(entry.root.shape, entryLayout.result);
  return {
    entryLayout: { parameters, result },
    aliases: aliases.filter((alias) =>
      sameShape(subshape(at(parameters, alias.parameter), alias.parameterIndex), subshape(result, alias.outputIndex)),
    ),
    donors,
  };
}
