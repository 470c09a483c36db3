import type { DimLabels, WindowDimension } from "../../ir/attributes.js";
import { isFloat, type ElementType } from "../../ir/element-type.js";
import { invert, omit, pick, product, range } from "../../ir/lists.js";
import type { Opcode } from "../../ir/ops/index.js";
import { Index, type Point } from "../kernel/affine.js";
import type { Term } from "../kernel/terms.js";
import { isComputable, operation } from "../vector/operations.js";
import { isWide } from "../vector/vector.js";
import { type Builder, readFrom, supported } from "./builder.js";
import type { Lowerings } from "./lowering.js";
import type { Contraction, Node, Operand, Role } from "./nodes.js";
import { fold, monoid } from "./reductions.js";
import { pad, underWindow } from "./windows.js";

interface Product extends Pick<Contraction, "type" | "dims" | "roles" | "depthDims" | "factors"> {
  readonly inputs: readonly Node[];
  /** Whether the larger input lies in memory along the result rather than along the depth. */
  readonly readsAcross?: boolean;
}

/** The type that products are summed in. Integers wrap, so the low bits of a wider sum are right. */
function sumType(result: ElementType, inputs: readonly Node[]): ElementType {
  const types = [result, ...inputs.map((input) => input.type)];
  supported(types.every((type) => isComputable(type) && type !== "pred") && (isFloat(result) || !types.some(isFloat)));
  return isFloat(result) ? (types.includes("f64") ? "f64" : "f32") : isWide(result) ? "s64" : "s32";
}

/** Products in one matrix below which copying it into tiles does not pay. */
const SMALLEST_TILED = 2048;

function contract(b: Builder, parts: Product): Node {
  const { type, dims, roles, depthDims, factors, inputs } = parts;
  const extent = (role: Role): number => product(dims.filter((_, d) => roles[d] === role));
  const sides = [extent("row"), extent("column"), product(depthDims)];
  if (Math.min(...sides) < 4 || product(sides) < SMALLEST_TILED) return sumOfProducts(b, parts);
  // Vectors run along the columns, so those should be the side that the result is contiguous in.
  if (roles.findLast((role, d) => role !== "batch" && dims[d]! > 1) === "row") {
    const swapped = roles.map((role) => (role === "row" ? "column" : role === "column" ? "row" : role));
    return contract(b, {
      ...parts,
      roles: swapped,
      factors(...args) {
        const [first, second] = factors(...args);
        return [second, first];
      },
    });
  }
  const operands = inputs.map((node): Operand => ({ node, access: "repeated" }));
  const isPaired = type === "s32" && inputs.every((input) => FIT_S16.includes(input.type));
  const sum = isPaired ? inPairs(parts) : { depthDims, factors };
  return b.add({ kind: "contraction", ...b.place(operands), type, dims, size: product(dims), roles, isPaired, ...sum });
}

const FIT_S16: readonly ElementType[] = ["s8", "u8", "s16"];

/** Halves the depth, with two neighbours in each factor: one instruction then does eight products. */
function inPairs({ depthDims, factors }: Product): Pick<Product, "depthDims" | "factors"> {
  const axis = depthDims.indexOf(Math.max(...depthDims));
  const length = depthDims[axis]!;
  return {
    depthDims: depthDims.with(axis, Math.ceil(length / 2)),
    factors(t, point, depth) {
      const { terms } = t;
      const even = depth[axis]!.times(2);
      const [low, high] = [even, even.plus(1)].map((index) => factors(t, point, depth.with(axis, index)));
      const withNumber = (opcode: Opcode, term: Term, value: number): Term =>
        terms.apply(operation(opcode, "s32"), term, terms.number("s32", value));
      const pair = (side: 0 | 1): Term => {
        const second = terms.choose(
          terms.within(even.plus(1), length),
          () => withNumber("shift-left", high![side], 16),
          () => terms.number("s32", 0),
        );
        return terms.apply(operation("or", "s32"), withNumber("and", low![side], 0xffff), second);
      };
      return [pair(0), pair(1)];
    },
  };
}

/** Matrix-vector shapes, depthwise convolutions and tiny matrices are plain reductions. */
function sumOfProducts(b: Builder, { type, dims, depthDims, factors, inputs, readsAcross }: Product): Node {
  const all = readsAcross ? [...depthDims, ...dims] : [...dims, ...depthDims];
  const reduced = range(depthDims.length).map((d) => d + (readsAcross ? 0 : dims.length));
  const { id } = b.place([]);
  const products = b.formula(
    `products ${id}`,
    { type, dims: all },
    inputs.map((input) => readFrom(input, product(all))),
    (t, point) => t.terms.apply(operation("multiply", type), ...factors(t, omit(point, reduced), pick(point, reduced))),
  );
  return fold(b, products, b.number(type, 0), reduced, supported(monoid("add", type)));
}

/** The product computed in another order of dimensions, which costs nothing. */
export function transposeContraction(b: Builder, node: Contraction, permutation: readonly number[]): Node {
  const inverse = invert(permutation);
  return contract(b, {
    type: node.type,
    dims: pick(node.dims, permutation),
    roles: pick(node.roles, permutation),
    depthDims: node.depthDims,
    inputs: node.operands.map((operand) => operand.node),
    factors: (t, point, depth) => node.factors(t, pick(point, inverse), depth),
  });
}

/** The point whose dimension `dims[i]` has `indices[i]`. */
const placed = (dims: readonly number[], indices: Point): Point => pick(indices, invert(dims));

/** One operand of a dot. */
interface Side {
  readonly input: Node;
  readonly free: readonly number[];
  /** Its batch, free and contracting dimensions. */
  readonly order: readonly number[];
  readonly isAcross: boolean;
}

function sideOf(input: Node, batch: readonly number[], depth: readonly number[]): Side {
  const free = omit(range(input.dims.length), [...batch, ...depth]);
  const isAcross = !depth.includes(input.dims.findLastIndex((size) => size > 1));
  return { input, free, order: [...batch, ...free, ...depth], isAcross };
}

/**
 * Padding is a mask on each read, which is cheap if it holds for a long run of channels. Otherwise it is better to
 * store the padded input: the taps along a row are then one run.
 */
function paddedIfFaster(
  b: Builder,
  input: Node,
  window: readonly WindowDimension[],
  labels: DimLabels,
): { input: Node; window: readonly WindowDimension[] } {
  const last = input.dims.findLastIndex((size) => size > 1);
  const hasLongRuns = !labels.inputSpatial.includes(last) && input.dims[last]! >= 16;
  const isPadded = window.some(({ padLow, padHigh, baseDilation }) => padLow > 0 || padHigh > 0 || baseDilation > 1);
  const grows = (d: WindowDimension, i: number): number =>
    d.baseDilation + (Math.abs(d.padLow) + Math.abs(d.padHigh)) / input.dims[labels.inputSpatial[i]!]!;
  const isCropped = window.some(({ padLow, padHigh }) => padLow < 0 || padHigh < 0);
  if (hasLongRuns || !isPadded || isCropped || product(window.map(grows)) > 8) return { input, window };
  const padding = input.dims.map((_, d) => {
    const { padLow = 0, padHigh = 0, baseDilation = 1 } = window[labels.inputSpatial.indexOf(d)] ?? {};
    return { low: padLow, high: padHigh, interior: baseDilation - 1 };
  });
  const padded = pad(b, input, b.number(input.type, 0), padding);
  return {
    input: b.formula("stored", padded, [{ node: padded, access: "same" }], (t, point) => t.read(padded, point)),
    window: window.map((dimension) => ({ ...dimension, padLow: 0, padHigh: 0, baseDilation: 1 })),
  };
}

export const contractionLowerings: Lowerings<"dot" | "convolution"> = {
  dot({ b }, { dims, attrs, type: resultType }, inputs) {
    const type = sumType(resultType, inputs);
    const batches = attrs.lhs_batch_dims.length;
    const lhs = sideOf(inputs[0]!, attrs.lhs_batch_dims, attrs.lhs_contracting_dims);
    const rhs = sideOf(inputs[1]!, attrs.rhs_batch_dims, attrs.rhs_contracting_dims);
    const roles = dims.map((_, d): Role => (d < batches ? "batch" : d < batches + lhs.free.length ? "row" : "column"));
    return contract(b, {
      type,
      dims,
      roles,
      depthDims: pick(lhs.input.dims, attrs.lhs_contracting_dims),
      inputs,
      readsAcross: (lhs.input.size > rhs.input.size ? lhs : rhs).isAcross,
      factors(t, point, depth) {
        const own = (other: Role): Point => [...point.filter((_, d) => roles[d] !== other), ...depth];
        return [
          t.terms.convert(t.read(lhs.input, placed(lhs.order, own("column"))), type),
          t.terms.convert(t.read(rhs.input, placed(rhs.order, own("row"))), type),
        ];
      },
    });
  },

  convolution({ b }, { dims, attrs, type: resultType }, args) {
    const { dim_labels: labels, feature_group_count, batch_group_count } = attrs;
    supported(attrs.sparsity_config === undefined);
    const type = sumType(resultType, args);
    const [{ input, window }, kernel] = [paddedIfFaster(b, args[0]!, attrs.window, labels), args[1]!];
    const inputs = [input, kernel];
    // The output's features are split in two: the group, and the feature within it.
    const axis = labels.outputFeature;
    const groups = feature_group_count * batch_group_count;
    const [features, channels] = [dims[axis]! / groups, kernel.dims[labels.kernelInput]!];
    // The depth runs in the order in which the input lies in memory.
    const summed = [labels.inputFeature, ...labels.inputSpatial];
    const order = range(summed.length).sort((i, j) => summed[i]! - summed[j]!);
    const grouped = contract(b, {
      type,
      dims: dims.toSpliced(axis, 1, groups, features),
      roles: dims.map((): Role => "row").toSpliced(axis, 1, "batch", "column"),
      depthDims: pick([channels, ...window.map(({ size }) => size)], order),
      inputs,
      factors(t, split, depth) {
        const [group, point] = [split[axis]!, split.toSpliced(axis, 1)];
        const [channel, ...tap] = placed(order, depth);
        const under = underWindow(
          t,
          window,
          pick(input.dims, labels.inputSpatial),
          pick(point, labels.outputSpatial),
          tap,
        );
        const batch = point[labels.outputBatch]!.plus(
          batch_group_count > 1 ? group.times(dims[labels.outputBatch]!) : Index.ZERO,
        );
        const feature = channel!.plus(feature_group_count > 1 ? group.times(channels) : Index.ZERO);
        const inInput = placed([labels.inputBatch, ...summed], [batch, feature, ...under.point]);
        const inKernel = placed(
          [labels.kernelOutput, labels.kernelInput, ...labels.kernelSpatial],
          [
            group.times(features).plus(point[axis]!),
            channel!,
            ...window.map(({ reversed, size }, d) => (reversed ? tap[d]!.times(-1).plus(size - 1) : tap[d]!)),
          ],
        );
        return [
          t.terms.choose(
            under.isInside,
            () => t.terms.convert(t.read(input, inInput), type),
            () => t.terms.number(type, 0),
          ),
          t.terms.convert(t.read(kernel, inKernel), type),
        ];
      },
    });
    return b.reshape(grouped, dims);
  },
};
