// Passes that give a dot fewer batch dimensions, between reshapes.
import {
  anyOp,
  applyRules,
  at,
  definePass,
  isSharded,
  omit,
  pick,
  range,
  rule,
  type Builder,
  type Instruction,
} from "../../toolkit/index.js";
import { afterDropping } from "./algsimp/dimensions.js";
import { onRegular } from "./algsimp/match.js";
import { resizedDot, sideOf, type Dot, type Side } from "./dots.js";

// A reshape could not keep a sharding, and a fusion around a dot is a chosen kernel.
const DOT = anyOp("dot").where((dot) => !isSharded(dot) && !dot.parent.isCalledBy("fusion"));

const unitRules = onRegular([
  rule("drop-unit-batches", DOT, ({ root }, b) => {
    const units = range(root.attrs.lhs_batch_dims.length).filter((place) => root.dims[place] === 1);
    return units.length > 0 && withoutBatches(b, root, units, ({ value }) => value.dims);
  }),
]);

const mergingRules = onRegular([
  rule("merge-adjacent-batches", DOT, ({ root }, b) => {
    const { lhs_batch_dims: left, rhs_batch_dims: right } = root.attrs;
    const places = range(1, left.length).filter((i) => [left, right].every((dims) => dims[i] === at(dims, i - 1) + 1));
    // From the last, each hands its size to the one before it.
    const sizesOf = ({ value, batch }: Side): readonly number[] =>
      pick(batch, places).reduceRight((dims, d) => dims.with(d - 1, at(dims, d - 1) * at(dims, d)), value.dims);
    return places.length > 0 && withoutBatches(b, root, places, sizesOf);
  }),
]);

export const batchDotSimplification = definePass({
  name: "batch-dot-simplification",
  summary: "Take from each dot its batch dimensions of size 1.",
  rules: unitRules,
  run: (module) => applyRules(module, unitRules),
});

export const dotDimensionMerger = definePass({
  name: "dot_dimension_merger",
  summary: "Merge the batch dimensions of a dot that are adjacent in both operands.",
  rules: mergingRules,
  run: (module) => applyRules(module, mergingRules),
});

/** The dot without the batch dimensions at these places in its lists. `sizesOf` gives the others their sizes. */
function withoutBatches(
  b: Builder,
  dot: Dot,
  places: readonly number[],
  sizesOf: (side: Side) => readonly number[],
): Instruction {
  function narrowed(side: Side): Side {
    const dropped = pick(side.batch, places);
    const moved = (d: number): number => afterDropping(d, dropped);
    return {
      value: b.reshape(side.value, omit(sizesOf(side), dropped)),
      batch: omit(side.batch, places).map(moved),
      contracting: side.contracting.map(moved),
    };
  }
  return b.reshape(resizedDot(dot, narrowed(sideOf(dot, 0)), narrowed(sideOf(dot, 1))), dot.dims);
}
