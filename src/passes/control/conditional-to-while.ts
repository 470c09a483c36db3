import {
  anyOp,
  at,
  definePass,
  embeddedComputations,
  expandMatches,
  isArray,
  leavesOf,
  type Builder,
  type Instruction,
} from "../../toolkit/index.js";
import { flatComputation, isStatic } from "../expand/forms.js";
import type { Conditional } from "./selects.js";

const hasBlankResult = ({ shape }: Conditional): boolean =>
  leavesOf(shape).every((leaf) => isArray(leaf) || leaf.type === "token");

export const conditionalToWhile = definePass({
  name: "conditional-to-while",
  summary: "Turn each conditional into a loop for each branch, which makes one trip if that is chosen and else none.",
  lowers: { removes: anyOp("conditional"), emits: ["while", "compare", "or", "broadcast"] },
  run(module) {
    // XLA cannot compile a loop in a reducer or a fusion.
    const embedded = embeddedComputations(module);
    const pattern = anyOp("conditional").where(
      (site) => !embedded.has(site.parent) && isStatic(site) && hasBlankResult(site),
    );
    expandMatches(module, pattern, ({ root }, b) => asLoops(b, root));
  },
});

function isChosen(b: Builder, selector: Instruction, index: number, count: number): Instruction {
  if (selector.type === "pred") return b.eq(selector, index === 0);
  // An index out of range takes the last branch.
  return index < count - 1 ? b.eq(selector, index) : b.or(b.lt(selector, 0), b.ge(selector, index));
}

/** A loop's state is whether to run, the branch's operand, and the result so far. */
function asLoops(b: Builder, site: Conditional): Instruction {
  const [selector, ...args] = site.operands;
  return site.attrs.branch_computations.reduce((result, branch, index) => {
    const start = b.tuple([isChosen(b, selector, index, args.length), at(args, index), result]);
    const body = flatComputation(b, branch.name, [start.shape], (c, state) => {
      const arg = c.getTupleElement(state, 1);
      return c.tuple([c.scalar("pred", false), arg, c.convertLike(c.call([arg], branch), site.shape)]);
    });
    return b.getTupleElement(
      b.while(start, (c, state) => c.getTupleElement(state, 0), body),
      2,
    );
  }, b.zeros(site.shape));
}
