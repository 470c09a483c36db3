import {
  anyOp,
  arrayShape,
  asArray,
  at,
  definePass,
  editMatches,
  isArray,
  isDynamic,
  isScalar,
  operandsOf,
  splice,
  type Instruction,
} from "../../toolkit/index.js";

export const mapInline = definePass({
  name: "map-inline",
  summary: "Replace a map whose computation is elementwise by those ops on whole arrays.",
  lowers: { removes: anyOp("map"), emits: ["broadcast"] },
  run(module) {
    editMatches(module, anyOp("map").where(canLift), ({ root }) => lift(root), { from: "callers" });
  },
});

const isLiftable = (instr: Instruction): boolean =>
  isScalar(instr.shape) &&
  !instr.hasControlEdges &&
  instr.sharding === undefined &&
  (instr.hasTrait("elementwise") || instr.hasTrait("resident") || instr.opcode === "copy" || instr.opcode === "map");

function canLift({ shape, operands, attrs: { to_apply } }: Instruction<"map">): boolean {
  const body = to_apply.instructions();
  return (
    isArray(shape) &&
    !to_apply.hasSideEffect &&
    to_apply.parameters.every(({ attrs }) => attrs.number < operands.length) &&
    body.every(isLiftable) &&
    // A broadcast constant would not have the dynamic size.
    !(isDynamic(shape) && body.some((instr) => instr.opcode === "constant"))
  );
}

function lift(site: Instruction<"map">): Instruction[] {
  const { to_apply } = site.attrs;
  const { dims, layout, dynamic } = asArray(site.shape);
  const order = layout && { minorToMajor: layout.minorToMajor };
  return splice(site, (b) => {
    const arrays: Instruction[] = [];
    const lifted = (scalar: Instruction): Instruction => {
      const shape = arrayShape(scalar.type, dims, order, dynamic);
      if (scalar.opcode === "parameter") return b.convertLike(at(site.operands, scalar.attrs.number), shape);
      if (scalar.opcode === "constant") return b.broadcast(site.parent.clone(scalar), dims);
      const operands = operandsOf(scalar).map(({ id }) => at(arrays, id));
      const attrs = scalar.opcode === "map" ? { dimensions: site.attrs.dimensions } : {};
      return site.parent.clone(scalar, { shape, operands, attrs });
    };
    for (const scalar of to_apply.schedule()) arrays[scalar.id] = lifted(scalar);
    return at(arrays, to_apply.root.id);
  });
}
