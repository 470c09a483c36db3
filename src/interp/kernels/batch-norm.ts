// Batch normalization, in double precision with one rounding at the end.
import { tupleLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { at, product } from "../../ir/lists.js";
import { arraysIn, asArray, type Shape } from "../../ir/shape.js";
import { lanesOf, literalFromLanes, type Lanes } from "../lanes.js";
import type { Kernels } from "./kernel.js";

type PerElement = (x: number, feature: number, index: number) => number;

class Batch {
  readonly #values: Lanes;
  readonly #features: number;
  readonly #stride: number;

  constructor(input: ArrayLiteral, axis: number) {
    this.#values = lanesOf(input);
    this.#features = at(input.shape.dims, axis);
    this.#stride = product(input.shape.dims.slice(axis + 1));
  }

  get perFeature(): number {
    return this.#values.length / this.#features;
  }

  map(f: PerElement): Lanes {
    return this.#values.map((x, i) => f(x, this.#featureOf(i), i));
  }

  sums(f: PerElement): Lanes {
    const sums = new Float64Array(this.#features);
    this.map(f).forEach((term, i) => {
      sums[this.#featureOf(i)]! += term;
    });
    return sums;
  }

  means(f: PerElement): Lanes {
    return this.sums(f).map((sum) => sum / this.perFeature);
  }

  #featureOf(index: number): number {
    return Math.floor(index / this.#stride) % this.#features;
  }
}

const deviations = (variance: Lanes, epsilon: number): Lanes =>
  variance.map((v) => Math.sqrt(v + Math.fround(epsilon)));

function normalized(batch: Batch, scale: ArrayLiteral, offset: ArrayLiteral, mean: Lanes, deviation: Lanes): Lanes {
  const scales = lanesOf(scale);
  const offsets = lanesOf(offset);
  return batch.map((x, f) => ((x - mean[f]!) / deviation[f]!) * scales[f]! + offsets[f]!);
}

const results = (shape: Shape, values: readonly Lanes[]): Literal =>
  tupleLiteral(arraysIn(shape).map((array, i) => literalFromLanes(array, at(values, i))));

export const batchNormKernels: Kernels<`batch-norm-${"inference" | "training" | "grad"}`> = {
  "batch-norm-inference"([input, scale, offset, mean, variance], { shape, attrs }) {
    const batch = new Batch(input, attrs.feature_index);
    const deviation = deviations(lanesOf(variance), attrs.epsilon);
    return literalFromLanes(asArray(shape), normalized(batch, scale, offset, lanesOf(mean), deviation));
  },

  "batch-norm-training"([input, scale, offset], { shape, attrs }) {
    const batch = new Batch(input, attrs.feature_index);
    // The second step makes the mean of equal f64 values that value, and so their variance 0.
    const rough = batch.means((x) => x);
    const mean = batch
      .means((x, f) => x - rough[f]!)
      .map((error, f) => rough[f]! + (Number.isFinite(error) ? error : 0));
    const variance = batch.means((x, f) => (x - mean[f]!) ** 2);
    const output = normalized(batch, scale, offset, mean, deviations(variance, attrs.epsilon));
    return results(shape, [output, mean, variance]);
  },

  "batch-norm-grad"([input, scale, means, variance, gradients], { shape, attrs }) {
    const batch = new Batch(input, attrs.feature_index);
    const deviation = deviations(lanesOf(variance), attrs.epsilon);
    const scales = lanesOf(scale);
    const mean = lanesOf(means);
    const gradient = lanesOf(gradients);
    const standard = batch.map((x, f) => (x - mean[f]!) / deviation[f]!);
    const ofOffset = batch.sums((_, __, i) => gradient[i]!);
    const ofScale = batch.sums((_, __, i) => gradient[i]! * standard[i]!);
    const ofInput = batch.map((_, f, i) => {
      const throughStatistics = (ofOffset[f]! + standard[i]! * ofScale[f]!) / batch.perFeature;
      return (scales[f]! / deviation[f]!) * (gradient[i]! - throughStatistics);
    });
    return results(shape, [ofInput, ofScale, ofOffset]);
  },
};
