import { anyOp, at, defineExpander, elementCount, option, type Instruction } from "../../../toolkit/index.js";
import { isStatic } from "../forms.js";
import { countedLoop } from "../loop.js";
import { COLUMNS, Matrices, MATRIX_OPS, ROWS } from "./matrices.js";

export const BLOCK_SIZE = option.count(
  "the most rows for one loop; larger matrices are halved, and joined by dots",
  64,
);

/** Each block is a loop of its own, so a huge matrix gets larger ones. */
const MOST_BLOCKS = 32;

export const blockSizeFor = ({ dims }: Instruction, wanted: number): number =>
  Math.max(wanted, Math.ceil(at(dims, ROWS) / MOST_BLOCKS));

export const triangularSolveExpander = defineExpander({
  name: "triangular_solve_expander",
  summary: "Turn each triangular-solve into loops of substitution, and dots between their blocks.",
  options: { block_size: BLOCK_SIZE },
  exact: false,
  pattern: anyOp("triangular-solve").where(isStatic),
  emits: [...MATRIX_OPS, "dot", "reverse"],
  dissolvesFusions: true,
  expand: ({ root }, b, { block_size }) => expandSolve(Matrices.in(b), root, block_size),
});

/** Every case becomes L x = v, by transposing the equation and by taking the unknowns in reverse. */
function expandSolve(m: Matrices, solve: Instruction<"triangular-solve">, blockSize: number): Instruction {
  const { left_side, lower, unit_diagonal, transpose_a } = solve.attrs;
  if (elementCount(solve.shape) === 0) return solve.operands[1];
  const isFlipped = (transpose_a !== "NO_TRANSPOSE") === left_side;
  const sided = (x: Instruction): Instruction => (left_side ? x : m.flipped(x));
  const ordered = (x: Instruction, axes: number[]): Instruction => (lower === isFlipped ? m.reverse(x, axes) : x);

  let a = m.stack(solve.operands[0]);
  if (isFlipped) a = m.flipped(a);
  if (transpose_a === "ADJOINT") a = m.conjugate(a);
  const v = ordered(sided(m.convert(m.stack(solve.operands[1]), a.type)), [ROWS]);
  const method = { blockSize: blockSizeFor(a, blockSize), hasUnitDiagonal: unit_diagonal };
  const x = solveLower(m, ordered(a, [ROWS, COLUMNS]), v, method);
  return m.reshape(sided(ordered(x, [ROWS])), solve.dims);
}

interface Method {
  readonly blockSize: number;
  readonly hasUnitDiagonal?: boolean;
}

/** The x of L x = v. What lies above the diagonal of `l` has no part in it. */
export function solveLower(m: Matrices, l: Instruction, v: Instruction, method: Method): Instruction {
  const size = at(l.dims, ROWS);
  if (size <= method.blockSize) return substitute(m, l, v, method);
  const half = size >> 1;
  const [left, right] = m.cut(l, COLUMNS, half);
  const [l11, l21] = m.cut(left, ROWS, half);
  const [, l22] = m.cut(right, ROWS, half);
  const [v1, v2] = m.cut(v, ROWS, half);
  const x1 = solveLower(m, l11, v1, method);
  const x2 = solveLower(m, l22, m.sub(v2, m.times(l21, x1)), method);
  return m.concatenate([x1, x2], ROWS);
}

/** Each trip settles one row, and takes its share out of those below. */
function substitute(b: Matrices, l: Instruction, v: Instruction, { hasUnitDiagonal }: Method): Instruction {
  const results = countedLoop(b, { count: at(l.dims, ROWS) }, [v], [l], (c, i, state, outer) => {
    const m = Matrices.in(c);
    const x = at(state, 0);
    const column = m.line(outer(l), COLUMNS, i);
    const row = hasUnitDiagonal ? m.line(x, ROWS, i) : m.div(m.line(x, ROWS, i), m.line(column, ROWS, i));
    const reduced = m.where(m.gt(m.places(column, ROWS), i), m.sub(x, m.mul(column, row)), x);
    return [m.withLine(reduced, ROWS, i, row)];
  });
  return at(results, 0);
}
