import { describe, expect, test } from "vitest";
import { evaluate, literalOf, parseModule, printModule, valuesOf } from "../../../src/index.js";
import { randomArguments } from "../../../src/interp/index.js";
import { Matrices } from "../../../src/passes/expand/linalg/matrices.js";
import { expectExpanded, transformed } from "./harness.js";

const BOOLEANS = [true, false];
const TYPES = ["f64", "c128"];
const tolerance = { atol: 1e-11, rtol: 1e-11 };

function expectSame(text, passes, opcode, args = randomArguments(parseModule(text), 1)) {
  expectExpanded(text, passes, opcode, { args, tolerance });
}

/** `a`, whose diagonal dominates, and whose triangles differ. */
const dominant = (type, size) => {
  const dims = `[2,${size},${size}]`;
  return `x = ${type}${dims} parameter(0)
    i = s32${dims} iota(), iota_dimension=1  j = s32${dims} iota(), iota_dimension=2
    on = compare(i, j), direction=EQ  large = ${type}${dims} convert(s32${dims} broadcast(s32[] constant(40)))
    a = select(on, add(large, x), x)`;
};

describe.each(TYPES)("in %s", (type) => {
  test.each(BOOLEANS)("cholesky with lower=%s, in uneven blocks", (lower) => {
    expectSame(
      `${dominant(type, 7)} ROOT l = cholesky(a), lower=${lower}`,
      "cholesky_expander{block_size=2}",
      "cholesky",
    );
  });

  test.each(["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"])("triangular-solve with %s, on each side", (transpose) => {
    for (const left of BOOLEANS) {
      for (const lower of BOOLEANS) {
        const text = `${dominant(type, 5)} b = ${type}[2,${left ? "5,3" : "3,5"}] parameter(1)
          ROOT s = triangular-solve(a, b), left_side=${left}, lower=${lower}, transpose_a=${transpose}, unit_diagonal=${left === lower}`;
        expectSame(text, "triangular_solve_expander{block_size=2}", "triangular-solve");
      }
    }
  });

  test.each([
    [5, 3],
    [3, 5],
    [1, 1],
  ])("Qr of %i by %i has LAPACK's factors", (rows, columns) => {
    const a = `${type}[2,${rows},${columns}]`;
    const text = `a = ${a} parameter(0)
      ROOT qr = (${a}, ${type}[2,${Math.min(rows, columns)}]) custom-call(a), custom_call_target="Qr"`;
    expectSame(text, "qr_expander", "custom-call");
  });

  test.each([3, 2, 0])("the product of %i reflectors", (count) => {
    const text = `a = ${type}[2,5,3] parameter(0)  taus = ${type}[2,${count}] parameter(1)
      ROOT q = ${type}[2,5,3] custom-call(a, taus), custom_call_target="ProductOfElementaryHouseholderReflectors"`;
    expectSame(text, "qr_expander", "custom-call");
  });

  test.each([
    [1, 1],
    [2, 0],
    [7, 1],
    [8, 0],
  ])("Eigh of size %i with lower=%i has LAPACK's values and V W Vᴴ", (size, lower) => {
    const m = new Matrices();
    const a = m.parameter(type, [2, size, size]);
    const values = { type: "f64", dims: [2, size] };
    const call = m.emit(
      "custom-call",
      [a],
      { custom_call_target: "Eigh" },
      { type: "tuple", dims: [], elements: [a.shape, values] },
    );
    m.graph.annotate(call, { backend_config: `"${lower},1,100,1e-6"` });
    const [v, w] = [0, 1].map((i) => m.getTupleElement(call, i));
    const rebuilt = m.times(m.mul(v, m.convert(w, type), [0, 2]), m.adjoint(v));
    expectSame(printModule(m.build(m.tuple([w, rebuilt, m.times(v, m.adjoint(v))]))), "eigh_expander", "custom-call");
  });
});

test("only the matrix that is not positive definite is all NaN", () => {
  const args = [literalOf("f32", [3, 2, 2], [4, 0, 2, 10, 1, 0, 1, 1, -1, 0, 0, 1])];
  const module = transformed(
    "a = f32[3,2,2] parameter(0) ROOT l = cholesky(a), lower=true",
    "cholesky_expander{block_size=1}",
  );
  expect(valuesOf(evaluate(module, args))).toEqual([2, 0, 1, 3, ...Array(8).fill(NaN)]);
});

test.each([
  ["huge", [3e200, 1, 4e200, 2]],
  ["tiny", [3e-200, 1, 4e-200, 2]],
  ["already triangular", [-2, 1, 0, 3]],
  ["zero", [0, 0, 0, 0]],
  ["with -0 on the diagonal", [-0, 1, 2, 3]],
])("Qr of a matrix that is %s", (_, values) => {
  const text = 'a = f64[2,2] parameter(0) ROOT qr = (f64[2,2], f64[2]) custom-call(a), custom_call_target="Qr"';
  expectSame(text, "qr_expander", "custom-call", [literalOf("f64", [2, 2], values)]);
});

test.each([NaN, Infinity])("the eigenvalues of a matrix with %s are NaN", (value) => {
  const text = `a = f32[2,2] parameter(0)
    e = (f32[2,2], f32[2]) custom-call(a), custom_call_target="Eigh", backend_config="1,1,100,1e-6"
    ROOT w = get-tuple-element(e), index=1`;
  const args = [literalOf("f32", [2, 2], [1, 0, value, 2])];
  expect(valuesOf(evaluate(transformed(text, "eigh_expander"), args))).toEqual([NaN, NaN]);
});
