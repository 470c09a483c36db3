import { expect, test } from "vitest";
import { evaluate, literalOf, parseModule, printModule, runPasses, valuesOf } from "../../../src/index.js";
import { ELEMENT_TYPES, isFloat } from "../../../src/ir/element-type.js";
import { range } from "../../../src/ir/lists.js";
import { expectExpanded, transformed } from "./harness.js";

const EDGES = [NaN, -Infinity, -3, -1, -(2 ** -9), -0, 0, 2 ** -9, 1, 3, Infinity];
const FLOAT_TYPES = ELEMENT_TYPES.filter(isFloat);

test.each([...FLOAT_TYPES.map((type) => [type, type]), ["f16", "bf16"], ["f64", "f32"]])(
  "comparison-expander orders every pair of edge values of %s and %s",
  (left, right) => {
    const directions = ["EQ", "NE", "LT", "LE", "GT", "GE"];
    const n = 2 * EDGES.length;
    const signed = (name, type) => `
      ${name}0 = ${type}[${n / 2}] parameter(${name === "x" ? 0 : 1})
      ${name}1 = ${type}[${n / 2}] negate(${name}0)
      ${name}2 = ${type}[${n}] concatenate(${name}0, ${name}1), dimensions={0}
      ${name} = ${type}[${n},${n}] broadcast(${name}2), dimensions={${name === "x" ? 0 : 1}}`;
    const text = `ENTRY e {${signed("x", left)}${signed("y", right)}
      ${directions.map((d) => `${d} = pred[${n},${n}] compare(x, y), direction=${d}, type=TOTALORDER`).join("\n")}
      ROOT all = (${directions.map(() => `pred[${n},${n}]`).join()}) tuple(${directions.join()})
    }`;
    const args = [left, right].map((type) => literalOf(type, [n / 2], EDGES));
    expect(printModule(expectExpanded(text, "comparison-expander", undefined, { args }))).not.toContain("TOTALORDER");
  },
);

test.each(["f32", "bf16", "s8", "u64", "pred"])("topk-decomposer keeps ties and NaNs of %s in place", (type) => {
  for (const largest of [true, false]) {
    for (const k of [0, 3, 20]) {
      const text = `ENTRY e {
        x = ${type}[3,20] parameter(0)
        ROOT t = (${type}[3,${k}], s32[3,${k}]) topk(x), k=${k}, largest=${largest}
      }`;
      expectExpanded(text, "topk-decomposer", "topk");
    }
  }
});

test.each([
  ["f16", 2 ** -10],
  ["bf16", 2 ** -7],
  ["f32", 2 ** -22],
  ["f64", 2 ** -51],
])("logistic-expander stays within two units in the last place of %s", (type, rtol) => {
  const values = [...range(-60, 60).map((n) => n / 3), NaN, Infinity, -Infinity];
  const text = `ENTRY e { x = ${type}[${values.length}] parameter(0) ROOT y = ${type}[${values.length}] logistic(x) }`;
  expectExpanded(text, "logistic-expander", "logistic", {
    args: [literalOf(type, [values.length], values)],
    tolerance: { rtol },
  });
});

test("batchnorm_expander finds a small variance beside a large mean", () => {
  const text = `ENTRY e {
    x = f32[4,1] constant({{10000}, {10001}, {10002}, {10003}})
    one = f32[1] constant({1})
    n = (f32[4,1], f32[1], f32[1]) batch-norm-training(x, one, one), epsilon=0, feature_index=1
    ROOT variance = f32[1] get-tuple-element(n), index=2
  }`;
  expect(valuesOf(evaluate(transformed(text, "batchnorm_expander"), []))).toEqual([1.25]);
});

test.each(["f32", "f64"])("equal %s values have no variance, before and after batchnorm_expander", (type) => {
  const text = `ENTRY e {
    row = ${type}[50] parameter(0)
    x = ${type}[7,50] broadcast(row), dimensions={1}
    n = (${type}[7,50], ${type}[50], ${type}[50]) batch-norm-training(x, row, row), epsilon=0.5, feature_index=1
    ROOT variance = ${type}[50] get-tuple-element(n), index=2
  }`;
  const row = literalOf(type, [50], range(50).map(Math.sqrt));
  for (const module of [parseModule(text), transformed(text, "batchnorm_expander")]) {
    expect(valuesOf(evaluate(module, [row]))).toEqual(Array(50).fill(0));
  }
});

test("an op with an unbounded dimension stays", () => {
  const module = parseModule("ENTRY e { x = f32[?] parameter(0) ROOT y = f32[?] logistic(x) }");
  expect(runPasses(module, "logistic-expander")).toBe(false);
});
