// An inexact rule may round differently. It may not lose a constant, overflow through constants or undo a rounding.
import { expect, test } from "vitest";
import { evaluate, literalOf, parseModule, runPasses, valuesOf } from "../../../src/index.js";

function optimized(text, ...values) {
  const module = parseModule(text);
  runPasses(module, "optimize");
  const args = module.entry.parameters.map(({ type, dims }, i) => literalOf(type, dims, values[i]));
  return { values: valuesOf(evaluate(module, args)), opcodes: module.entry.postOrder().map(({ opcode }) => opcode) };
}

const twoSteps = (type, first, c, second, d) => `x = ${type}[2] parameter(0)
  c = ${type}[2] constant({${c}})  d = ${type}[2] constant({${d}})
  p = ${first}(x, c)  ROOT q = ${second}(p, d)`;

test.each([
  [
    "divisors whose product overflows",
    twoSteps("f16", "divide", "1000, 300", "divide", "1000, 400"),
    [50000, 60000],
    [0.049957275390625, 0.5],
  ],
  ["one such pair among others", twoSteps("f16", "multiply", "2, 512", "multiply", "2, 256"), [1, 2 ** -10], [4, 128]],
  [
    "factors whose product underflows",
    twoSteps("f64", "multiply", "1e-200, 1", "multiply", "1e-200, 2"),
    [1e300, 1],
    [1e300 * 1e-200 * 1e-200, 2],
  ],
  [
    "rounding to integers and halves",
    twoSteps("f32", "add", "12582912, 6291456", "subtract", "12582912, 6291456"),
    [2.75, 2.7],
    [3, 2.5],
  ],
  [
    "rounding to 256ths",
    twoSteps("f32", "add", "49152, 49152", "subtract", "49152, 49152"),
    [0.501, 0.2],
    [0.5, 51 / 256],
  ],
  [
    "an epsilon in one element",
    twoSteps("f32", "subtract", "1, 1", "add", "0.5, 1e-10"),
    [1, 1],
    [0.5, Math.fround(1e-10)],
  ],
  [
    "an epsilon that would lose digits",
    twoSteps("f32", "subtract", "1, 1", "add", "1e-7, 1e-7"),
    [1, 1],
    [Math.fround(1e-7), Math.fround(1e-7)],
  ],
  ["an epsilon in f64", twoSteps("f64", "subtract", "1, 1", "add", "1e-20, 1e-20"), [1, 1], [1e-20, 1e-20]],
])("optimize keeps %s", (_, text, args, want) => {
  expect(optimized(text, args).values).toEqual(want);
});

test("log(1 - x + ε) stays finite at 1", () => {
  const text = `x = f32[2] parameter(0)  one = f32[] constant(1)  epsilon = f32[] constant(1e-10)
    ones = f32[2] broadcast(one)  epsilons = f32[2] broadcast(epsilon)
    s = subtract(ones, x)  a = add(s, epsilons)  ROOT l = log(a)`;
  expect(optimized(text, [1, 0.5]).values[0]).toBeCloseTo(-23.026, 2);
});

test("constants that are broadcast along different dimensions are held to every pair", () => {
  const text = `x = f16[2,2] parameter(0)  c = f16[2] constant({1, 512})  d = f16[2] constant({512, 1})
    rows = f16[2,2] broadcast(c), dimensions={0}  columns = f16[2,2] broadcast(d), dimensions={1}
    p = multiply(x, rows)  ROOT q = multiply(p, columns)`;
  expect(optimized(text, [1, 1, 2 ** -10, 1]).values).toEqual([512, 1, 256, 512]);
});

test("an epsilon is not summed with updates that cancel", () => {
  const text = `sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT s = add(a, b) }
    ENTRY e { updates = f32[2] parameter(0)  zeros = f32[2] constant({0, 0})  places = s32[2] constant({0, 0})
      sums = scatter(zeros, places, updates), update_window_dims={}, inserted_window_dims={0},
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum
      epsilon = f32[2] constant({1e-10, 1e-10})  ROOT r = add(sums, epsilon) }`;
  expect(optimized(text, [1, -1]).values).toEqual([Math.fround(1e-10), Math.fround(1e-10)]);
});

test("constants that are safe together are still gathered", () => {
  const { values, opcodes } = optimized(twoSteps("f32", "add", "1, 2", "add", "0.5, 4"), [1, 1]);
  expect(values).toEqual([2.5, 7]);
  expect(opcodes).toEqual(["parameter", "constant", "add"]);
});
