import { describe, expect, test } from "vitest";
import { literalOf } from "../../src/index.js";
import { randomLiteral } from "../../src/interp/random-literal.js";
import { range, sum } from "../../src/ir/lists.js";
import { arrayShape } from "../../src/ir/shape.js";
import { apply, compute, distance, elements } from "./harness.js";

const random = (type, dims, seed = 0) => randomLiteral(arrayShape(type, dims), seed, 0);
const MATMUL = "lhs_contracting_dims={1}, rhs_contracting_dims={0}";

describe("dot", () => {
  test.each([
    [1, 1, 1],
    [3, 5, 7],
    [37, 2, 9],
    [2, 0, 2],
  ])("f64[%i,%i] by %i columns is the textbook sum", (m, k, n) => {
    const [lhs, rhs] = [random("f64", [m, k]), random("f64", [k, n], 1)];
    const want = range(m * n).map((e) =>
      sum(range(k).map((j) => lhs.data[Math.floor(e / n) * k + j] * rhs.data[j * n + (e % n)])),
    );
    expect(compute(`f64[${m},${n}] dot($), ${MATMUL}`, [lhs, rhs])).toEqual(want);
  });

  test("batch dimensions may stand anywhere", () => {
    const dims = "lhs_batch_dims={1}, lhs_contracting_dims={0}, rhs_batch_dims={0}, rhs_contracting_dims={1}";
    expect(compute(`s32[2] dot($), ${dims}`, ["s32[2,2] {{1, 2}, {3, 4}}", "s32[2,2] {{1, 10}, {100, 1000}}"])).toEqual(
      [31, 4200],
    );
  });

  test.each([
    ["bf16", "bf16[3] {256, 1, 1}", "bf16[3] {1, 1, 1}", [258]],
    ["s32", "s8[2] {-128, -128}", "s8[2] {-128, 127}", [128]],
    ["s8", "s8[2] {100, 100}", "s8[2] {1, 1}", [-56]],
    ["u64", "u64[2] {4294967297, 1}", "u64[2] {4294967297, 1}", [2n ** 33n + 2n]],
    ["c64", "c64[1] {(1, 2)}", "c64[1] {(3, 4)}", [-5, 10]],
    ["pred", "pred[2] {true, true}", "pred[2] {true, true}", [1]],
  ])("to %s from %s", (type, lhs, rhs, want) => {
    expect(compute(`${type}[] dot($), lhs_contracting_dims={0}, rhs_contracting_dims={0}`, [lhs, rhs])).toEqual(want);
  });

  test("scaled-dot scales each block", () => {
    const operands = [
      "bf16[1,4] {{1, 1, 1, 1}}",
      "bf16[4,1] {{1}, {2}, {3}, {4}}",
      "bf16[1,2] {{1, 8}}",
      "bf16[1,1] {{2}}",
    ];
    expect(compute(`f32[1,1] scaled-dot($), ${MATMUL}`, operands)).toEqual([118]);
  });

  test("ragged-dot along a free dimension gives zeros past the last group", () => {
    const op =
      "f32[4,1] ragged-dot($), lhs_contracting_dims={1}, rhs_contracting_dims={1}, lhs_ragged_dims={0}, rhs_group_dims={0}";
    expect(
      compute(op, ["f32[4,1] {{1}, {2}, {3}, {4}}", "f32[3,1,1] {{{10}}, {{nan}}, {{100}}}", "s32[3] {1, 0, 2}"]),
    ).toEqual([10, 200, 300, 0]);
  });

  test("ragged-dot along a contracting dimension gives a product for each group", () => {
    const operands = ["f32[2,3] {{1, 2, 3}, {4, 5, 6}}", "f32[3,1] {{1}, {10}, {100}}", "s32[2] {2, 1}"];
    expect(compute(`f32[2,2,1] ragged-dot($), ${MATMUL}, lhs_ragged_dims={1}`, operands)).toEqual([21, 54, 300, 600]);
  });

  test("ragged-dot with group sizes for each batch", () => {
    const dims = "lhs_batch_dims={0}, lhs_contracting_dims={2}, rhs_batch_dims={1}, rhs_contracting_dims={2}";
    const operands = [
      "f32[2,2,1] {{{1}, {2}}, {{3}, {4}}}",
      "f32[2,2,1,1] {{{{1}}, {{10}}}, {{{100}}, {{1000}}}}",
      "s32[2,2] {{1, 1}, {0, 2}}",
    ];
    expect(compute(`f32[2,2,1] ragged-dot($), ${dims}, lhs_ragged_dims={1}, rhs_group_dims={0}`, operands)).toEqual([
      1, 200, 3000, 4000,
    ]);
  });
});

describe("convolution", () => {
  test.each([
    ["size=2", [21, 32, 43]],
    ["size=2 stride=2 pad=1_1", [10, 32, 4]],
    ["size=2 rhs_reversal=1", [12, 23, 34]],
    ["size=2 rhs_dilate=3", [41]],
    ["size=2 lhs_dilate=2 pad=-2_-1", [2, 30, 3]],
  ])("%s", (window, want) => {
    const op = `s32[1,1,${want.length}] convolution($), window={${window}}, dim_labels=bf0_oi0->bf0`;
    expect(compute(op, ["s32[1,1,4] {{{1, 2, 3, 4}}}", "s32[1,1,2] {{{1, 10}}}"])).toEqual(want);
  });

  test("feature groups and batch groups", () => {
    const kernel = "f32[1,4] {{1, 10, 100, 1000}}";
    const want = [2, 20, 300, 3000];
    expect(
      compute("f32[1,4] convolution($), dim_labels=bf_io->bf, feature_group_count=2", ["f32[1,2] {{2, 3}}", kernel]),
    ).toEqual(want);
    expect(
      compute("f32[4,1] convolution($), dim_labels=bf_io->fb, batch_group_count=2", ["f32[2,1] {{2}, {3}}", kernel]),
    ).toEqual(want);
  });
});

describe("fft", () => {
  test.each([1, 2, 3, 7, 12, 64, 101])("of length %i is the discrete Fourier transform", (n) => {
    const input = random("c128", [n]);
    const want = range(2 * n).map((entry) =>
      sum(
        range(n).map((j) => {
          const angle = (-2 * Math.PI * ((j * (entry >> 1)) % n)) / n;
          const [re, im] = input.data.subarray(2 * j);
          return entry % 2 ? re * Math.sin(angle) + im * Math.cos(angle) : re * Math.cos(angle) - im * Math.sin(angle);
        }),
      ),
    );
    const spectrum = apply(`c128[${n}] fft($), fft_type=FFT, fft_length={${n}}`, [input]);
    expect(distance(elements(spectrum), want)).toBeLessThan(1e-12);
    expect(
      distance(compute(`c128[${n}] fft($), fft_type=IFFT, fft_length={${n}}`, [spectrum]), elements(input)),
    ).toBeLessThan(1e-13);
  });

  test.each([5, 6])("IRFFT undoes RFFT in two dimensions, the last of length %i", (n) => {
    const input = random("f64", [2, 3, n]);
    const spectrum = apply(`c128[2,3,${(n >> 1) + 1}] fft($), fft_type=RFFT, fft_length={3,${n}}`, [input]);
    expect(spectrum.data[0]).toBeCloseTo(sum(elements(input).slice(0, 3 * n)), 12);
    expect(
      distance(compute(`f64[2,3,${n}] fft($), fft_type=IRFFT, fft_length={3,${n}}`, [spectrum]), elements(input)),
    ).toBeLessThan(1e-13);
  });
});

describe("linear algebra", () => {
  test("cholesky reads and writes one triangle", () => {
    expect(compute("f32[2,2] cholesky($), lower=true", ["f32[2,2] {{4, nan}, {2, 10}}"])).toEqual([2, 0, 1, 3]);
    expect(compute("c64[2,2] cholesky($)", ["c64[2,2] {{(4, 0), (2, 2)}, {(nan, 0), (11, 0)}}"])).toEqual([
      2, 0, 1, 1, 0, 0, 3, 0,
    ]);
  });

  test("cholesky gives NaN for just the matrices that are not positive definite", () => {
    const input = "f32[2,2,2] {{{1, 2}, {2, 1}}, {{1, 0}, {0, 4}}}";
    expect(compute("f32[2,2,2] cholesky($), lower=true", [input])).toEqual([NaN, NaN, NaN, NaN, 1, 0, 0, 2]);
  });

  const flags = [true, false];
  const cases = flags.flatMap((left) =>
    flags.flatMap((lower) =>
      flags.flatMap((unit) => ["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"].map((how) => [left, lower, unit, how])),
    ),
  );
  test.each(cases)("triangular-solve left_side=%s lower=%s unit_diagonal=%s %s", (left, lower, unit, how) => {
    const [a, b] = [random("c128", [3, 3]), random("c128", left ? [3, 2] : [2, 3], 1)];
    const shape = `c128[${b.shape.dims.join()}]`;
    const x = apply(
      `${shape} triangular-solve($), left_side=${left}, lower=${lower}, unit_diagonal=${unit}, transpose_a=${how}`,
      [a, b],
    );
    const entry = (i, j) =>
      i === j && unit
        ? [1, 0]
        : (lower ? i >= j : i <= j)
          ? [a.data[6 * i + 2 * j], a.data[6 * i + 2 * j + 1] * (how === "ADJOINT" ? -1 : 1)]
          : [0, 0];
    const matrix = literalOf(
      "c128",
      [3, 3],
      range(3).flatMap((i) => range(3).flatMap((j) => (how === "NO_TRANSPOSE" ? entry(i, j) : entry(j, i)))),
    );
    expect(distance(compute(`${shape} dot($), ${MATMUL}`, left ? [matrix, x] : [x, matrix]), elements(b))).toBeLessThan(
      1e-12,
    );
  });
});

describe("batch norm", () => {
  const ATTRS = "epsilon=0, feature_index=1";
  const [scale, offset] = ["f64[2] {2, 3}", "f64[2] {10, 20}"];
  const train = (input) =>
    apply(`(f64[${input.shape.dims.join()}], f64[2], f64[2]) batch-norm-training($), ${ATTRS}`, [input, scale, offset]);

  test("training finds the statistics that inference takes", () => {
    const input = literalOf("f64", [2, 2], [1, 0, 3, 8]);
    expect(elements(train(input))).toEqual([
      [8, 17, 12, 23],
      [2, 4],
      [1, 16],
    ]);
    expect(
      compute(`f64[2,2] batch-norm-inference($), ${ATTRS}`, [input, scale, offset, "f64[2] {2, 4}", "f64[2] {1, 16}"]),
    ).toEqual([8, 17, 12, 23]);
  });

  test("the gradient agrees with finite differences", () => {
    const [input, weights] = [random("f64", [3, 2, 2]), random("f64", [3, 2, 2], 1)];
    const loss = (entry, step) => {
      const moved = literalOf("f64", [3, 2, 2], input.data.with(entry, input.data[entry] + step));
      return sum(elements(train(moved))[0].map((y, i) => y * weights.data[i]));
    };
    const [, mean, variance] = train(input).elements;
    const [got] = compute(`(f64[3,2,2], f64[2], f64[2]) batch-norm-grad($), ${ATTRS}`, [
      input,
      scale,
      mean,
      variance,
      weights,
    ]);
    expect(
      distance(
        got,
        range(12).map((i) => (loss(i, 1e-5) - loss(i, -1e-5)) / 2e-5),
      ),
    ).toBeLessThan(1e-6);
  });
});
