// A convolution is a matrix product whose one factor is the input seen through the window.
import type { DimLabels, WindowDimension } from "../../ir/attributes.js";
import { pick, product, range } from "../../ir/lists.js";
import { Index } from "../kernel/affine.js";
import type { Term } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { type Builder, supported } from "./builder.js";
import { contract, placed, sumType } from "./contractions.js";
import type { Lowerings } from "./lowering.js";
import type { Node, Role } from "./nodes.js";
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
  const isPlain = window.every(
    ({ padLow, padHigh, baseDilation }) => padLow >= 0 && padHigh >= 0 && baseDilation === 1,
  );
  const padding = input.dims.map((_, d) => {
    const { padLow = 0, padHigh = 0 } = window[labels.inputSpatial.indexOf(d)] ?? {};
    return { low: padLow, high: padHigh, interior: 0 };
  });
  const growth = product(padding.map(({ low, high }, d) => 1 + (low + high) / input.dims[d]!));
  if (hasLongRuns || !isPlain || growth === 1 || growth > 4) return { input, window };
  const padded = pad(b, input, b.number(input.type, 0), padding);
  return {
    input: b.formula("stored", padded, [{ node: padded, access: "same" }], (t, point) => t.read(padded, point)),
    window: window.map((dimension) => ({ ...dimension, padLow: 0, padHigh: 0 })),
  };
}

export const convolutionLowerings: Lowerings<"convolution"> = {
  convolution({ b }, { dims, attrs, type: resultType }, args) {
    const { dim_labels: labels, feature_group_count, batch_group_count } = attrs;
    supported(attrs.sparsity_config === undefined);
    ensureWindowIndexable(attrs.window, pick(args[0]!.dims, labels.inputSpatial));
    const type = sumType(resultType, args);
    const [{ input, window }, kernel] = [paddedIfFaster(b, args[0]!, attrs.window, labels), args[1]!];
    const groups = feature_group_count * batch_group_count;
    const [features, channels] = [dims[labels.outputFeature]! / groups, kernel.dims[labels.kernelInput]!];
    // Each dimension of the output is split in two: features into group and feature, and others into step and phase.
    const pairs = dims.map((size, d) => {
      const dimension = window[labels.outputSpatial.indexOf(d)];
      const phases = dimension ? phasesOf(dimension) : 1;
      return d === labels.outputFeature ? [groups, features] : [Math.ceil(size / phases), phases];
    });
    // The depth runs in the order in which the input lies in memory.
    const summed = [labels.inputFeature, ...labels.inputSpatial];
    const order = range(summed.length).sort((i, j) => summed[i]! - summed[j]!);
    const split = contract(b, {
      type,
      dims: pairs.flat(),
      roles: dims.flatMap((_, d): Role[] => (d === labels.outputFeature ? ["batch", "column"] : ["row", "batch"])),
      depthDims: pick([channels, ...window.map((dimension) => Math.ceil(dimension.size / phasesOf(dimension)))], order),
      inputs: [input, kernel],
      factors(t, point, depth) {
        const pairAt = (d: number): [Index, Index] => [point[2 * d]!, point[2 * d + 1]!];
        const [[group, feature], [batch]] = [pairAt(labels.outputFeature), pairAt(labels.outputBatch)];
        const [channel, ...nths] = placed(order, depth);
        const taps = window.map((dimension, i) =>
          tapAt(t, dimension, input.dims[labels.inputSpatial[i]!]!, ...pairAt(labels.outputSpatial[i]!), nths[i]!),
        );
        const inInput = placed(
          [labels.inputBatch, ...summed],
          [
            batch.plus(batch_group_count > 1 ? group.times(dims[labels.outputBatch]!) : Index.ZERO),
            channel!.plus(feature_group_count > 1 ? group.times(channels) : Index.ZERO),
            ...taps.map(({ position }) => position),
          ],
        );
        const inKernel = placed(
          [labels.kernelOutput, labels.kernelInput, ...labels.kernelSpatial],
          [
            group.times(features).plus(feature),
            channel!,
            ...taps.map(({ tap }, i) => (window[i]!.reversed ? tap.times(-1).plus(window[i]!.size - 1) : tap)),
          ],
        );
        const factor = (conditions: readonly Term[], read: () => Term): Term =>
          t.terms.choose(
            t.terms.all(conditions),
            () => t.terms.convert(read(), type),
            () => t.terms.number(type, 0),
          );
        return [
          factor(
            taps.map(({ isInside }) => isInside),
            () => t.read(input, inInput),
          ),
          factor(
            taps.map(({ isInWindow }) => isInWindow),
            () => t.read(kernel, inKernel),
          ),
        ];
      },
    });
    const whole = b.reshape(split, pairs.map(product));
    return whole.size === product(dims) ? whole : b.view("corner", whole, dims, (point) => point);
  },
};
