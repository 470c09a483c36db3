// The product of two matrices of lanes, which dots and convolutions come down to.
import { isSigned, type ElementType } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import { domainOf, readLong, widthOf, writeLong, type Domain, type Lanes } from "../lanes.js";
import { computedNaN, isPositiveNaN } from "../scalar/nans.js";

/** Rows of the left-hand matrix that are decoded and multiplied at a time. */
export const PANEL = 32;

/** `out[i, j] = Σ lhs[i, k] * rhs[j, k]`, all row-major. */
export interface Product {
  readonly lhs: Lanes;
  readonly rhs: Lanes;
  readonly out: Lanes;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
}

/** Calls `sum` with each result's index, and those at which its row of `lhs` and its row of `rhs` start. */
function forEachSum({ rows, columns, depth }: Product, sum: (index: number, a: number, b: number) => void): void {
  for (let i = 0; i < rows; i++) {
    for (let j = 0; j < columns; j++) sum(i * columns + j, i * depth, j * depth);
  }
}

/** Two rows by two columns at a time, since one sum waits for each of its additions. An odd one out is done twice. */
function multiplyFloats({ lhs, rhs, out, rows, columns, depth }: Product): void {
  for (let left = 0; left < columns; left += 2) {
    const right = Math.min(left + 1, columns - 1);
    for (let top = 0; top < rows; top += 2) {
      const bottom = Math.min(top + 1, rows - 1);
      let topLeft = 0;
      let topRight = 0;
      let bottomLeft = 0;
      let bottomRight = 0;
      for (let k = 0; k < depth; k++) {
        topLeft += lhs[top * depth + k]! * rhs[left * depth + k]!;
        topRight += lhs[top * depth + k]! * rhs[right * depth + k]!;
        bottomLeft += lhs[bottom * depth + k]! * rhs[left * depth + k]!;
        bottomRight += lhs[bottom * depth + k]! * rhs[right * depth + k]!;
      }
      out[top * columns + left] = topLeft;
      out[top * columns + right] = topRight;
      out[bottom * columns + left] = bottomLeft;
      out[bottom * columns + right] = bottomRight;
    }
  }
}

function settleNaNs({ lhs, rhs, out, rows, columns, depth }: Product): void {
  if (!out.subarray(0, rows * columns).includes(NaN)) return;
  const havePositiveNaN = (lanes: Lanes, count: number): boolean[] =>
    range(count).map((row) => lanes.subarray(row * depth, (row + 1) * depth).some(isPositiveNaN));
  const left = havePositiveNaN(lhs, rows);
  const right = havePositiveNaN(rhs, columns);
  for (let i = 0; i < rows; i++) {
    for (let j = 0; j < columns; j++) {
      if (Number.isNaN(out[i * columns + j])) out[i * columns + j] = computedNaN(left[i]! || right[j]!);
    }
  }
}

function multiplyIntegers(product: Product): void {
  const { lhs, rhs, out, depth } = product;
  forEachSum(product, (index, a, b) => {
    let sum = 0;
    for (let k = 0; k < depth; k++) sum = (sum + Math.imul(lhs[a + k]!, rhs[b + k]!)) | 0;
    out[index] = sum;
  });
}

const multipliers: Record<Domain, (product: Product, type: ElementType) => void> = {
  float(product) {
    multiplyFloats(product);
    settleNaNs(product);
  },
  integer: multiplyIntegers,
  pred(product) {
    multiplyIntegers(product);
    for (let i = 0; i < product.rows * product.columns; i++) product.out[i] = Math.sign(product.out[i]!);
  },
  long(product, type) {
    const { lhs, rhs, out, depth } = product;
    forEachSum(product, (index, a, b) => {
      let sum = 0n;
      for (let k = 0; k < depth; k++) sum += readLong(lhs, a + k, true) * readLong(rhs, b + k, true);
      writeLong(out, index, isSigned(type), sum);
    });
  },
  complex(product) {
    const { lhs, rhs, out, depth } = product;
    forEachSum(product, (index, a, b) => {
      let re = 0;
      let im = 0;
      for (let k = 0; k < depth; k++) {
        const x = 2 * (a + k);
        const y = 2 * (b + k);
        re += lhs[x]! * rhs[y]! - lhs[x + 1]! * rhs[y + 1]!;
        im += lhs[x]! * rhs[y + 1]! + lhs[x + 1]! * rhs[y]!;
      }
      out[2 * index] = re;
      out[2 * index + 1] = im;
    });
  },
};

/** Floats are summed in double precision, in order of `k`; integers wrap. */
export const multiplyMatrices = (type: ElementType, product: Product): void =>
  multipliers[domainOf(type)](product, type);

/** The product over only those `k` that `isKept` accepts. */
export function multiplySome(type: ElementType, product: Product, isKept: (k: number) => boolean): void {
  const { lhs, rhs, rows, columns, depth } = product;
  const width = widthOf(type);
  const kept = (lanes: Lanes, count: number): Lanes =>
    lanes.subarray(0, count * depth * width).filter((_, entry) => isKept(Math.floor(entry / width) % depth));
  const keptDepth = range(depth).filter(isKept).length;
  multiplyMatrices(type, { ...product, lhs: kept(lhs, rows), rhs: kept(rhs, columns), depth: keptDepth });
}
