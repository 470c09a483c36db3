import { expect, test } from "vitest";
import { evaluate, parseLiteral, printShape } from "../../src/index.js";
import { binaryComputation, elements, moduleOf } from "./harness.js";

const COMPUTATIONS =
  binaryComputation("sum", "add") + binaryComputation("gt", "compare", "f32", "pred", ", direction=GT");

/** Runs `body` where `x` is the first `rows` rows of {{1, 2}, {3, 4}, {5, 6}, {7, 8}}, and `full` is all of them. */
function withRows(rows, body) {
  const module = moduleOf(
    `n = s32[] parameter(0)
     zero = f32[] constant(0)
     full = f32[4,2] constant({{1, 2}, {3, 4}, {5, 6}, {7, 8}})
     x = f32[<=4,2] set-dimension-size(full, n), dimensions={0}
     ${body}`,
    COMPUTATIONS,
  );
  const result = evaluate(module, [parseLiteral(`s32[] ${rows}`)]);
  return [printShape(result.shape), elements(result)];
}

test.each([
  ["ROOT r = f32[<=4,2] add(x, full)", "f32[2,2]", [2, 4, 6, 8]],
  ["ROOT r = s32[<=4,2] convert(x)", "s32[2,2]", [1, 2, 3, 4]],
  ["y = f32[<=4,2] negate(x)\nROOT r = s32[] get-dimension-size(y), dimensions={0}", "s32[]", [2]],
  ["ROOT r = f32[2] reduce(x, zero), dimensions={0}, to_apply=sum", "f32[2]", [4, 6]],
  ["ROOT r = f32[<=3,2] reduce-window(x, zero), window={size=2x1}, to_apply=sum", "f32[1,2]", [4, 6]],
  ["ROOT r = f32[<=8] reshape(x)", "f32[4]", [1, 2, 3, 4]],
  ["y = f32[<=8] reshape(x)\nROOT r = f32[1,<=4,2] reshape(y)", "f32[1,2,2]", [1, 2, 3, 4]],
  ["ROOT r = f32[2,<=4] transpose(x), dimensions={1,0}", "f32[2,2]", [1, 3, 2, 4]],
  ["ROOT r = f32[<=4,2] reverse(x), dimensions={0}", "f32[2,2]", [3, 4, 1, 2]],
  ["ROOT r = f32[<=4,2,1] broadcast(x), dimensions={0,1}", "f32[2,2,1]", [1, 2, 3, 4]],
  ["ROOT r = f32[<=4,1] slice(x), slice={[0:4], [1:2]}", "f32[2,1]", [2, 4]],
  ["ROOT r = f32[<=8,2] concatenate(x, x), dimensions={0}", "f32[4,2]", [1, 2, 3, 4, 1, 2, 3, 4]],
  ["ROOT r = f32[<=5,2] pad(x, zero), padding=0_1x0_0", "f32[3,2]", [1, 2, 3, 4, 0, 0]],
  ["ROOT r = f32[<=4,2] sort(x), dimensions={0}, to_apply=gt", "f32[2,2]", [3, 4, 1, 2]],
  ["ROOT r = f32[2,2] dot(x, full), lhs_contracting_dims={0}, rhs_contracting_dims={0}", "f32[2,2]", [10, 14, 14, 20]],
  ["ROOT r = f32[<=2,<=4] dynamic-reshape(x, n, n)", "f32[2,2]", [1, 2, 3, 4]],
  [
    "m = s32[] constant(3)\nROOT r = f32[<=4,2] set-dimension-size(x, m), dimensions={0}",
    "f32[3,2]",
    [1, 2, 3, 4, 0, 0],
  ],
  [
    'ROOT r = (f32[4,2], s32[], s32[]) custom-call(x), custom_call_target="PadToStatic"',
    "(f32[4,2], s32[], s32[])",
    [[1, 2, 3, 4, 0, 0, 0, 0], [2], [2]],
  ],
  ['ROOT r = f32[<=4,2] custom-call(full, n, n), custom_call_target="SliceToDynamic"', "f32[2,2]", [1, 2, 3, 4]],
])("%s", (body, shape, values) => {
  expect(withRows(2, body)).toEqual([shape, values]);
});

test("a size may be 0 or the bound, and nothing beyond", () => {
  const total = "ROOT r = f32[] reduce(x, zero), dimensions={0,1}, to_apply=sum";
  expect([withRows(0, total)[1], withRows(4, total)[1]]).toEqual([[0], [36]]);
  expect(() => withRows(5, total)).toThrow("set-dimension-size %x: the size 5 is not between 0 and its bound, 4");
});

test("an argument may be smaller than its bound", () => {
  const module = moduleOf("x = f32[<=3] parameter(0)\nROOT r = f32[<=3] negate(x)");
  expect(elements(evaluate(module, [parseLiteral("f32[2] {1, 2}")]))).toEqual([-1, -2]);
  expect(() => evaluate(module, [parseLiteral("f32[4] {1, 2, 3, 4}")])).toThrow("expected f32[<=3], but got f32[4]");
});
