import {
  anyOp,
  at,
  combinerOf,
  definePass,
  ensure,
  expandMatches,
  identityOf,
  arrayShape,
  mixesPrecision,
  option,
  type Builder,
  type Combiner,
  type Instruction,
} from "../../toolkit/index.js";
import { canReform } from "./forms.js";

export const treeReductionRewriter = definePass({
  name: "tree_reduction_rewriter",
  summary: "Reduce a long dimension in stages, each of which combines short runs.",
  options: { window: option.count("the most elements of a dimension to combine in one stage", 32) },
  exact: false,
  run(module, { window }) {
    ensure(window >= 2, () => "the window of tree_reduction_rewriter must be 2 or more");
    const pattern = anyOp("reduce").where(
      (reduce) =>
        longAxes(at(reduce.operands, 0), reduce, window).length > 0 &&
        combinerOf(reduce.attrs.to_apply) !== undefined &&
        canReform(reduce) &&
        !mixesPrecision(reduce),
    );
    expandMatches(module, pattern, ({ root }, b) => inStages(b, root, combinerOf(root.attrs.to_apply)!, window));
  },
});

const longAxes = ({ dims }: Instruction, { attrs }: Instruction<"reduce">, window: number): number[] =>
  dims.includes(0) ? [] : attrs.dimensions.filter((d) => at(dims, d) > window);

/** Only the last stage has the initial value, which need not be the identity. */
function inStages(b: Builder, reduce: Instruction<"reduce">, combiner: Combiner, window: number): Instruction {
  let x = at(reduce.operands, 0);
  const identity = b.splat(arrayShape(x.type), identityOf(combiner, x.type));
  for (let axes = longAxes(x, reduce, window); axes.length > 0; axes = longAxes(x, reduce, window)) {
    const runs = x.dims.map((size, d) =>
      axes.includes(d) ? { size: window, stride: window, padHigh: Math.ceil(size / window) * window - size } : {},
    );
    x = b.reduceWindow(x, identity, runs, reduce.attrs.to_apply);
  }
  return b.graph.clone(reduce, { operands: [x, at(reduce.operands, 1)] });
}
