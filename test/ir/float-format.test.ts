import { expect, test } from "vitest";
import { ELEMENT_TYPES, typeInfo } from "../../src/ir/element-type.js";

const packed = ELEMENT_TYPES.filter((type) => typeInfo[type].format);

test.each(packed)("%s: every finite code survives decoding and encoding", (type) => {
  const { format } = typeInfo[type];
  const codes = [...format.values.keys()].filter((code) => Number.isFinite(format.decode(code)));
  expect(codes.map((code) => format.encode(format.decode(code)))).toEqual(codes);
});

test.each(packed.filter((type) => type !== "f8e8m0fnu"))("%s: a tie goes to the even code", (type) => {
  const { format } = typeInfo[type];
  const codes = Array.from({ length: format.largestFiniteCode }, (_, code) => code);
  const middles = codes.map((code) => (format.decode(code) + format.decode(code + 1)) / 2);
  expect(middles.map((middle) => format.encode(middle))).toEqual(codes.map((code) => code + (code % 2)));
  expect(middles.map((middle) => format.encode(middle * (1 + 2 ** -40)))).toEqual(codes.map((code) => code + 1));
});

test.each([
  ["f16", 65504, 65520, Infinity],
  ["f8e5m2", 57344, 61440, Infinity],
  ["f8e4m3fn", 448, 465, NaN],
  ["f8e4m3fnuz", 240, 248, NaN],
  ["f4e2m1fn", 6, 100, 6],
])("%s ends at %d, and %d becomes %d", (type, largest, tooLarge, overflow) => {
  const { format } = typeInfo[type];
  expect(format.decode(format.largestFiniteCode)).toBe(largest);
  expect(format.round(tooLarge)).toBe(overflow);
});
