// reduce(x) ∘ reduce(y) = reduce(x ∘ y), where ∘ is the op that the collective reduces by.
import {
  anyOp,
  at,
  builderOf,
  definePass,
  editMatches,
  Equivalence,
  mixesPrecision,
  operandsOf,
  sameList,
  sameShape,
  type Instruction,
  type PassFactory,
} from "../../toolkit/index.js";
import { discard, kindOf, plainCombinerOf, type Reduction } from "./kinds.js";

export const allReduceReassociate = defineReassociation("all-reduce");
export const reduceScatterReassociate = defineReassociation("reduce-scatter");

function defineReassociation(opcode: Reduction["opcode"]): PassFactory<{}> {
  return definePass({
    name: `${opcode}-reassociate`,
    summary: `Combine the operands of two ${opcode}s, and not their results, so that one is left.`,
    exact: false,
    run(module) {
      const pattern = anyOp("add", "multiply", "minimum", "maximum", "and", "or", "xor");
      editMatches(module, pattern, ({ root }) => reassociate(root, opcode));
    },
  });
}

/** A collective, and the op that picks from its result, if any. */
interface Term {
  readonly collective: Reduction;
  readonly view: Instruction | undefined;
}

function reassociate(root: Instruction, opcode: Reduction["opcode"]): void {
  const [lhs, rhs] = operandsOf(root).map((operand) => termOf(operand, root, opcode));
  if (!lhs || !rhs || mixesPrecision(root) || !areAlike(lhs, rhs)) return;
  const { collective, view } = lhs;
  const graph = root.parent;
  const isReplaced = graph.replace(root, () => {
    const [x] = collective.operands;
    const combined = builderOf(graph).like(root, [x, rhs.collective.operands[0]], x.dims);
    const reduced = graph.clone(collective, { operands: [combined] });
    const result = view ? graph.clone(view, { operands: operandsOf(view).with(0, reduced) }) : reduced;
    for (const copy of [reduced, result]) graph.annotate(copy, { origin: undefined });
    return result;
  });
  if (isReplaced) for (const term of [lhs, rhs]) discard(term.collective);
}

const isView = ({ opcode }: Instruction): boolean =>
  opcode === "reshape" || opcode === "transpose" || opcode === "slice" || opcode === "dynamic-slice";

const feedsOnly = (value: Instruction, user: Instruction): boolean =>
  !value.isRoot && !value.hasControlEdges && !value.someUser((other) => other !== user);

function termOf(operand: Instruction, root: Instruction, opcode: Reduction["opcode"]): Term | undefined {
  const view = isView(operand) && !mixesPrecision(operand) ? operand : undefined;
  const collective = view ? at(operandsOf(view), 0) : operand;
  if (collective.opcode !== opcode || plainCombinerOf(collective) !== root.opcode) return undefined;
  const goesAway = feedsOnly(operand, root) && (!view || collective.hasOneUse);
  return goesAway ? { collective, view } : undefined;
}

function areAlike(lhs: Term, rhs: Term): boolean {
  if (!sameShape(lhs.collective.shape, rhs.collective.shape)) return false;
  if (kindOf(lhs.collective) !== kindOf(rhs.collective)) return false;
  if (!lhs.view || !rhs.view) return lhs.view === rhs.view;
  const startsOf = (view: Instruction): Instruction[] => operandsOf(view).slice(1);
  return new Equivalence().sameOperation(lhs.view, rhs.view) && sameList(startsOf(lhs.view), startsOf(rhs.view));
}
