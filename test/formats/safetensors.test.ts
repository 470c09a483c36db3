import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readSafetensors } from "../../src/formats/safetensors.js";
import { HloError } from "../../src/ir/error.js";
import { printLiteral } from "../../src/ir/print/literal.js";

const saved = readFileSync(new URL("fixtures/types.safetensors", import.meta.url));
const printed = (file) =>
  Object.fromEntries([...readSafetensors(file)].map(([name, array]) => [name, printLiteral(array)]));

function fileOf(header, data = []) {
  const json = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, Buffer.from(data)]);
}
const entry = (dtype, shape, start, end) => ({ dtype, shape, data_offsets: [start, end] });

test("reads what the safetensors package saves", () => {
  const each = (types, values) => Object.fromEntries(types.split(" ").map((type) => [type, `${type}[2] ${values}`]));
  expect(printed(saved)).toEqual({
    pred: "pred[2] {1, 0}",
    ...each("s8 s16 s32 s64 f16 f32 f64 bf16", "{1, -2}"),
    ...each("u8 u16 u32 u64", "{1, 14}"),
    grid: "f32[2,3] { { 0, 1, 2 }, { 3, 4, 5 } }",
    scalar: "s32[] 7",
    empty: "f32[0,2] {  }",
  });
});

test("reads 8-bit floats, and 4-bit ones from the low half of each byte first", () => {
  const file = fileOf({ a: entry("F8_E4M3", [1], 0, 1), b: entry("F4", [2], 1, 2) }, [0x7e, 0xc2]);
  expect(printed(file)).toEqual({ a: "f8e4m3fn[1] {448}", b: "f4e2m1fn[2] {1, -2}" });
});

test.each([
  [Buffer.from("PK\x03\x04 and so on"), "not a .safetensors file"],
  [saved.subarray(0, 40), "cut short in its header"],
  [saved.subarray(0, -1), "it is cut short: its arrays take"],
  [Buffer.concat([saved, Buffer.of(0)]), "1 bytes after its last array"],
  [fileOf('{"a":1,"a":2}'), "its header is damaged"],
  [fileOf({ a: entry("F6_E2M3", [4], 0, 3) }, [0, 0, 0]), 'array "a": its type, "F6_E2M3", cannot be read'],
  [fileOf({ a: entry("U8", [-1], 0, 1) }, [0]), 'no valid "shape"'],
  [fileOf({ a: entry("F32", [2 ** 40], 0, 1) }, [0]), "takes 4398046511104 bytes, but it holds 1"],
  [fileOf({ a: entry("U8", [1], 0, 1), b: entry("U8", [1], 0, 1) }, [0]), '"b" does not start where'],
])("refuses a bad file: %#", (file, message) => {
  expect(() => readSafetensors(file)).toThrow(HloError);
  expect(() => readSafetensors(file)).toThrow(message);
});
