import { expect, test } from "vitest";
import { ELEMENT_TYPES, hasWholeNumbers, holdsEveryValue, typeInfo } from "../../src/ir/element-type.js";
import { range } from "../../src/ir/lists.js";

test("f8e8m0fnu has neither 0 nor negative numbers", () => {
  expect(hasWholeNumbers("f8e8m0fnu", 1n, 2n)).toBe(true);
  expect(hasWholeNumbers("f8e8m0fnu", 0n, 1n)).toBe(false);
  expect(hasWholeNumbers("f8e8m0fnu", -2n, -1n)).toBe(false);
  expect(holdsEveryValue("f8e8m0fnu", "pred")).toBe(false);
});

test.each(ELEMENT_TYPES.filter((type) => typeInfo[type].format))("%s has the whole numbers that it claims", (type) => {
  const values = new Set(typeInfo[type].format.values);
  const near = range(41).map((i) => i - 20);
  const claimed = near.filter((n) => hasWholeNumbers(type, BigInt(n), BigInt(n)));
  expect(claimed).toContain(2);
  expect(claimed.filter((n) => !values.has(n))).toEqual([]);
});
