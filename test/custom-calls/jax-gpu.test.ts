import { expect, test } from "vitest";
import { array, expectFault, runCall } from "../support/library-calls.js";

test("pivots are swaps in turn, and one out of range does nothing", async () => {
  const call = { target: "cu_lu_pivots_to_permutation", result: "s32[2,4]" };
  expect(await runCall({ ...call, operands: [array("s32[2,3]", [2, 2, 3, 9, 0, -1])] })).toEqual([
    [2, 0, 3, 1, 1, 0, 2, 3],
  ]);
  expect(await runCall({ ...call, operands: [array("s32[2,0]")] })).toEqual([[0, 1, 2, 3, 0, 1, 2, 3]]);
  expectFault({ ...call, operands: [array("s32[2,5]")] }, "invalid", "are not the pivots");
});

test("threefry gives the cipher's known answers", async () => {
  const words = [0x13198a2e, 0x03707344, 0x243f6a88, 0x85a308d3].map((word) => array("u32[2]", [0, word]));
  expect(await runCall({ target: "hip_threefry2x32_ffi", result: "(u32[2], u32[2])", operands: words })).toEqual([
    [0x6b200159, 0xc4923a9c],
    [0x99ba4efe, 0x483df7a0],
  ]);
});

test.each(["MoveToHost", "MoveToDevice", "annotate_device_placement"])(
  "%s leaves its operand as it is",
  async (target) => {
    expect(await runCall({ target, result: "f32[2]", operands: [array("f32[2]", [1, 2])] })).toEqual([[1, 2]]);
  },
);
