import {
  combinerOf,
  definePass,
  groupMode,
  isAsyncWrapper,
  isInteger,
  oneOrTuple,
  operandShapes,
  option,
  sameShape,
  scalarLiteral,
  splice,
  typeInfo,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";
import { groupSize, type Collective } from "./kinds.js";
import { ACROSS_REPLICAS, EVERYWHERE, findUniformity, VARIES } from "./uniformity.js";

export const allReduceSimplifier = definePass({
  name: "all-reduce-simplifier",
  summary: "Remove collectives over groups of one device, and all-reduces of a value that all devices share.",
  options: { exact: option.flag("leave sums of floats, which a product may round differently") },
  exact: ({ exact }) => exact,
  run(module, { exact }) {
    const collectives = module.computations
      .filter((graph) => !isAsyncWrapper(graph))
      .flatMap((graph) => graph.instructions().filter(keepsItsShape));
    if (collectives.length === 0) return;
    const levels = findUniformity(module);
    // All are judged first, since the analysis does not know the instructions that replace them.
    const factors = collectives.map((instr) => ({ instr, factor: factorOf(instr, module, levels) }));
    for (const { instr, factor } of factors) {
      if (factor === undefined || !instr.parent.has(instr)) continue;
      if (exact && factor > 1 && !instr.operands.every(({ type }) => isInteger(type))) continue;
      splice(instr, (b) =>
        instr.operands.map((x) => (factor === 1 ? x : b.mul(x, b.constant(scalarLiteral(x.type, factor))))),
      );
    }
  },
});

function keepsItsShape(instr: Instruction): instr is Collective {
  if (instr.opcode !== "all-reduce" && instr.opcode !== "all-gather" && instr.opcode !== "reduce-scatter") return false;
  const isPinned = instr.attrs.constrain_layout || instr.callees.some((callee) => callee.hasSideEffect);
  return !isPinned && sameShape(instr.shape, oneOrTuple(operandShapes(instr)));
}

/** The number that the collective multiplies its operands by, if that is all it does. */
function factorOf(instr: Collective, module: Module, levels: ReadonlyMap<Instruction, number>): number | undefined {
  const size = groupSize(instr.attrs, module);
  if (size === 1) return 1;
  if (instr.opcode !== "all-reduce") return undefined;
  const { operands, attrs } = instr;
  const needed = groupMode(attrs) === "cross-replica" ? ACROSS_REPLICAS : EVERYWHERE;
  const { type } = attrs.to_apply.root.shape;
  if (!operands.every((x) => x.type === type && (levels.get(x) ?? VARIES) >= needed)) return undefined;
  switch (combinerOf(attrs.to_apply)) {
    case "minimum":
    case "maximum":
    case "and":
    case "or":
      return 1;
    case "add": {
      if (type === "pred") return 1;
      // An integer count wraps as the sum does, but a narrow float may not hold it.
      const { format } = typeInfo[operands[0].type];
      return size !== undefined && (format?.round(size) ?? size) === size ? size : undefined;
    }
    default:
      return undefined;
  }
}
