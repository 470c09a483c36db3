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

/** Four rows by two columns at a time, since one sum waits for each of its additions. At an edge the last is done again. */
function multiplyFloats({ lhs, rhs, out, rows, columns, depth }: Product): void {
  for (let left = 0; left < columns; left += 2) {
    const right = Math.min(left + 1, columns - 1);
    for (let a = 0; a < rows; a += 4) {
      const b = Math.min(a + 1, rows - 1);
      const c = Math.min(a + 2, rows - 1);
      const d = Math.min(a + 3, rows - 1);
      let aLeft = 0;
      let aRight = 0;
      let bLeft = 0;
      let bRight = 0;
      let cLeft = 0;
      let cRight = 0;
      let dLeft = 0;
      let dRight = 0;
      for (let k = 0; k < depth; k++) {
        const x = rhs[left * depth + k]!;
        const y = rhs[right * depth + k]!;
        aLeft += lhs[a * depth + k]! * x;
        aRight += lhs[a * depth + k]! * y;
        bLeft += lhs[b * depth + k]! * x;
        bRight += lhs[b * depth + k]! * y;
        cLeft += lhs[c * depth + k]! * x;
        cRight += lhs[c * depth + k]! * y;
        dLeft += lhs[d * depth + k]! * x;
        dRight += lhs[d * depth + k]! * y;
      }
      out[a * columns + left] = aLeft;
      out[a * columns + right] = aRight;
      out[b * columns + left] = bLeft;
      out[b * columns + right] = bRight;
      out[c * columns + left] = cLeft;
      out[c * columns + right] = cRight;
      out[d * columns + left] = dLeft;
      out[d * columns + right] = dRight;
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
