import { of, ONE, type Complex } from "./complex.js";
import { Vector } from "./vector.js";

/** Between this and its inverse, the product of two entries neither overflows nor underflows. */
const SAFE_EXPONENT = 450;

/** A view of a real or complex matrix, by default of a column-major one. */
export class Matrix {
  constructor(
    readonly data: Float64Array,
    /** Entries of `data` for each element: 2 if it is complex. */
    readonly width: number,
    readonly rows: number,
    readonly columns: number,
    readonly start = 0,
    readonly rowStep = width,
    readonly columnStep = rows * width,
  ) {}

  static zeros(rows: number, columns: number, width: number): Matrix {
    return new Matrix(new Float64Array(rows * columns * width), width, rows, columns);
  }

  static identity(rows: number, columns: number, width: number): Matrix {
    const identity = Matrix.zeros(rows, columns, width);
    for (let i = 0; i < Math.min(rows, columns); i++) identity.set(i, i, ONE);
    return identity;
  }

  get(row: number, column: number): Complex {
    const entry = this.#entry(row, column);
    return of(this.data[entry]!, this.width === 2 ? this.data[entry + 1]! : 0);
  }

  set(row: number, column: number, { re, im }: Complex): void {
    const entry = this.#entry(row, column);
    this.data[entry] = re;
    if (this.width === 2) this.data[entry + 1] = im;
  }

  /** A column, from the row `from` up to the row `to`. */
  column(index: number, from = 0, to = this.rows): Vector {
    return new Vector(this.data, this.width, to - from, this.#entry(from, index), this.rowStep);
  }

  row(index: number, from = 0, to = this.columns): Vector {
    return new Vector(this.data, this.width, to - from, this.#entry(index, from), this.columnStep);
  }

  /** The part whose first corner is at `row` and `column`; by default all the rest. */
  block(row: number, column: number, rows = this.rows - row, columns = this.columns - column): Matrix {
    return new Matrix(this.data, this.width, rows, columns, this.#entry(row, column), this.rowStep, this.columnStep);
  }

  transposed(): Matrix {
    return new Matrix(this.data, this.width, this.columns, this.rows, this.start, this.columnStep, this.rowStep);
  }

  /** With its rows and its columns in the opposite order. */
  reversed(): Matrix {
    const last = this.#entry(this.rows - 1, this.columns - 1);
    return new Matrix(this.data, this.width, this.rows, this.columns, last, -this.rowStep, -this.columnStep);
  }

  /** A column-major copy. */
  copy(width = this.width): Matrix {
    const copy = Matrix.zeros(this.rows, this.columns, width);
    copy.assign(this);
    return copy;
  }

  /** A copy of its conjugate transpose. */
  adjoint(): Matrix {
    const adjoint = this.transposed().copy();
    new Vector(adjoint.data, adjoint.width).conjugate();
    return adjoint;
  }

  /** A copy with zeros below the diagonal. */
  upperTriangle(): Matrix {
    const upper = Matrix.zeros(this.rows, this.columns, this.width);
    for (let j = 0; j < this.columns; j++) upper.column(j, 0, Math.min(j + 1, this.rows)).assign(this.column(j));
    return upper;
  }

  assign(other: Matrix): void {
    for (let j = 0; j < this.columns; j++) this.column(j).assign(other.column(j));
  }

  /** Its product with `x`, which may be shorter than a row if the rest would be zeros. */
  times(x: Vector): Vector {
    const product = Vector.zeros(this.rows, this.width);
    for (let j = 0; j < x.length; j++) product.addScaled(x.get(j), this.column(j));
    return product;
  }

  /** The largest real or imaginary part in size; NaN if there is one. */
  largestPart(): number {
    let largest = 0;
    for (let j = 0; j < this.columns; j++) largest = Math.max(largest, this.column(j).largestPart());
    return largest;
  }

  /** Divides finite entries by a power of two, which it returns, if they are too large or too small to iterate on. */
  scaleIntoSafeRange(): number {
    const exponent = Math.round(Math.log2(this.largestPart() || 1));
    const excess = Math.sign(exponent) * Math.max(0, Math.abs(exponent) - SAFE_EXPONENT);
    if (excess !== 0) for (let j = 0; j < this.columns; j++) this.column(j).scale(2 ** -excess);
    return 2 ** excess;
  }

  #entry(row: number, column: number): number {
    return this.start + row * this.rowStep + column * this.columnStep;
  }
}

/** Sorts `values` by swaps, as LAPACK does, and the columns of each matrix with them. */
export function sortWithColumns(
  values: Float64Array,
  matrices: readonly Matrix[],
  isBefore: (a: number, b: number) => boolean,
): void {
  for (let i = 0; i < values.length; i++) {
    let first = i;
    for (let j = i + 1; j < values.length; j++) if (isBefore(values[j]!, values[first]!)) first = j;
    if (first === i) continue;
    const displaced = values[i]!;
    values[i] = values[first]!;
    values[first] = displaced;
    for (const matrix of matrices) matrix.column(i).swap(matrix.column(first));
  }
}
