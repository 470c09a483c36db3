import { describe, expect, test } from "vitest";
import { evaluate, moduleStats, parseModule, readModule, valuesOf, writeModule } from "../../src/index.js";
import { array, callText, expectClose, expectFault, runCall, runPlain } from "../support/library-calls.js";

const dimensions = (lhs, rhs, lhsBatch = [], rhsBatch = []) => ({
  lhs_contracting_dimensions: [String(lhs)],
  rhs_contracting_dimensions: [String(rhs)],
  lhs_batch_dimensions: lhsBatch,
  rhs_batch_dimensions: rhsBatch,
});
const settings = (changes) => ({ alpha_real: 1, dot_dimension_numbers: dimensions(1, 0), ...changes });
const a = array("f32[2,2]", [1, 2, -3, 1]);
const b = array("f32[2,2]", [1, -1, 0, 2]);
const PRODUCT = [1, 3, -3, 5];
const gemm = (changes, rest = {}) => ({
  target: "__cublas$lt$matmul",
  result: "(f32[2,2], s8[3])",
  operands: [a, b],
  config: { operation_queue_id: "1", gemm_backend_config: settings(changes) },
  ...rest,
});

test("scales the product, adds a matrix, and leaves the workspace zero", async () => {
  const call = gemm({ alpha_real: 2, beta: -1 }, { operands: [a, b, array("f32[2,2]", [1, 2, 3, 4])] });
  expect(await runCall(call)).toEqual([
    [1, 4, -9, 6],
    [0, 0, 0],
  ]);
});

test("reads older configs: unwrapped, quoted, in camel case, with numbered enums", async () => {
  const old = { alphaReal: 1, batch_size: "1", epilogue: 2, dot_dimension_numbers: dimensions(1, 0) };
  const config = JSON.stringify(JSON.stringify(old));
  expect(await runCall({ target: "__cublas$gemm", result: "f32[2,2]", operands: [a, b], config })).toEqual([
    [1, 3, 0, 5],
  ]);
});

const gelu = (x) => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)));
const relu = (x) => Math.max(x, 0);
const silu = (x) => x / (1 + Math.exp(-x));

test.each([
  ["BIAS", (x) => x],
  ["RELU", relu],
  ["BIAS_RELU", relu],
  ["GELU", gelu],
  ["GELU_AUX", gelu],
  ["BIAS_GELU", gelu],
  ["BIAS_GELU_AUX", gelu],
  ["SILU", silu],
  ["BIAS_SILU", silu],
])("the epilogue %s", async (epilogue, activation) => {
  const bias = epilogue.startsWith("BIAS") ? [array("f32[2]", [0.5, -4])] : [];
  const hasAuxiliary = epilogue.endsWith("AUX");
  const result = hasAuxiliary ? "(f32[2,2], f32[2,2], s8[1])" : "(f32[2,2], s8[1])";
  const [output, second] = await runCall(gemm({ epilogue }, { result, operands: [a, b, ...bias] }));
  const before = bias.length > 0 ? [1.5, -1, -2.5, 1] : PRODUCT;
  expectClose(output, before.map(activation));
  expect(second).toEqual(hasAuxiliary ? before : [0]);
});

test("the bias lies along the most minor dimension, and may stop short of its padding", async () => {
  const withBias = async (result, bias) =>
    (await runCall(gemm({ epilogue: "BIAS" }, { result, operands: [a, b, bias] })))[0];
  expect(await withBias("f32[2,2]{0,1}", array("f32[2]", [10, 20]))).toEqual([11, 13, 17, 25]);
  expect(await withBias("f32[2,2]{1,0}", array("f32[1]", [10]))).toEqual([11, 3, 7, 5]);
  expect(await withBias("f32[2,2]{1,0}", array("f32[]", [10]))).toEqual([11, 13, 7, 15]);
});

test("StableHLO keeps the layout that places the bias", async () => {
  const call = gemm({ epilogue: "BIAS" }, { result: "f32[2,2]{0,1}", operands: [a, b, array("f32[2]", [10, 20])] });
  const written = await writeModule(parseModule(callText(call)), { format: "stablehlo" });
  const module = await readModule(new TextEncoder().encode(written));
  expect(valuesOf(evaluate(module, call.operands))).toEqual([11, 13, 17, 25]);
});

test("an operand that lists no batch dimensions is shared by the batch", async () => {
  const stack = array("f32[2,2,2]", [1, -1, 0, 2, 1, 0, 0, 1]);
  const run = async (numbers, operands) =>
    (await runCall(gemm({ dot_dimension_numbers: numbers }, { result: "f32[2,2,2]", operands })))[0];
  expect(await run(dimensions(1, 1, [], [0]), [a, stack])).toEqual([...PRODUCT, 1, 2, -3, 1]);
  expect(await run(dimensions(2, 0, [0], []), [stack, a])).toEqual([4, 1, -6, 2, 1, 2, -3, 1]);
});

test("rounds once, after the epilogue", async () => {
  const operands = [array("bf16[1,2]", [256, 1]), array("bf16[2,1]", [1, 1]), array("bf16[1]", [-256])];
  expect(await runCall(gemm({ epilogue: "BIAS" }, { result: "bf16[1,1]", operands }))).toEqual([[1]]);
});

test("multiplies bytes into words, and complex numbers by a complex alpha", async () => {
  const bytes = [array("s8[1,2]", [127, -128]), array("s8[2,1]", [127, -128])];
  expect(await runCall(gemm({}, { result: "s32[1,1]", operands: bytes }))).toEqual([[32513]]);
  const operands = [array("c64[1,1]", [1, 2]), array("c64[1,1]", [3, 0])];
  expect(await runCall(gemm({ alpha_imag: 1 }, { result: "c64[1,1]", operands }))).toEqual([[-3, 9]]);
});

test("counts the FLOPs of the dot, and none for widening its operands", () => {
  const call = gemm({}, { result: "f32[4,6]", operands: [array("bf16[4,5]"), array("bf16[5,6]")] });
  expect(moduleStats(parseModule(callText(call))).flops).toBe(2 * 4 * 5 * 6);
});

describe("in 8-bit floats", () => {
  const factors = [array("f8e4m3fn[2,2]", [1, 2, -3, 1]), array("f8e5m2[2,2]", [1, -1, 0, 2])];
  const scale = (value) => array("f32[]", [value]);
  const bias = array("bf16[2]", [1, -2]);
  const run = (changes, result, rest) =>
    runCall(gemm(changes, { target: "__cublas$lt$matmul$f8", result, operands: [...factors, ...rest] }));

  test("the scales apply to the product, and not to what is added", async () => {
    const matrix = array("f32[2,2]", [1, 1, 1, 1]);
    expect((await run({ beta: 1, scale_mode: 1 }, "(f32[2,2], s8[0])", [matrix, scale(4), scale(0.5)]))[0]).toEqual([
      3, 7, -5, 11,
    ]);
  });

  test.each([
    ["last", [scale(4), scale(0.5), bias, scale(64)]],
    ["before the bias", [scale(4), scale(0.5), scale(1), scale(64), bias]],
  ])("a narrow result saturates, and amax comes before its scale, which is %s", async (_, rest) => {
    expect(await run({ epilogue: "BIAS", damax_output: true }, "(f8e4m3fn[2,2], f32[], s8[0])", rest)).toEqual([
      [192, 256, -320, 448],
      [8],
      [],
    ]);
  });
});

test("a triangular solve takes its options from the config", async () => {
  const operands = [array("f32[2,2]", [2, 9, 1, 4]), array("f32[3,2]")];
  const config = { left_side: false, lower: true, unit_diagonal: false, transpose_a: "TRANSPOSE" };
  const [solution] = await runCall({
    target: "__cublas$triangularSolve",
    result: "(f32[3,2], s8[8])",
    operands,
    config,
  });
  expect(solution).toEqual(
    runPlain("r = f32[3,2] triangular-solve(p0, p1), lower=true, transpose_a=TRANSPOSE", operands),
  );
});

test("a field that we do not know is accepted only at its default", async () => {
  expect((await runCall(gemm({ later: "0", flag: false, mode: "MODE_UNSPECIFIED", more: { list: [] } })))[0]).toEqual(
    PRODUCT,
  );
  expectFault(gemm({ later: "2" }), "unknown-target", 'sets the unknown field "later"');
  expectFault(gemm({ later: [0] }), "unknown-target", 'sets the unknown field "later"');
  expectFault(gemm({ precision_config: { fast: true } }), "unknown-target", '"fast"');
  expectFault(gemm({ epilogue: "DRELU" }), "unknown-target", 'the unknown value "DRELU"');
  expectFault(gemm({ scale_mode: 2 }), "unknown-target", "block by block");
});

test.each([
  [gemm({ beta: 1 }), "it needs 3 operands, not 2"],
  [gemm({ alpha_real: "much" }), '"alpha_real" in its backend config must be a number'],
  [gemm({ dot_dimension_numbers: undefined }), 'lacks "dot_dimension_numbers"'],
  [gemm({ dot_dimension_numbers: dimensions(2, 0) }), "contracting dims"],
  [gemm({}, { config: '"opaque"' }), "not a JSON object"],
  [gemm({}, { result: "f32[2,3]" }), "must be f32[2,2]"],
  [gemm({}, { result: "(f32[2,2], f32[2,2])" }), "its target gives"],
  [gemm({ epilogue: "BIAS" }, { operands: [a, b, array("f32[3]")] }), "the bias f32[3] does not fit"],
  [gemm({}, { target: "__cublas$lt$matmul$f8" }), "2 to 4 scalar scales"],
])("a call that does not fit is a located error: %#", (call, message) => expectFault(call, "invalid", message));
