import { describe, expect, test } from "vitest";
import { compile, evaluate, moduleStats, parseModule, printModule, runPasses, verifyModule } from "../../src/index.js";
import { arraysOf, literalOf, valuesOf } from "../../src/ir/literal.js";

/** Each operand is a shape, with the layout that the call asks for, and a constant. */
function callOf(target, result, operands, config = "{}") {
  const constants = operands.map(([shape, value], i) => `x${i} = ${shape.replace(/\{.*/, "")} constant(${value})`);
  return `${constants.join("\n")}
ROOT r = ${result} custom-call(${operands.map((_, i) => `x${i}`).join(", ")}), custom_call_target="${target}",
  operand_layout_constraints={${operands.map(([shape]) => shape).join(", ")}}, backend_config=${config}`;
}

const letters = (settings) =>
  `{${Object.entries(settings)
    .map(([key, letter]) => `${key} = ${letter.charCodeAt(0)} : ui8`)
    .join(", ")}}`;

/** On both engines, and despecialized. A result that is scratch is wanted as `null`. */
async function expectResults(text, wanted) {
  const module = parseModule(text);
  const executable = await compile(module);
  const results = [evaluate(module, []), executable.run([])];
  runPasses(module, "despecializer");
  const portable = printModule(module);
  expect(portable).not.toMatch(/custom_call_target="(?!lapack_)/);
  verifyModule(parseModule(portable));
  results.push(evaluate(parseModule(portable), []));
  const near = (x) => (Number.isNaN(x) ? NaN : expect.closeTo(x, 5));
  for (const result of results) {
    const got = arraysOf(result).map((array, i) => wanted[i] && valuesOf(array));
    expect(got).toEqual(wanted.map((values) => values && values.map(near)));
  }
  executable.dispose();
}

const M = "f32[2,2]{0,1}";
const C = "c64[2,2]{0,1}";
const V = "f32[2]{0}";
const H = Math.SQRT1_2;
const LU = `(${M}, s32[2], s32[])`;
const A = [M, "{{1, 2}, {4, 4}}"];
const TALL = ["f32[2,1]{0,1}", "{{3}, {4}}"];
const SYSTEM = [
  [V, "{9, 4}"],
  [V, "{1, 4}"],
  [V, "{2, 9}"],
  ["f32[2,1]{0,1}", "{{5}, {12}}"],
];

describe("LU", () => {
  test.each(["lapack_sgetrf_ffi", "cusolver_getrf_ffi", "hipsolver_getrf_ffi"])("%s takes a batch", (target) => {
    const batch = ["f32[2,2,2]{1,2,0}", "{{{1, 2}, {4, 4}}, {{2, 2}, {1, 1}}}"];
    const text = callOf(target, `(${batch[0]}, s32[2,2], s32[2])`, [batch]);
    return expectResults(text, [
      [4, 4, 0.25, 1, 2, 2, 0.5, 0],
      [2, 2, 1, 2],
      [0, 2],
    ]);
  });

  test.each(["lapack_sgetrf_ffi", "cusolver_getrf_ffi"])("%s sees row-major memory as the transpose", (target) => {
    const text = callOf(target, "(f32[2,2]{1,0}, s32[2], s32[])", [["f32[2,2]{1,0}", A[1]]]);
    return expectResults(text, [[2, 0.5, 4, 2], [2, 2], [0]]);
  });

  test("the TPU's counts from 0 and gives the permutation", () => {
    const text = callOf("LuDecomposition", "(bf16[3,2], s32[2], s32[3])", [
      ["bf16[3,2]{1,0}", "{{1, 3}, {2, 2}, {4, 4}}"],
    ]);
    return expectResults(text, [
      [4, 4, 0.25, 2, 0.5, 0],
      [2, 2],
      [2, 0, 1],
    ]);
  });

  test("an empty matrix has no pivots", () => {
    const text = callOf("lapack_dgetrf_ffi", "(f64[0,3]{0,1}, s32[0], s32[])", [["f64[0,3]{0,1}", "{}"]]);
    return expectResults(text, [[], [], [0]]);
  });
});

describe("Cholesky", () => {
  const operands = [[M, "{{4, 6}, {2, 10}}"]];
  const lower = [2, 6, 1, 3];
  const upper = [2, 3, 2, 1];
  test.each([
    ["lapack_spotrf_ffi", letters({ uplo: "L" }), lower],
    ["lapack_spotrf_ffi", letters({ uplo: "U" }), upper],
    ["cusolver_potrf_ffi", "{lower = true}", lower],
    ["cusolver_potrf_ffi", "{lower = false}", upper],
  ])("%s %s keeps the other triangle", (target, config, factor) =>
    expectResults(callOf(target, `(${M}, s32[])`, operands, config), [factor, [0]]),
  );

  test("XLA's own call has workspace, and says which minor is not positive", async () => {
    const call = (matrix) => callOf("__cusolver$cholesky", `(${M}, f32[8], s32[])`, matrix, '{"lower":true}');
    await expectResults(call(operands), [lower, null, [0]]);
    await expectResults(call([A]), [null, null, [2]]);
  });
});

test.each([
  [{ side: "L", uplo: "L", trans_x: "N", diag: "N" }, [], [1, 0, -1, 0.25]],
  [{ side: "R", uplo: "U", trans_x: "T", diag: "U" }, [], [1, 0, -2, 1]],
  [{ side: "L", uplo: "L", trans_x: "N", diag: "N" }, [["f32[]", "2"]], [2, 0, -2, 0.5]],
])("trsm %o", (settings, alpha, solution) =>
  expectResults(callOf("lapack_strsm_ffi", M, [A, [M, "{{1, 0}, {0, 1}}"], ...alpha], letters(settings)), [solution]),
);

test.each([
  ["lapack_sgeqrf_ffi", "lapack_sorgqr_ffi"],
  ["cusolver_geqrf_ffi", "cusolver_orgqr_ffi"],
  ["Qr", "ProductOfElementaryHouseholderReflectors"],
])("QR by %s and %s", async (factor, unpack) => {
  await expectResults(callOf(factor, `(${TALL[0]}, f32[1])`, [TALL]), [[-5, 0.5], [1.6]]);
  const packed = [
    [M, "{{-5, 7}, {0.5, 7}}"],
    ["f32[1]{0}", "{1.6}"],
  ];
  await expectResults(callOf(unpack, M, packed), [[-0.6, -0.8, -0.8, 0.6]]);
});

test.each([
  ["lapack_ssyevd_ffi", letters({ mode: "V", uplo: "U" }), [[0]]],
  ["cusolver_syevd_ffi", "{algorithm = 0 : ui8, lower = false}", [[0]]],
  ["Eigh", '"0,1,100,1e-6"', []],
])("%s reads one triangle", (target, config, info) => {
  const result = `(${M}, f32[2]${", s32[]".repeat(info.length)})`;
  return expectResults(callOf(target, result, [[M, "{{2, 1}, {nan, 2}}"]], config), [[-H, H, H, H], [1, 3], ...info]);
});

describe("SVD", () => {
  const wide = ["c64[1,2]{0,1}", "{{(3, 0), (0, 4)}}"];
  const u = [-1, 0];
  const vh = [-0.6, 0, 0, -0.8];

  test.each([
    ["lapack_cgesdd_ffi", letters({ mode: "S" })],
    ["lapack_cgesvd_ffi", letters({ mode: "S" })],
    ["hipsolver_gesdd_ffi", "{compute_uv = true, full_matrices = false, transposed = false}"],
  ])("%s gives the adjoint of V", (target, config) => {
    const result = `(${wide[0]}, f32[1], c64[1,1]{0,1}, ${wide[0]}, s32[])`;
    return expectResults(callOf(target, result, [wide], config), [null, [5], u, vh, [0]]);
  });

  test("Jacobi's gives V itself", () => {
    const result = `(${wide[0]}, f32[1], c64[1,1]{0,1}, c64[2,1]{0,1}, s32[])`;
    const text = callOf("cusolver_gesvdj_ffi", result, [wide], "{compute_uv = true, full_matrices = false}");
    return expectResults(text, [null, [5], u, [-0.6, 0, 0, 0.8], [0]]);
  });

  test("a transposed call is row-major, and gives U last", () => {
    const config = "{compute_uv = true, full_matrices = false, transposed = true}";
    const result = "(c64[1,2], f32[1], c64[1,2], c64[1,1], s32[])";
    const text = callOf("cusolver_gesvd_ffi", result, [["c64[1,2]{1,0}", wide[1]]], config);
    return expectResults(text, [null, [5], vh, u, [0]]);
  });

  test.each([
    ["lapack_sgesdd_ffi", `${M}, f32[1,1]{0,1}`, letters({ mode: "N" })],
    ["cusolver_gesvd_ffi", "f32[], f32[]", "{compute_uv = false, full_matrices = true, transposed = false}"],
  ])("%s gives the values alone", (target, unused, config) =>
    expectResults(callOf(target, `(${TALL[0]}, f32[1], ${unused}, s32[])`, [TALL], config), [
      null,
      [5],
      null,
      null,
      [0],
    ]),
  );
});

describe("eigenvalues of a quarter turn", () => {
  const turn = [[M, "{{0, -4}, {1, 0}}"]];
  const c = 2 / Math.sqrt(5);
  const s = 1 / Math.sqrt(5);

  test.each([
    ["lapack_sgeev_ffi", letters({ compute_left: "N", compute_right: "V" })],
    ["cuhybrid_eig_real", '{left = false, magma = "off", right = true}'],
  ])("%s gives complex vectors", (target, config) => {
    const text = callOf(target, `(f32[2], f32[2], ${C}, ${C}, s32[])`, turn, config);
    return expectResults(text, [[0, 0], [2, -2], null, [c, 0, c, 0, 0, -s, 0, s], [0]]);
  });

  test("cuSOLVER packs them into real columns", () => {
    const text = callOf("cusolver_geev_ffi", `(${M}, c64[2], ${M}, ${M}, s32[])`, turn, "{left = false, right = true}");
    return expectResults(text, [null, [0, 2, 0, -2], null, [c, 0, 0, -s], [0]]);
  });
});

test("a tridiagonal system, which without `info` gives NaN if it is singular", async () => {
  const result = `(${V}, ${V}, ${V}, f32[2,1]{0,1}, s32[])`;
  await expectResults(callOf("lapack_sgtsv_ffi", result, SYSTEM), [null, null, null, [1, 2], [0]]);
  await expectResults(callOf("cusparse_gtsv2_ffi", "f32[2,1]{0,1}", SYSTEM), [[1, 2]]);
  await expectResults(callOf("cusparse_gtsv2_ffi", "f32[2,1]{0,1}", SYSTEM.with(1, [V, "{2, 4}"])), [[NaN, NaN]]);
});

test("a call costs the same under each library's name, and counts towards the limit on steps", () => {
  const big = (target) =>
    parseModule(`x = f32[2,30,30] iota(), iota_dimension=1
      ROOT r = (f32[2,30,30]{1,2,0}, f32[2,30]) custom-call(x), custom_call_target="${target}",
        operand_layout_constraints={f32[2,30,30]{1,2,0}}`);
  for (const target of ["lapack_sgeqrf_ffi", "cusolver_geqrf_ffi", "Qr"]) {
    expect(moduleStats(big(target)).flops).toBe((2 * 4 * 30 ** 3) / 3);
    expect(() => evaluate(big(target), [], { maxSteps: 50 })).toThrow("more than 50 steps");
  }
});

test.each([
  [callOf("lapack_dgetrf_ffi", LU, [A]), 'matrices of f32 go to "lapack_sgetrf_ffi"'],
  [callOf("lapack_sgetrf_ffi", `(${M}, s32[3], s32[])`, [A]), "its results must be (f32[2,2], s32[2], s32[])"],
  [callOf("cusolver_getrf_ffi", `(${M}, s32[2], f32[])`, [A]), "its results must be (f32[2,2], s32[2], s32[])"],
  [callOf("cusolver_getrf_ffi", M, [A]), "3 results, not 1"],
  [callOf("cusolver_getrf_ffi", LU, [[V, "{1, 2}"]]), "it takes matrices of f32, f64, c64 or c128, not f32[2]"],
  [callOf("lapack_sgetrf_ffi", LU, [A, A]), "its operands must be (f32[2,2])"],
  [callOf("cusparse_gtsv2_ffi", M, [A]), "it takes more than 1 operand"],
  [callOf("lapack_spotrf_ffi", `(${M}, s32[])`, [A]), 'lacks "uplo"'],
  [callOf("cusolver_potrf_ffi", `(${TALL[0]}, s32[])`, [TALL], "{lower = true}"), "square matrices, not f32[2,1]"],
  [callOf("Eigh", `(${M}, f32[2])`, [A], '"1,x"'), "lower,sort,iterations,tolerance"],
  [callOf("Qr", `(${M}, f32[3])`, [A]), "its target gives (f32[2,2], f32[2])"],
])("a call that does not fit is refused before anything runs (%#)", async (text, message) => {
  const module = parseModule(text);
  const fault = expect.objectContaining({
    message: expect.stringContaining(message),
    line: text.split("\n").length - 1,
  });
  expect(() => evaluate(module, [], { maxSteps: 0 })).toThrow(fault);
  await expect(async () => compile(module)).rejects.toThrow(fault);
});

test.each([
  ["f32[2,2]", "lapack_sgetrf_ffi", "operand_layout_constraints"],
  ["f32[2,2]", "cusolver_getrf_ffi", "operand_layout_constraints"],
  ["f32[<=2,2]", "Qr", "dynamic dimensions"],
])("%s for %s cannot be computed", (shape, target, reason) => {
  const module = parseModule(
    `x = ${shape} parameter(0)\nROOT r = ${LU} custom-call(x), custom_call_target="${target}"`,
  );
  const fault = expect.objectContaining({ kind: "unknown-target", message: expect.stringContaining(reason) });
  expect(() => evaluate(module, [literalOf("f32", [2, 2], [1, 2, 3, 4])])).toThrow(fault);
});
