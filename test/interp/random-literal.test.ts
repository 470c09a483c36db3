import { expect, test } from "vitest";
import { randomLiteral } from "../../src/interp/random-literal.js";
import { arrayShape } from "../../src/ir/shape.js";
import { valuesOf } from "../../src/index.js";

const draw = (type, count, seed = 1) => valuesOf(randomLiteral(arrayShape(type, [count]), seed, 0)).map(Number);

test.each([
  ["pred", 2],
  ["s32", 8],
  ["u64", 8],
])("a large array of %s is evenly spread, and does not repeat itself", (type, limit) => {
  const values = draw(type, 200_000);
  const share = (holds) => values.filter(holds).length / values.length;
  for (let n = 0; n < limit; n++) expect(share((value) => value === n)).toBeCloseTo(1 / limit, 2);
  expect(share((value, i) => value === values.at(i - 2 ** 16))).toBeCloseTo(1 / limit, 2);
});

test("floats depend on the seed and not on the array's size", () => {
  const values = draw("f32", 140_000);
  expect(values.slice(0, 70_000)).toEqual(draw("f32", 70_000));
  expect(values.at(-1)).not.toBe(draw("f32", 140_000, 2).at(-1));
  expect(values.every((value) => Math.abs(value) <= 1)).toBe(true);
});
