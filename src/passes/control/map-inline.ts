import { broadcastTo, convertLike } from "../../ir/emit.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { arrayShape, asArray, isArray, isDynamic, isScalar } from "../../ir/shape.js";
import { definePass } from "../../rewrite/pass.js";
import { rewriteCallSites } from "./call-sites.js";
import { splice } from "./splice.js";

export const mapInline = definePass({
  name: "map-inline",
  summary: "Replace a map whose computation is elementwise by those ops on whole arrays.",
  run(module) {
    rewriteCallSites(module, "map", (site) => (canLift(site) ? lift(site) : undefined));
  },
});

const isLiftable = (instr: Instruction): boolean =>
  isScalar(instr.shape) &&
  !instr.hasControlEdges &&
  instr.annotations.sharding === undefined &&
  (instr.hasTrait("elementwise") || ["parameter", "constant", "copy", "map"].includes(instr.opcode));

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
  const order = layout && { ...layout, details: "" };
  return splice(site, (emit) => {
    const arrays: Instruction[] = [];
    const lifted = (scalar: Instruction): Instruction => {
      const shape = arrayShape(scalar.type, dims, order, dynamic);
      if (scalar.opcode === "parameter") return convertLike(emit, at(site.operands, scalar.attrs.number), shape);
      if (scalar.opcode === "constant") return broadcastTo(emit, site.parent.clone(scalar), dims);
      const operands = operandsOf(scalar).map(({ id }) => at(arrays, id));
      const attrs = scalar.opcode === "map" ? { dimensions: site.attrs.dimensions } : {};
      return site.parent.clone(scalar, { shape, operands, attrs });
    };
    for (const scalar of to_apply.schedule()) arrays[scalar.id] = lifted(scalar);
    return at(arrays, to_apply.root.id);
  });
}
