import { expect, test } from "vitest";
import { evaluate, findNonFinite, literalOf, valuesOf } from "../../../src/index.js";
import { program, read } from "./support.js";

const SIZES = [0, 1e-30, 1e-3, 0.5, 0.999, 1, 2, 3.7, 8, 10, 40, 1e4, 1e10, 1e30];
const POINTS = [...SIZES, ...SIZES.map((size) => -size)];

function moduleOf(name, type, count = 1) {
  const types = Array(count).fill(`<${type}>`);
  const operands = ["%a", "%b"].slice(0, count).join(", ");
  return read(program(types, `%r = "chlo.${name}"(${operands}) : (${types.join(", ")}) -> <${type}>`, `<${type}>`));
}

const UNARY = ["bessel_i1e", "digamma", "erf_inv", "erfc", "lgamma"].map((name) => [name, POINTS.map((x) => [x])]);
const pairs = (orders) => orders.flatMap((order) => POINTS.map((x) => [order, x]));
const CASES = [...UNARY, ["zeta", pairs([1, 1.5, 2, 3, 30])], ["polygamma", pairs([0, 1, 2, 5])]];

// Each computes all its branches, and a NaN in one that is not taken would stop --find-nan=first.
test.each(CASES)("%s makes no NaN on the way to a finite number", (name, lists) => {
  const alarms = ["f32", "f64"].flatMap((type) => {
    const module = moduleOf(name, type, lists[0].length);
    return lists.flatMap((list) => {
      const args = list.map((x) => literalOf(type, [], [x]));
      const isFinite = Number.isFinite(valuesOf(evaluate(module, args))[0]);
      return isFinite && findNonFinite(module, args, { first: true }).finding ? `${type} ${list.join()}` : [];
    });
  });
  expect(alarms).toEqual([]);
});

test.each([
  [
    [0, 1e-20],
    [0, 1e-20],
  ],
  [
    [0, 1],
    [0, Infinity],
  ],
  [
    [1, 0],
    [Math.PI / 4, 0],
  ],
  [
    [1, 2],
    [1.3389725222944935, 0.40235947810852507],
  ],
])("the arctangent of the complex number %j is %j", (z, wanted) => {
  const got = evaluate(moduleOf("atan", "complex<f64>"), [literalOf("c128", [], z)]).data;
  const digits = (values) => Array.from(values, (value) => value.toPrecision(13));
  expect(digits(got)).toEqual(digits(wanted));
});

test.each([
  ["digamma", [-1]],
  ["zeta", [0.5, 2]],
  ["polygamma", [1.5, 2]],
])("the NaN of %s outside its domain is a finding, since the module has no such constant", (name, list) => {
  const args = list.map((x) => literalOf("f32", [], [x]));
  expect(findNonFinite(moduleOf(name, "f32", list.length), args).finding).toMatchObject({ opcode: "select" });
});
