// A convolution is a matrix product whose one factor is the input seen through the window.
import type { WindowDimension } from "../../ir/attributes.js";
import { type ElementType, isFloat } from "../../ir/element-type.js";
import { pick, product, range } from "../../ir/lists.js";
import type { Attrs } from "../../ir/ops/index.js";
import type { Index, Point } from "../kernel/affine.js";
import { type Term, constantOf } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { HOLE, operation } from "../scalar/operations.js";
import { type GraphBuilder, inOrderOf, supported } from "./builder.js";
import { contract, placed, sumType } from "./contractions.js";
import type { Lowerings } from "./lowering.js";
import type { ArrayNode, Role } from "./nodes.js";
import { ensureWindowIndexable, pad, underWindow } from "./windows.js";

/**
 * Over a dilated input, as in a transposed convolution, most taps fall between elements. Which ones do not depends
 * only on the output position modulo the dilation, its phase, so each phase is a convolution with fewer taps.
 */
const phasesOf = ({ baseDilation, stride, windowDilation }: WindowDimension): number =>
  stride * windowDilation === 1 ? baseDilation : 1;

interface Tap {
  /** In the input, and in the window. */
  readonly position: Index;
  readonly tap: Index;
  readonly isInside: Term;
  readonly isInWindow: Term;
}

/** The `nth` tap for the output at `step` times the number of phases, plus `phase`. */
function tapAt(t: Tracer, dimension: WindowDimension, inputSize: number, step: Index, phase: Index, nth: Index): Tap {
  const phases = phasesOf(dimension);
  const start = phase.plus(-dimension.padLow);
  const tap = phases === 1 ? nth : nth.times(phases).plus(start.times(-1).modulo(phases));
  const isInWindow = t.terms.within(tap, dimension.size);
  if (phases === 1) {
    const { point, isInside } = underWindow(t, [dimension], [inputSize], [step], [tap]);
    return { position: point[0]!, tap, isInside, isInWindow };
  }
  const position = step.plus(nth).plus(start.plus(phases - 1).over(phases));
  return { position, tap, isInside: t.terms.all([isInWindow, t.terms.within(position, inputSize)]), isInWindow };
}

const makesHoles = ({ padLow, padHigh, baseDilation }: WindowDimension): boolean =>
  padLow > 0 || padHigh > 0 || baseDilation > 1;

/** An element of the input that does not look like a hole. */
const unlikeHole = ({ terms }: Tracer, element: Term): Term =>
  isFloat(element.type) ? terms.apply(operation("add", element.type), element, terms.number(element.type, 0)) : element;

/**
 * Padding is a mask on each read, which is cheap if it holds for a long run of channels. Otherwise it is better to
 * store the padded input: the taps along a row are then one run.
 */
function paddedIfFaster(
  b: GraphBuilder,
  input: ArrayNode,
  type: ElementType,
  attrs: Attrs<"convolution">,
): ArrayNode | undefined {
  const { window, dim_labels: labels } = attrs;
  const last = input.dims.findLastIndex((size) => size > 1);
  const hasLongRuns = !labels.inputSpatial.includes(last) && input.dims[last]! >= 16;
  const isPlain = window.every(
    ({ padLow, padHigh, baseDilation }) => padLow >= 0 && padHigh >= 0 && baseDilation === 1,
  );
  const padding = input.dims.map((_, d) => {
    const { padLow = 0, padHigh = 0 } = window[labels.inputSpatial.indexOf(d)] ?? {};
    return { low: padLow, high: padHigh, interior: 0 };
  });
  const growth = product(padding.map(({ low, high }, d) => 1 + (low + high) / input.dims[d]!));
  if (hasLongRuns || !isPlain || growth === 1 || growth > 4) return undefined;
  const inside = isFloat(type)
    ? b.movement("unlike holes", { type, dims: input.dims }, [inOrderOf(input)], (t, point) =>
        unlikeHole(t, t.terms.convert(t.read(input, point), type)),
      )
    : input;
  const padded = pad(b, inside, b.number(inside.type, HOLE), padding);
  return b.formula("stored", padded, [inOrderOf(padded)], (t, point) => t.read(padded, point));
}

/** What one term of a sum multiplies. */
interface Meeting {
  readonly element: Term;
  readonly weight: Term;
  /** Whether the element is no hole. */
  readonly isInside: Term;
}

/** The output with each dimension split in two: features into group and feature, and others into step and phase. */
class SplitConvolution {
  readonly pairs: readonly (readonly number[])[];
  readonly roles: readonly Role[];
  readonly depthDims: readonly number[];
  /** The input's dimensions that are summed over: its features, then its spatial ones. */
  private readonly summed: readonly number[];
  /** The depth runs over `summed` in the order in which the input lies in memory. */
  private readonly order: readonly number[];
  private readonly featuresInGroup: number;
  private readonly channels: number;

  constructor(
    private readonly input: ArrayNode,
    private readonly kernel: ArrayNode,
    private readonly attrs: Attrs<"convolution">,
    private readonly dims: readonly number[],
  ) {
    const { window, dim_labels: labels } = attrs;
    const groups = attrs.feature_group_count * attrs.batch_group_count;
    this.featuresInGroup = dims[labels.outputFeature]! / groups;
    this.channels = kernel.dims[labels.kernelInput]!;
    this.pairs = dims.map((size, d) => {
      const dimension = window[labels.outputSpatial.indexOf(d)];
      const phases = dimension ? phasesOf(dimension) : 1;
      return d === labels.outputFeature ? [groups, this.featuresInGroup] : [Math.ceil(size / phases), phases];
    });
    this.roles = dims.flatMap((_, d): Role[] => (d === labels.outputFeature ? ["batch", "column"] : ["row", "batch"]));
    const summed = [labels.inputFeature, ...labels.inputSpatial];
    this.summed = summed;
    this.order = range(summed.length).sort((i, j) => summed[i]! - summed[j]!);
    const tapCounts = window.map((dimension) => Math.ceil(dimension.size / phasesOf(dimension)));
    this.depthDims = pick([this.channels, ...tapCounts], this.order);
  }

  meetingAt(t: Tracer, type: ElementType, point: Point, depth: Point): Meeting {
    const { input, kernel, attrs } = this;
    const { window, dim_labels: labels } = attrs;
    const { terms } = t;
    const pairAt = (d: number): [Index, Index] => [point[2 * d]!, point[2 * d + 1]!];
    const [group, feature] = pairAt(labels.outputFeature);
    const [batch] = pairAt(labels.outputBatch);
    const [channel, ...nths] = placed(this.order, depth);
    const taps = window.map((dimension, i) =>
      tapAt(t, dimension, input.dims[labels.inputSpatial[i]!]!, ...pairAt(labels.outputSpatial[i]!), nths[i]!),
    );
    const inInput = placed(
      [labels.inputBatch, ...this.summed],
      [
        batch.plus(attrs.batch_group_count > 1 ? group.times(this.dims[labels.outputBatch]!) : 0),
        channel!.plus(attrs.feature_group_count > 1 ? group.times(this.channels) : 0),
        ...taps.map(({ position }) => position),
      ],
    );
    const inKernel = placed(
      [labels.kernelOutput, labels.kernelInput, ...labels.kernelSpatial],
      [
        group.times(this.featuresInGroup).plus(feature),
        channel!,
        ...taps.map(({ tap }, i) => (window[i]!.reversed ? tap.times(-1).plus(window[i]!.size - 1) : tap)),
      ],
    );
    const isInWindow = terms.all(taps.map((tap) => tap.isInWindow));
    return {
      element: terms.convert(t.read(input, inInput), type),
      weight: terms.orElse(isInWindow, () => terms.convert(t.read(kernel, inKernel), type), constantOf(type, 0)),
      isInside: terms.all(taps.map((tap) => tap.isInside)),
    };
  }
}

export const convolutionLowerings: Lowerings<"convolution"> = {
  convolution({ b }, { dims, attrs, type: resultType }, args) {
    supported(attrs.sparsity_config === undefined);
    ensureWindowIndexable(attrs.window, pick(args[0]!.dims, attrs.dim_labels.inputSpatial));
    const type = sumType(resultType, args);
    const padded = paddedIfFaster(b, args[0]!, type, attrs);
    const input = padded ?? args[0]!;
    const kernel = args[1]!;
    const window = padded ? attrs.window.map((dimension) => ({ ...dimension, padLow: 0, padHigh: 0 })) : attrs.window;
    const masksHoles = window.some(makesHoles);
    const split = new SplitConvolution(input, kernel, { ...attrs, window }, dims);
    const multiply = b.arithmetic("multiply", type);
    const maskedTerm = (t: Tracer, point: Point, depth: Point): Term => {
      const { element, weight, isInside } = split.meetingAt(t, type, point, depth);
      return t.terms.orElse(isInside, () => t.terms.apply(multiply, element, weight), constantOf(type, 0));
    };
    const sums = contract(b, {
      type,
      dims: split.pairs.flat(),
      roles: split.roles,
      depthDims: split.depthDims,
      inputs: [input, kernel],
      holesIn: isFloat(type) && attrs.window.some(makesHoles) ? 0 : undefined,
      term: masksHoles ? maskedTerm : undefined,
      factors(t, point, depth) {
        const { element, weight, isInside } = split.meetingAt(t, type, point, depth);
        const marked = (): Term => (masksHoles ? unlikeHole(t, element) : element);
        return [t.terms.orElse(isInside, marked, constantOf(type, HOLE)), weight];
      },
    });
    const whole = b.reshape(sums, split.pairs.map(product));
    return whole.size === product(dims) ? whole : b.view("corner", whole, dims, (point) => point);
  },
};
