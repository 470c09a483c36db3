// Which dimensions of an op's operands and results go together, as in `dot: (i k), (k j) -> (i j)`.
import type { WindowDimension } from "../attributes.js";
import { at, gcd } from "../lists.js";
import { elementCount, type Shape } from "../shape.js";

/** What an op does along a factor. */
export type FactorKind =
  /** Each position of the results depends only on that position of the operands that have the factor. */
  | "parallel"
  /** The results lack it, and combine what each position gives. */
  | "reduced"
  /** Operands and results run along it together, but positions move or reach their neighbours, as in a pad or a window. */
  | "shifted"
  /** Any position may need any other. */
  | "whole";

/** An index that runs through dimensions of several arrays. Factors are told apart by identity. */
export interface Factor {
  readonly kind: FactorKind;
  /** Unless it is parallel or reduced, the arrays may differ along it, and this is its size in the first. */
  readonly size: number;
}

/** For each dimension of an array, the factors that make it up, major first. */
export type ArrayFactors = readonly (readonly Factor[])[];

/** The factors of each operand, and of each element of the result. */
export interface Factors {
  readonly operands: readonly ArrayFactors[];
  readonly results: readonly ArrayFactors[];
}

/** A new factor for each dimension. */
export const newFactors = ({ dims }: Shape, kindAt: (d: number) => FactorKind = () => "parallel"): ArrayFactors =>
  dims.map((size, d) => [{ kind: kindAt(d), size }]);

export const wholeFactors = (shape: Shape): ArrayFactors => newFactors(shape, () => "whole");

/** For a `kindAt`: these dimensions are of this kind, and the others parallel. */
export const along =
  (dimensions: readonly number[], kind: FactorKind) =>
  (d: number): FactorKind =>
    dimensions.includes(d) ? kind : "parallel";

/** Dimension `d` of every array of the highest rank goes together. Scalars and lists of starts stand apart. */
export function aligned(
  operands: readonly Shape[],
  results: readonly Shape[],
  kindAt?: (d: number) => FactorKind,
): Factors {
  const model = [...operands, ...results].reduce((a, b) => (b.dims.length > a.dims.length ? b : a));
  const shared = newFactors(model, kindAt);
  const factorsOf = (shape: Shape): ArrayFactors =>
    shape.dims.length === shared.length ? shared : wholeFactors(shape);
  return { operands: operands.map(factorsOf), results: results.map(factorsOf) };
}

/** Each operand goes with the result at its place. */
export function pairwise(operands: readonly Shape[], kindAt?: (d: number) => FactorKind): Factors {
  const each = operands.map((operand) => newFactors(operand, kindAt));
  return { operands: each, results: each };
}

export const windowKind =
  (window: readonly WindowDimension[]) =>
  (d: number): FactorKind => {
    const { size, stride, padLow, padHigh, baseDilation } = at(window, d);
    return size === 1 && stride === 1 && baseDilation === 1 && padLow === 0 && padHigh === 0 ? "parallel" : "shifted";
  };

/** One side of a reshape, whose dimensions are cut into factors from the major end. */
class Side {
  readonly factors: Factor[][];
  /** How many elements the factors so far span. */
  span = 1;
  #dimension = -1;
  #left = 1;

  constructor(readonly dims: readonly number[]) {
    this.factors = dims.map(() => []);
  }

  /** What is left to cut of the current dimension; 1 at the end. */
  get left(): number {
    while (this.#left === 1 && this.#dimension + 1 < this.dims.length) this.#left = at(this.dims, ++this.#dimension);
    return this.#left;
  }

  cut(factor: Factor): void {
    at(this.factors, this.#dimension).push(factor);
    this.#left /= factor.size;
    this.span *= factor.size;
  }
}

/** `[8,4] -> [2,16]` is `(i j, k) -> (i, j k)`. Where two sizes have no common divisor, each side is whole. */
export function reshapeFactors(input: Shape, result: Shape): Factors {
  if (elementCount(input) <= 0) return { operands: [wholeFactors(input)], results: [wholeFactors(result)] };
  const from = new Side(input.dims);
  const to = new Side(result.dims);
  while (from.left * to.left > 1) {
    const size = from.span === to.span ? gcd(from.left, to.left) : 1;
    if (size > 1) {
      const factor: Factor = { kind: "parallel", size };
      from.cut(factor);
      to.cut(factor);
    } else {
      const behind = from.span <= to.span ? from : to;
      behind.cut({ kind: "whole", size: behind.left });
    }
  }
  return { operands: [from.factors], results: [to.factors] };
}
