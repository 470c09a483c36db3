// A conditional as straight code: every branch runs, and selects choose among the results.
import {
  at,
  Builder,
  canInline,
  elementOf,
  isArray,
  isDynamic,
  leavesOf,
  splice,
  type Instruction,
} from "../../toolkit/index.js";

export type Conditional = Instruction<"conditional">;

export const canInlineBranch = (site: Conditional, index: number): boolean =>
  canInline(site, at(site.attrs.branch_computations, index), site.operands.slice(index + 1, index + 2));

/** Whether selects can give its result. That its branches may run in vain is for the caller to know. */
export const canSelect = (site: Conditional): boolean =>
  !isDynamic(site.shape) &&
  leavesOf(site.shape).every((leaf) => isArray(leaf) || leaf.type === "token") &&
  site.attrs.branch_computations.every((_, index) => canInlineBranch(site, index));

/** Returns the new instructions. */
export function replaceBySelects(site: Conditional): Instruction[] {
  const [selector, ...args] = site.operands;
  return splice(site, (b, inline) => {
    const results = site.attrs.branch_computations.map((branch, index) =>
      b.convertLike(inline(branch, [at(args, index)]), site.shape),
    );
    const takes = (index: number): Instruction =>
      selector.type === "pred" ? selector : b.emit("compare", [selector, b.scalar("s32", index)], { direction: "EQ" });
    // An index out of range takes the last branch.
    return results.reduceRight((otherwise, result, index) => select(b, takes(index), result, otherwise));
  });
}

function select(b: Builder, predicate: Instruction, onTrue: Instruction, onFalse: Instruction): Instruction {
  const { shape } = onTrue;
  if (onTrue === onFalse) return onTrue;
  if (shape.type === "token") return b.emit("after-all", [onTrue, onFalse]);
  if (shape.type !== "tuple") return b.emit("select", [b.broadcast(predicate, shape.dims), onTrue, onFalse]);
  const elements = shape.elements.map((element, index) => {
    const part = (tuple: Instruction): Instruction => b.convertLike(elementOf(tuple, index), element);
    return select(b, predicate, part(onTrue), part(onFalse));
  });
  return b.tuple(elements);
}
