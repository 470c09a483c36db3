// Jacobi's method, in the parallel order of Brent and Luk: row i of the first half pairs with row i of the second.
import {
  arrayShape,
  at,
  componentType,
  defineExpander,
  elementCount,
  sameShape,
  tupleShape,
  typeInfo,
  type ArrayShape,
  type Instruction,
} from "../../../toolkit/index.js";
import { countedLoop } from "../loop.js";
import { matrixCall, type Call } from "./calls.js";
import { COLUMNS, Matrices, MATRIX_OPS, ROWS, type Axis } from "./matrices.js";

export const eighExpander = defineExpander({
  name: "eigh_expander",
  summary: "Turn the custom call Eigh into sweeps of Jacobi rotations, and a sort.",
  exact: false,
  pattern: matrixCall(isEigh),
  emits: [...MATRIX_OPS, "reduce", "sort", "pad", "abs", "maximum", "sqrt", "rsqrt", "and", "or"],
  dissolvesFusions: true,
  expand: ({ root }, b) => expandEigh(Matrices.in(b), root),
});

/** "lower,sort,iterations,tolerance", which once lacked the second. */
const settingsOf = ({ backendConfig }: Call): number[] =>
  backendConfig?.content.split(",").map((field) => Number(field || NaN)) ?? [];

function isEigh(call: Call, a: ArrayShape): boolean {
  if (call.attrs.custom_call_target !== "Eigh" || call.operands.length > 1) return false;
  const settings = settingsOf(call);
  const values = arrayShape(componentType(a.type), a.dims.slice(0, -1));
  const isSquare = a.dims.at(-1) === a.dims.at(-2);
  const isReadable = [3, 4].includes(settings.length) && settings.every(Number.isFinite);
  return isSquare && isReadable && sameShape(call.shape, tupleShape([a, values]));
}

/** Convergence is quadratic, and ends far sooner. */
const MOST_SWEEPS = 50;

function expandEigh(m: Matrices, call: Call): Instruction | Instruction[] {
  const given = at(call.operands, 0);
  if (elementCount(given.shape) === 0) return m.zeros(call.shape);
  const stack = m.stack(given);
  const triangle = settingsOf(call)[0] ? stack : m.adjoint(stack);
  const size = at(stack.dims, ROWS);
  const whole = m.select(m.ge(m.places(stack, ROWS), m.places(stack, COLUMNS)), triangle, m.adjoint(triangle));
  // A row of zeros makes the size even. It is never rotated, and each sweep brings it back to the end.
  const even = size % 2 === 0 ? whole : m.pad(whole, 0, [{}, { high: 1 }, { high: 1 }]);
  const [rotated, basis] = diagonalize(m, even).map((x) => m.slice(x, [0, 0, 0], stack.dims));

  // An infinity or a NaN ends the sweeps at once, and makes every value NaN.
  const largest = m.largest(whole);
  const values = m.add(m.realPart(diagonalOf(m, rotated!, ROWS)), m.sub(largest, largest));
  const keys = m.broadcastInDim(values, stack.dims, [0, ROWS, COLUMNS]);
  const sorted = m.sort([keys, basis!], COLUMNS, (c, x, y) => c.lt(x, y));
  const ascending = m.sliceInDim(m.getTupleElement(sorted, 0), 0, 1, ROWS);
  return [m.reshape(m.getTupleElement(sorted, 1), given.dims), m.reshape(ascending, given.dims.slice(0, -1))];
}

const isOnDiagonal = (m: Matrices, x: Instruction): Instruction => m.eq(m.places(x, ROWS), m.places(x, COLUMNS));

/** The diagonal, as a matrix whose `axis` has size 1. */
const diagonalOf = (m: Matrices, x: Instruction, axis: Axis): Instruction =>
  m.total(m.select(isOnDiagonal(m, x), x, 0), axis);

/** Vᴴ a V, once it is diagonal to the precision of its type, and V. */
function diagonalize(b: Matrices, given: Instruction): Instruction[] {
  const epsilon = 2 ** -(typeInfo[componentType(given.type)].mantissaBits + 1);
  const loop = b.while(
    b.tuple([b.scalar("s32", 0), given, b.identity(given.type, given.dims)]),
    (c, state) => {
      const m = Matrices.in(c);
      const a = m.getTupleElement(state, 1);
      const isRough = m.gt(m.largest(m.select(isOnDiagonal(m, a), 0, a)), m.mul(m.largest(a), epsilon));
      const isAnyRough = m.reduce(isRough, false, [0, ROWS, COLUMNS], (r, p, q) => r.or(p, q));
      return m.and(isAnyRough, m.lt(m.getTupleElement(state, 0), MOST_SWEEPS));
    },
    (c, state) => {
      const start = [1, 2].map((k) => c.getTupleElement(state, k));
      const swept = countedLoop(c, { count: at(given.dims, ROWS) - 1 }, start, [], (inner, _, pair) =>
        rotatePairs(Matrices.in(inner), at(pair, 0), at(pair, 1)),
      );
      return c.tuple([c.add(c.getTupleElement(state, 0), 1), ...swept]);
    },
  );
  return [1, 2].map((k) => b.getTupleElement(loop, k));
}

/** Clears the element that joins each pair, and then changes partners. */
function rotatePairs(m: Matrices, a: Instruction, basis: Instruction): Instruction[] {
  const half = at(a.dims, ROWS) / 2;
  const blockDiagonal = (row: number, column: number): Instruction =>
    diagonalOf(m, m.slice(a, [0, row, column], [at(a.dims, 0), row + half, column + half]), ROWS);
  const joint = blockDiagonal(0, half);
  const gap = m.realPart(m.sub(blockDiagonal(half, half), blockDiagonal(0, 0)));
  const magnitude = m.abs(joint);
  const isClear = m.eq(magnitude, 0);
  const cotangent = m.div(m.mul(gap, 0.5), magnitude);
  const root = m.sqrt(m.add(1, m.mul(cotangent, cotangent)));
  const tangent = m.select(isClear, 0, m.div(1, m.add(cotangent, m.select(m.lt(cotangent, 0), m.neg(root), root))));
  const cosine = m.rsqrt(m.add(1, m.mul(tangent, tangent)));
  const realSine = m.mul(cosine, tangent);
  const phase = m.select(isClear, 0, m.div(joint, m.convert(magnitude, a.type)));
  const sine = m.mul(m.convert(realSine, a.type), phase);
  // 1 - cos. The cosine of a small angle rounds to 1, with which every rotation would stretch the matrix a little.
  const versine = m.convert(m.div(m.mul(realSine, realSine), m.add(1, cosine)), a.type);

  const rotated = (x: Instruction, axis: Axis): Instruction => {
    const ver = axis === COLUMNS ? versine : m.flipped(versine);
    const sin = axis === COLUMNS ? sine : m.adjoint(sine);
    const [p, q] = m.cut(x, axis, half);
    const first = m.sub(p, m.add(m.mul(m.conjugate(sin), q), m.mul(ver, p)));
    const second = m.add(q, m.sub(m.mul(sin, p), m.mul(ver, q)));
    return m.concatenate([first, second], axis);
  };
  const isJoint = m.eq(m.abs(m.sub(m.places(a, ROWS), m.places(a, COLUMNS))), half);
  const cleared = m.select(isJoint, 0, rotated(rotated(a, COLUMNS), ROWS));
  return [
    withNextPartners(m, withNextPartners(m, cleared, ROWS), COLUMNS),
    withNextPartners(m, rotated(basis, COLUMNS), COLUMNS),
  ];
}

/** As in a round-robin tournament: the first stays, and the others move one place round the table. */
function withNextPartners(m: Matrices, x: Instruction, axis: Axis): Instruction {
  const half = at(x.dims, axis) / 2;
  if (half === 1) return x;
  const part = (start: number, limit: number): Instruction => m.sliceInDim(x, start, limit, axis);
  const first = [part(0, 1), part(half, half + 1), part(1, half - 1)];
  return m.concatenate([...first, part(half + 1, 2 * half), part(half - 1, half)], axis);
}
