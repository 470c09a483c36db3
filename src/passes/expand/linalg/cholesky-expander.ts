import { anyOp, at, defineExpander, elementCount, isComplex, type Instruction } from "../../../toolkit/index.js";
import { isStatic } from "../forms.js";
import { countedLoop } from "../loop.js";
import { COLUMNS, Matrices, MATRIX_OPS, ROWS } from "./matrices.js";
import { BLOCK_SIZE, blockSizeFor, solveLower } from "./triangular-solve-expander.js";

export const choleskyExpander = defineExpander({
  name: "cholesky_expander",
  summary: "Turn each cholesky into loops over columns, and dots between their blocks.",
  options: { block_size: BLOCK_SIZE },
  exact: false,
  pattern: anyOp("cholesky").where(isStatic),
  emits: [...MATRIX_OPS, "dot", "sqrt"],
  dissolvesFusions: true,
  expand: ({ root }, b, { block_size }) => expandCholesky(Matrices.in(b), root, block_size),
});

function expandCholesky(m: Matrices, cholesky: Instruction<"cholesky">, blockSize: number): Instruction {
  const [given] = cholesky.operands;
  if (elementCount(given.shape) === 0) return given;
  const sided = (x: Instruction): Instruction => (cholesky.attrs.lower ? x : m.flipped(x));
  const a = sided(m.stack(given));
  const l = factor(m, a, blockSizeFor(a, blockSize));

  // A pivot that is not positive leaves a NaN in every later one. The whole result is then NaN.
  const size = at(a.dims, ROWS);
  const last = m.realPart(m.slice(l, [0, size - 1, size - 1], l.dims));
  const failure = isComplex(a.type) ? m.emit("complex", [last, last]) : last;
  return m.reshape(sided(m.where(m.ne(last, last), failure, l)), given.dims);
}

/** The L of L Lᴴ = a, from the lower triangle of `a`. */
function factor(m: Matrices, a: Instruction, blockSize: number): Instruction {
  const size = at(a.dims, ROWS);
  if (size <= blockSize) return factorByColumns(m, a);
  const half = size >> 1;
  const [left, right] = m.cut(a, COLUMNS, half);
  const [a11, a21] = m.cut(left, ROWS, half);
  const [a12, a22] = m.cut(right, ROWS, half);
  const l11 = factor(m, a11, blockSize);
  const u12 = solveLower(m, l11, m.adjoint(a21), { blockSize });
  const l21 = m.adjoint(u12);
  const l22 = factor(m, m.sub(a22, m.times(l21, u12)), blockSize);
  return m.concatenate([m.concatenate([l11, l21], ROWS), m.concatenate([m.zeros(a12.shape), l22], ROWS)], COLUMNS);
}

/** Each trip settles one column, and takes its share out of those to the right. */
function factorByColumns(b: Matrices, given: Instruction): Instruction {
  const results = countedLoop(b, { count: at(given.dims, ROWS) }, [given], [], (c, j, state) => {
    const m = Matrices.in(c);
    const a = at(state, 0);
    const raw = m.line(a, COLUMNS, j);
    const square = m.realPart(m.line(raw, ROWS, j));
    const pivot = m.convert(m.sqrt(m.select(m.gt(square, 0), square, NaN)), a.type);
    const column = m.withLine(m.select(m.gt(m.places(raw, ROWS), j), m.div(raw, pivot), 0), ROWS, j, pivot);
    const reduced = m.select(m.gt(m.places(a, COLUMNS), j), m.sub(a, m.mul(column, m.adjoint(column))), a);
    return [m.withLine(reduced, COLUMNS, j, column)];
  });
  return at(results, 0);
}
