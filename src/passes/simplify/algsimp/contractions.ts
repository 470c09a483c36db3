// Dots and convolutions.
import {
  anyOp,
  at,
  Builder,
  literalIn,
  omit,
  op,
  pick,
  range,
  rule,
  sameList,
  sorted,
  type Instruction,
  type Rule,
} from "../../../toolkit/index.js";
import { dotOf, sideOf, type Side } from "../dots.js";
import { dotTransposeRules } from "../transpose-folding.js";
import { transposeOf } from "./build.js";
import { combinersAt } from "./combiners.js";
import { afterDropping, complete, others, survivors } from "./dimensions.js";
import { isPlain, ofIntegers, ofRounded, usedOnce, type Topic } from "./match.js";
import { absorbPadding } from "./reductions.js";
import { numberOf, PLUS_ZERO, ZERO } from "./uniform.js";

type Dot = Instruction<"dot">;

/** A dot reads through a reshape that only adds dimensions of size 1 for it to contract. */
function dropUnitContractions({ root }: { root: Dot }): Instruction | undefined {
  const sides = [sideOf(root, 0), sideOf(root, 1)] as const;
  const units = range(sides[0].contracting.length).filter(
    (i) => sides[0].value.dims[at(sides[0].contracting, i)] === 1,
  );
  if (units.length === 0) return undefined;
  const [lhs, rhs] = sides.map(({ value, batch, contracting }): Side | undefined => {
    if (value.opcode !== "reshape" || !isPlain(value)) return undefined;
    const [x] = value.operands;
    const dropped = pick(contracting, units);
    if (!sameList(x.dims, omit(value.dims, dropped))) return undefined;
    const moved = (d: number): number => afterDropping(d, dropped);
    return { value: x, batch: batch.map(moved), contracting: omit(contracting, units).map(moved) };
  });
  return lhs && rhs && dotOf(root, lhs, rhs);
}

/**
 * Where one side is shuffled only within the dimension that is contracted, and the other is a constant, the constant
 * takes the inverse shuffle, which folds away.
 */
function shuffleConstantInstead(root: Dot, index: 0 | 1, b: Builder): Instruction | undefined {
  const side = sideOf(root, index);
  const table = sideOf(root, index === 0 ? 1 : 0);
  const { value: flat } = side;
  if (flat.opcode !== "reshape" || side.contracting.length !== 1 || !literalIn(table.value)) return undefined;
  const [shuffled] = flat.operands;
  if (shuffled.opcode !== "transpose") return undefined;
  if (![flat, shuffled].every((step) => step.hasOneUse && isPlain(step))) return undefined;

  const origins = survivors(flat.dims, shuffled.dims);
  const untouched = complete(
    others(flat.dims.length, side.contracting)
      .filter((d) => flat.dims[d] !== 1)
      .map((d) => origins[d]),
  );
  const { dimensions } = shuffled.attrs;
  if (!untouched?.every((d) => dimensions[d] === d)) return undefined;
  const merged = others(dimensions.length, untouched).filter((d) => shuffled.dims[d] !== 1);
  const axis = at(table.contracting, 0);
  const sources = pick(dimensions, merged);
  // Dimensions of size 1 may move anywhere, but those that are merged must stay between the same neighbours.
  const crosses = (m: number, d: number): boolean => (m < d ? at(dimensions, m) >= d : at(dimensions, m) < d);
  if (untouched.some((d) => merged.some((m) => crosses(m, d)))) return undefined;

  const split = b.reshape(table.value, table.value.dims.toSpliced(axis, 1, ...pick(shuffled.dims, merged)));
  const unshuffle = sorted(sources).map((source) => axis + sources.indexOf(source));
  const unshuffled = transposeOf(b, split, range(split.dims.length).toSpliced(axis, merged.length, ...unshuffle));
  const operands = [b.reshape(shuffled.operands[0], flat.dims), b.reshape(unshuffled, table.value.dims)];
  return root.parent.clone(root, { operands: index === 0 ? operands : operands.reverse() });
}

/** A window skips its padding, where zeros in the array would be multiplied. Only an infinity or a NaN can tell. */
const convolutionOfPad = (domain: string, holds: (instr: Instruction) => boolean): Rule =>
  rule(
    `${domain}-convolution-of-pad`,
    op("convolution", op("pad", "x", PLUS_ZERO).as("pad"), "kernel").where(holds),
    ({ root, pad, x, kernel }) => {
      const { padding } = pad.attrs;
      const { inputSpatial, inputBatch, inputFeature } = root.attrs.dim_labels;
      const padsSpaceOnly = pick(padding, [inputBatch, inputFeature]).every(
        ({ low, high, interior }) => !low && !high && !interior,
      );
      const window = complete(
        root.attrs.window.map((each, i) => absorbPadding(each, at(padding, at(inputSpatial, i)))),
      );
      return (
        padsSpaceOnly &&
        window &&
        !x.dims.includes(0) &&
        root.parent.clone(root, { operands: [x, kernel], attrs: { window } })
      );
    },
  );

const exact = [
  rule("contract-with-zeros", anyOp("dot", "convolution").where(ofIntegers), ({ root }, b) => {
    const { operands } = root;
    return operands.every(ofIntegers) && operands.some((side) => numberOf(side) === 0) && b.splat(root.shape, 0);
  }),
  ...dotTransposeRules,
  rule("dot-of-unit-reshapes", op("dot", anyOp("reshape"), anyOp("reshape")), dropUnitContractions),
  convolutionOfPad("integer", ofIntegers),
];

const inexact = [
  convolutionOfPad("float", ofRounded),
  rule(
    "dot-of-shuffled",
    anyOp("dot").where(({ operands }) => operands.some(literalIn)),
    ({ root }, b) => shuffleConstantInstead(root, 0, b) ?? shuffleConstantInstead(root, 1, b),
  ),
  // Summing over a batch dimension contracts it.
  rule("sum-of-dot", op("reduce", anyOp("dot").where(usedOnce).as("dot"), ZERO), ({ root, dot }) => {
    const { dimensions } = root.attrs;
    const isBatch = (d: number): boolean => d < dot.attrs.lhs_batch_dims.length;
    if (root.shape.type === "tuple" || combinersAt(root)?.[0] !== "add" || !dimensions.every(isBatch)) return false;
    const contract = ({ value, batch, contracting }: Side): Side => ({
      value,
      batch: omit(batch, dimensions),
      contracting: [...pick(batch, dimensions), ...contracting],
    });
    return dotOf(dot, contract(sideOf(dot, 0)), contract(sideOf(dot, 1)), root);
  }),
  // Zeros between the taps are skipped, not multiplied, which only an infinity or a NaN can tell.
  rule(
    "convolution-with-spread-kernel",
    op("convolution", "x", op("pad", "kernel", ZERO).as("pad")),
    ({ root, x, pad, kernel }) => {
      const { padding } = pad.attrs;
      const { kernelSpatial } = root.attrs.dim_labels;
      const onlySpreads = padding.every(
        ({ low, high, interior }, d) => !low && !high && (!interior || kernelSpatial.includes(d)),
      );
      if (!onlySpreads || kernel.dims.includes(0)) return false;
      const window = root.attrs.window.map((each, i) => ({
        ...each,
        size: at(kernel.dims, at(kernelSpatial, i)),
        windowDilation: each.windowDilation * (at(padding, at(kernelSpatial, i)).interior + 1),
      }));
      return root.parent.clone(root, { operands: [x, kernel], attrs: { window } });
    },
  ),
];

export const contractions: Topic = { exact, inexact };
