// The product of two matrices of lanes, which dots and convolutions come down to.
import { isSigned, type ElementType } from "../../ir/element-type.js";
import { domainOf, readLong, writeLong, type Domain, type Lanes } from "../lanes.js";

/** `out[i, j] = Σ lhs[i, k] * rhs[j, k]`, all row-major. */
export interface Product {
  readonly lhs: Lanes;
  readonly rhs: Lanes;
  readonly out: Lanes;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
}

/** Two rows by four columns at a time, to use each load more than once. Edge tiles repeat their last row or column. */
function multiplyFloats({ lhs, rhs, out, rows, columns, depth }: Product): void {
  for (let j0 = 0; j0 < columns; j0 += 4) {
    const j1 = Math.min(j0 + 1, columns - 1);
    const j2 = Math.min(j0 + 2, columns - 1);
    const j3 = Math.min(j0 + 3, columns - 1);
    for (let i0 = 0; i0 < rows; i0 += 2) {
      const i1 = Math.min(i0 + 1, rows - 1);
      // prettier-ignore
      let s00 = 0, s01 = 0, s02 = 0, s03 = 0, s10 = 0, s11 = 0, s12 = 0, s13 = 0;
      // prettier-ignore
      const a0 = i0 * depth, a1 = i1 * depth, b0 = j0 * depth, b1 = j1 * depth, b2 = j2 * depth, b3 = j3 * depth;
      // prettier-ignore
      for (let k = 0; k < depth; k++) {
        const x0 = lhs[a0 + k]!, x1 = lhs[a1 + k]!;
        const y0 = rhs[b0 + k]!, y1 = rhs[b1 + k]!, y2 = rhs[b2 + k]!, y3 = rhs[b3 + k]!;
        s00 += x0 * y0; s01 += x0 * y1; s02 += x0 * y2; s03 += x0 * y3;
        s10 += x1 * y0; s11 += x1 * y1; s12 += x1 * y2; s13 += x1 * y3;
      }
      // prettier-ignore
      {
        const top = i0 * columns, bottom = i1 * columns;
        out[top + j0] = s00; out[top + j1] = s01; out[top + j2] = s02; out[top + j3] = s03;
        out[bottom + j0] = s10; out[bottom + j1] = s11; out[bottom + j2] = s12; out[bottom + j3] = s13;
      }
    }
  }
}

/** Calls `sum` with each result's index, and those at which its row of `lhs` and its row of `rhs` start. */
function forEachSum({ rows, columns, depth }: Product, sum: (index: number, a: number, b: number) => void): void {
  for (let i = 0; i < rows; i++) for (let j = 0; j < columns; j++) sum(i * columns + j, i * depth, j * depth);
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
  float: multiplyFloats,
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
      let [re, im] = [0, 0];
      for (let x = 2 * a, y = 2 * b; x < 2 * (a + depth); x += 2, y += 2) {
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
