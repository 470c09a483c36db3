import {
  allInstructions,
  arrayShape,
  definePass,
  identicalShape,
  mapArrays,
  type Instruction,
  type Shape,
} from "../../../toolkit/index.js";

/** Frontend attributes that choose a stream, a kind of core or a place in a schedule. */
const PLACING = new Set(["_xla_stream_annotation", "_xla_compute_type", "_scheduling_group_id"]);

const rowMajor = (shape: Shape): Shape =>
  mapArrays(shape, ({ type, dims, dynamic }) => arrayShape(type, dims, undefined, dynamic));

/** The order of the entry's dimensions is agreed with its caller, and every backend can keep to it. */
const orderOnly = (shape: Shape): Shape =>
  mapArrays(shape, ({ type, dims, layout, dynamic }) =>
    arrayShape(type, dims, layout && { minorToMajor: layout.minorToMajor }, dynamic),
  );

/** A custom call that stays has a contract with its library, which is left as it is. */
export const backendDetailRemover = definePass({
  name: "backend-detail-remover",
  summary: "Drop layouts, backend configs and copies.",
  run(module) {
    for (const instr of allInstructions(module)) if (instr.opcode !== "custom-call") makePlain(instr);
    const { parameters, result } = module.header.entryLayout;
    if ([result, ...parameters].every((shape) => identicalShape(shape, orderOnly(shape)))) return;
    module.setHeader({ entryLayout: { parameters: parameters.map(orderOnly), result: orderOnly(result) } });
  },
});

function makePlain(instr: Instruction): void {
  const graph = instr.parent;
  if (instr.opcode === "copy" && instr.operands[0].shape.type === instr.shape.type && !instr.sharding) {
    // An edge of the copy also ordered its operand or its users, and through them perhaps a side effect.
    for (const later of instr.controlSuccessors) graph.order(instr.operands[0], later);
    for (const earlier of instr.controlPredecessors) for (const user of instr.users()) graph.order(earlier, user);
    graph.replaceUses(instr, instr.operands[0]);
    return graph.remove(instr);
  }
  if (instr.backendConfig ?? instr.frontendAttributes) {
    const frontend_attributes = instr.frontendAttributes?.filter((key) => !PLACING.has(key));
    graph.annotate(instr, { backend_config: undefined, frontend_attributes });
  }
  const plain = withPortableAttributes(instr);
  const shape = rowMajor(plain.shape);
  if (!identicalShape(shape, plain.shape)) graph.rebuild(plain, { shape });
}

function withPortableAttributes(instr: Instruction): Instruction {
  const { parent: graph, attrs } = instr;
  if (
    instr.opcode === "outfeed" &&
    !identicalShape(instr.attrs.outfeed_shape ?? instr.shape, rowMajor(instr.operands[0].shape))
  ) {
    return graph.rebuild(instr, { attrs: { outfeed_shape: rowMajor(instr.operands[0].shape) } });
  }
  if ("constrain_layout" in attrs && attrs.constrain_layout)
    return graph.rebuild(instr, { attrs: { constrain_layout: false } });
  // A dot's algorithm, such as TF32, is one that only some devices have.
  if (instr.opcode === "dot" && instr.attrs.algorithm) return graph.rebuild(instr, { attrs: { algorithm: undefined } });
  return instr;
}
