// A conditional as straight code: every branch runs, and selects choose among the results.
import type { Emit } from "../../ir/computation.js";
import { broadcastTo, convertLike, scalar } from "../../ir/emit.js";
import type { Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { isArray, isDynamic, leavesOf } from "../../ir/shape.js";
import { canInline, splice } from "./splice.js";
import { elementOf } from "./tuples.js";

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
  return splice(site, (emit, inline) => {
    const results = site.attrs.branch_computations.map((branch, index) =>
      convertLike(emit, inline(branch, [at(args, index)]), site.shape),
    );
    const takes = (index: number): Instruction =>
      selector.type === "pred"
        ? selector
        : emit("compare", [selector, scalar(emit, "s32", index)], { direction: "EQ" });
    // An index out of range takes the last branch.
    return results.reduceRight((otherwise, result, index) => select(emit, takes(index), result, otherwise));
  });
}

function select(emit: Emit, predicate: Instruction, onTrue: Instruction, onFalse: Instruction): Instruction {
  const { shape } = onTrue;
  if (onTrue === onFalse) return onTrue;
  if (shape.type === "token") return emit("after-all", [onTrue, onFalse]);
  if (shape.type !== "tuple") return emit("select", [broadcastTo(emit, predicate, shape.dims), onTrue, onFalse]);
  const elements = shape.elements.map((element, index) => {
    const part = (tuple: Instruction): Instruction => convertLike(emit, elementOf(tuple, index), element);
    return select(emit, predicate, part(onTrue), part(onFalse));
  });
  return emit("tuple", elements);
}
