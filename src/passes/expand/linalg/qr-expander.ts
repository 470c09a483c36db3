// Householder's method, with LAPACK's conventions: Q = H₀ H₁ …, where H = I - τ v vᴴ and v starts with 1.
import {
  arrayShape,
  at,
  defineExpander,
  elementCount,
  sameShape,
  tupleShape,
  type ArrayShape,
  type Instruction,
} from "../../../toolkit/index.js";
import { countedLoop } from "../loop.js";
import { matrixCall, type Call } from "./calls.js";
import { COLUMNS, Matrices, MATRIX_OPS, ROWS } from "./matrices.js";

export const qrExpander = defineExpander({
  name: "qr_expander",
  summary: "Turn the custom calls Qr and ProductOfElementaryHouseholderReflectors into loops of reflections.",
  exact: false,
  pattern: matrixCall((call, a) => isQr(call, a) || isProduct(call, a)),
  emits: [...MATRIX_OPS, "reduce", "abs", "maximum", "sqrt", "and"],
  dissolvesFusions: true,
  expand(
    {
      root: {
        operands: [a, taus],
        shape,
      },
    },
    b,
  ) {
    if (!a || elementCount(a.shape) === 0) return b.zeros(shape);
    return taus ? multiplyOut(Matrices.in(b), a, taus) : factor(Matrices.in(b), a);
  },
});

const shorterSide = (dims: readonly number[]): number => Math.min(...dims.slice(-2));
const tausShape = ({ type, dims }: ArrayShape, count: number): ArrayShape =>
  arrayShape(type, [...dims.slice(0, -2), count]);

const isQr = ({ attrs, operands, shape }: Call, a: ArrayShape): boolean =>
  attrs.custom_call_target === "Qr" &&
  operands.length === 1 &&
  sameShape(shape, tupleShape([a, tausShape(a, shorterSide(a.dims))]));

function isProduct({ attrs, operands: [, taus, ...rest], shape }: Call, a: ArrayShape): boolean {
  if (attrs.custom_call_target !== "ProductOfElementaryHouseholderReflectors" || !taus || rest.length > 0) return false;
  const count = taus.dims.at(-1) ?? 0;
  return count <= shorterSide(a.dims) && sameShape(taus.shape, tausShape(a, count)) && sameShape(shape, a);
}

/** The vector of reflector `j`, whose entries after the 1 are those of `column`. */
function vectorIn(m: Matrices, column: Instruction, j: Instruction): Instruction {
  const rows = m.places(column, ROWS);
  return m.select(m.gt(rows, j), column, m.convert(m.eq(rows, j), column.type));
}

/** (I - τ v vᴴ) x */
const reflected = (m: Matrices, x: Instruction, v: Instruction, tau: Instruction): Instruction =>
  m.sub(x, m.mul(m.mul(tau, v), m.total(m.mul(m.conjugate(v), x), ROWS)));

/** R, with the reflectors' vectors below its diagonal, and each one's τ. */
function factor(b: Matrices, given: Instruction): Instruction[] {
  const stack = b.stack(given);
  const count = shorterSide(given.dims);
  const blank = b.zeros(arrayShape(stack.type, [at(stack.dims, 0), 1, count]));
  const results = countedLoop(b, { count }, [stack, blank], [], (c, j, state) => {
    const m = Matrices.in(c);
    const a = at(state, 0);
    const { column, tau } = annihilate(m, m.line(a, COLUMNS, j), j);
    const isOpen = m.and(m.ge(m.places(a, ROWS), j), m.gt(m.places(a, COLUMNS), j));
    const rest = m.select(isOpen, reflected(m, a, vectorIn(m, column, j), m.conjugate(tau)), a);
    return [m.withLine(rest, COLUMNS, j, column), m.withLine(at(state, 1), COLUMNS, j, tau)];
  });
  return [b.reshape(at(results, 0), given.dims), b.reshape(at(results, 1), [...given.dims.slice(0, -2), count])];
}

/** The reflector that clears `x` below row `j` and leaves a real β there, and `x` with β and the vector in it. */
function annihilate(m: Matrices, x: Instruction, j: Instruction): Record<"column" | "tau", Instruction> {
  const rows = m.places(x, ROWS);
  const isBelow = m.gt(rows, j);
  const alpha = m.line(x, ROWS, j);
  const open = m.select(m.ge(rows, j), x, 0);
  // Scaled, so that the squares neither overflow nor vanish.
  const scale = m.largest(open);
  const scaled = m.div(m.abs(open), scale);
  const length = m.mul(scale, m.sqrt(m.total(m.mul(scaled, scaled), ROWS)));
  const real = m.realPart(alpha);
  // The reciprocal has the sign of a zero too.
  const beta = m.convert(m.select(m.lt(m.div(1, real), 0), length, m.neg(length)), x.type);
  const isDone = m.and(m.eq(m.largest(m.select(isBelow, x, 0)), 0), m.eq(alpha, m.convert(real, x.type)));
  const column = m.withLine(m.select(isBelow, m.div(x, m.sub(alpha, beta)), x), ROWS, j, beta);
  return { column: m.where(isDone, x, column), tau: m.select(isDone, 0, m.div(m.sub(beta, alpha), beta)) };
}

/** As many columns of Q as `packed` has. */
function multiplyOut(b: Matrices, packed: Instruction, givenTaus: Instruction): Instruction {
  const vectors = b.stack(packed);
  const count = givenTaus.dims.at(-1) ?? 0;
  const identity = b.identity(vectors.type, vectors.dims);
  if (count === 0) return b.reshape(identity, packed.dims);
  const taus = b.reshape(b.convert(givenTaus, vectors.type), [at(vectors.dims, 0), 1, count]);
  const results = countedLoop(b, { count }, [identity], [vectors, taus], (c, trip, state, outer) => {
    const m = Matrices.in(c);
    const j = m.sub(count - 1, trip);
    const v = vectorIn(m, m.line(outer(vectors), COLUMNS, j), j);
    return [reflected(m, at(state, 0), v, m.line(outer(taus), COLUMNS, j))];
  });
  return b.reshape(at(results, 0), packed.dims);
}
