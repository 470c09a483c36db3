// Each sum is of many copies of one number, whose rounding errors do not cancel: added in turn, it is far off.
import { expect, test } from "vitest";
import { evaluate } from "../../src/interp/index.js";
import { literalOf, valuesOf } from "../../src/index.js";
import { expectAgreement, parsed, reducer, run } from "./harness.js";

const TERM = { f32: Math.fround(0.1), f64: 0.1, bf16: 1, f16: 1 };
const TOLERANCE = { f32: 1e-5, f64: 1e-13, bf16: 2 ** -8, f16: 2 ** -11 };

/** `body` may use the term `c`, `zero`, `one` and the reducer `add`. Its first result should be `count` terms. */
async function expectSum(type, count, body, { alsoInterpreted = false } = {}) {
  const module = parsed(`${reducer("add", "add", type)}
    both {
      a = ${type}[] parameter(0)  b = ${type}[] parameter(1)  x = ${type}[] parameter(2)  y = ${type}[] parameter(3)
      sum = ${type}[] add(a, x)  most = ${type}[] maximum(b, y)
      ROOT r = (${type}[], ${type}[]) tuple(sum, most)
    }
    ge { a = ${type}[] parameter(0)  b = ${type}[] parameter(1)  ROOT r = pred[] compare(a, b), direction=GE }
    ENTRY main {
      c = ${type}[] parameter(0)  zero = ${type}[] constant(0)  one = ${type}[] constant(1)
      ${body.replaceAll("T[", `${type}[`)}
    }`);
  const args = [literalOf(type, [], [TERM[type]])];
  const { result, profile } = await run(module, args);
  expect(profile.filter(({ fellBack }) => fellBack)).toEqual([]);
  for (const literal of alsoInterpreted ? [result, evaluate(module, args)] : [result]) {
    expect(Math.abs(valuesOf(literal)[0] / (count * TERM[type]) - 1)).toBeLessThanOrEqual(TOLERANCE[type]);
  }
}

const cumulativeSum = (n) => `
  x = T[${n}] broadcast(c), dimensions={}
  sums = T[${n}] reduce-window(x, zero), window={size=${n} pad=${n - 1}_0}, to_apply=add
  ROOT last = T[1] slice(sums), slice={[${n - 1}:${n}]}`;

const scatter = (n) => `
  x = T[${n}] broadcast(c), dimensions={}
  target = T[2] broadcast(zero), dimensions={}
  first = s32[] constant(0)
  indices = s32[${n},1] broadcast(first), dimensions={}
  ROOT r = T[2] scatter(target, indices, x), update_window_dims={}, inserted_window_dims={0},
    scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add`;

const selectAndScatter = (n) => `
  x = T[1] broadcast(c), dimensions={}
  source = T[${n}] broadcast(c), dimensions={}
  ROOT r = T[1] select-and-scatter(x, source, zero), window={size=${n} pad=${n - 1}_${n - 1}}, select=ge, scatter=add`;

const dot = (rows, n) => `
  x = T[${rows},${n}] broadcast(c), dimensions={}
  y = T[${n},8] broadcast(one), dimensions={}
  ROOT r = T[${rows},8] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}`;

test("a cumulative sum goes past 2²⁴", () => expectSum("f32", 2e7, cumulativeSum(2e7)));

test.each(["f32", "f64"])("long sums of %s", async (type) => {
  await expectSum(type, 1_000_003, cumulativeSum(1_000_003));
  await expectSum(type, 100_000, scatter(100_000));
  await expectSum(type, 5000, selectAndScatter(5000));
  await expectSum(type, 2_000_003, dot(4, 2_000_003));
  await expectSum(type, 30_000, dot(1, 30_000));
  const spread = (dims) => `x = T[${dims}] broadcast(c), dimensions={}\n`;
  await expectSum(type, 8000, `${spread("8000,4")} r = T[4] reduce(x, zero), dimensions={0}, to_apply=add`);
  await expectSum(type, 30_000, `${spread("8,30000")} r = T[8] reduce(x, zero), dimensions={1}, to_apply=add`);
  await expectSum(type, 1e6, `${spread(1e6 + 7)} r = T[8] reduce-window(x, zero), window={size=1000000}, to_apply=add`);
  await expectSum(
    type,
    2 ** 20,
    `${spread("4,1024,1024,1")} w = T[1024,1024,1,8] broadcast(one), dimensions={}
     r = T[4,1,1,8] convolution(x, w), window={size=1024x1024}, dim_labels=b01f_01io->b01f`,
  );
});

test.each(["bf16", "f16"])("long sums of %s, in both engines", async (type) => {
  for (const body of [cumulativeSum, scatter, selectAndScatter]) {
    await expectSum(type, 2400, body(2400), { alsoInterpreted: true });
  }
});

test("the interpreter's long scatter of f32", () => expectSum("f32", 1e5, scatter(1e5), { alsoInterpreted: true }));

test("a sum beside another reduction", async () => {
  const body = `
    x = T[100000] broadcast(c), dimensions={}
    pair = (T[], T[]) reduce(x, x, zero, zero), dimensions={0}, to_apply=both
    ROOT sum = T[] get-tuple-element(pair), index=0`;
  await expectSum("f32", 1e5, body, { alsoInterpreted: true });
});

test("a long scatter keeps infinities, NaN and -0", async () => {
  const text = `${reducer("add", "add", "bf16")} ENTRY main {
    target = bf16[5] constant({-0, -0, -0, -0, inf})
    row = bf16[5] constant({-0, inf, nan, 3e38, 1})
    x = bf16[40,5] broadcast(row), dimensions={1}
    columns = s32[40,5,1] iota(), iota_dimension=1
    ROOT r = bf16[5] scatter(target, columns, x), update_window_dims={}, inserted_window_dims={0},
      scatter_dims_to_operand_dims={0}, index_vector_dim=2, to_apply=add
  }`;
  await expectAgreement(text);
  expect(valuesOf(evaluate(parsed(text), []))).toEqual([-0, Infinity, NaN, Infinity, Infinity]);
});

test("every step of a cumulative sum in blocks", async () => {
  await expectAgreement(`${reducer("add", "add")} ENTRY main {
    n = s32[1300,7] parameter(0)
    x = f32[1300,7] convert(n)
    start = f32[] constant(5)
    ROOT r = f32[1300,7] reduce-window(x, start), window={size=1300x1 pad=0_1299x0_0}, to_apply=add
  }`);
});
