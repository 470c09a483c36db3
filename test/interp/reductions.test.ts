import { describe, expect, test } from "vitest";
import { literalOf } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { binaryComputation, compute } from "./harness.js";

const SUM = binaryComputation("sum", "add");
const MATRIX = "f32[2,3] {{1, 2, 3}, {4, 5, 6}}";

describe("reduce", () => {
  test.each([
    ["3", "0", [15, 17, 19]],
    ["2", "1", [16, 25]],
    ["", "1,0", [31]],
    ["2,3", "", [11, 12, 13, 14, 15, 16]],
  ])("to [%s] along {%s}", (dims, dimensions, want) => {
    expect(
      compute(`f32[${dims}] reduce($), dimensions={${dimensions}}, to_apply=sum`, [MATRIX, "f32[] 10"], SUM),
    ).toEqual(want);
  });

  test("of nothing is the initial value", () => {
    expect(compute("f32[2] reduce($), dimensions={1}, to_apply=sum", ["f32[2,0] {{}, {}}", "f32[] 7"], SUM)).toEqual([
      7, 7,
    ]);
  });

  test("folds in row-major order, over many results at once", () => {
    const input = literalOf("s64", [200, 3], range(600));
    const got = compute(
      "s64[200] reduce($), dimensions={1}, to_apply=less",
      [input, "s64[] 0"],
      binaryComputation("less", "subtract", "s64"),
    );
    expect(got).toEqual(range(200).map((row) => BigInt(-9 * row - 3)));
  });

  test("a plain sum of floats rounds once, and any other reducer at each step", () => {
    const operands = [literalOf("bf16", [1000], range(1000).fill(1)), "bf16[] 0"];
    const reduce = (opcode) =>
      compute("bf16[] reduce($), dimensions={0}, to_apply=f", operands, binaryComputation("f", opcode, "bf16"));
    expect([reduce("add"), reduce("subtract")]).toEqual([[1000], [-256]]);
  });

  test("variadic, with a reducer that swaps its accumulators", () => {
    const swap = `swap {
      a = s32[] parameter(0)
      b = s32[] parameter(1)
      c = s32[] parameter(2)
      d = s32[] parameter(3)
      ROOT t = (s32[], s32[]) tuple(b, a)
    }`;
    const operands = ["s32[3] {0, 0, 0}", "s32[3] {0, 0, 0}", "s32[] 1", "s32[] 2"];
    expect(compute("(s32[], s32[]) reduce($), dimensions={0}, to_apply=swap", operands, swap)).toEqual([[2], [1]]);
  });

  test("a reducer may hold arrays and reduce again", () => {
    const twice = `${SUM}
      twice {
        acc = f32[] parameter(0)
        x = f32[] parameter(1)
        pair = f32[2] broadcast(x), dimensions={}
        ROOT total = f32[] reduce(pair, acc), dimensions={0}, to_apply=sum
      }`;
    expect(compute("f32[2] reduce($), dimensions={1}, to_apply=twice", [MATRIX, "f32[] 0"], twice)).toEqual([12, 30]);
  });
});

describe("windows", () => {
  test.each([
    ["size=2", [3, 5, 7]],
    ["size=4 pad=3_0", [1, 3, 6, 10]],
    ["size=2 stride=2 pad=-1_1", [5, 4]],
    ["size=2 rhs_dilate=2", [4, 6]],
    ["size=2 lhs_dilate=2", [1, 2, 2, 3, 3, 4]],
  ])("reduce-window %s", (window, want) => {
    const op = `f32[${want.length}] reduce-window($), window={${window}}, to_apply=sum`;
    expect(compute(op, ["f32[4] {1, 2, 3, 4}", "f32[] 0"], SUM)).toEqual(want);
  });

  test("reduce-window in two dimensions leaves padding out", () => {
    const op = "f32[2,2] reduce-window($), window={size=2x2 pad=0_1x0_0}, to_apply=sum";
    expect(compute(op, [MATRIX, "f32[] 100"], SUM)).toEqual([112, 116, 109, 111]);
  });

  test("select-and-scatter gives each window's source to its first maximum", () => {
    const computations = SUM + binaryComputation("ge", "compare", "f32", "pred", ", direction=GE");
    const op = "f32[5] select-and-scatter($), window={size=2}, select=ge, scatter=sum";
    expect(compute(op, ["f32[5] {1, 9, 2, 2, 1}", "f32[4] {1, 10, 100, 1000}", "f32[] 0"], computations)).toEqual([
      0, 11, 100, 1000, 0,
    ]);
  });
});

describe("sorting", () => {
  test("sort is stable and carries the other operands, along any axis", () => {
    const byKey = `by_key {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      c = s64[] parameter(2)
      d = s64[] parameter(3)
      ROOT lt = pred[] compare(a, b), direction=LT
    }`;
    const operands = ["f32[3,2] {{2, 1}, {1, 1}, {2, 0}}", "s64[3,2] {{0, 1}, {2, 3}, {4, 5}}"];
    const got = compute("(f32[3,2], s64[3,2]) sort($), dimensions={0}, to_apply=by_key", operands, byKey);
    expect(got).toEqual([
      [1, 0, 2, 1, 2, 1],
      [2n, 5n, 0n, 1n, 4n, 3n],
    ]);
  });

  test("a comparator may look at bits", () => {
    const byBits = `by_bits {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      x = u32[] bitcast-convert(a)
      y = u32[] bitcast-convert(b)
      ROOT lt = pred[] compare(x, y), direction=LT
    }`;
    expect(compute("f32[4] sort($), dimensions={0}, to_apply=by_bits", ["f32[4] {-1, -0, nan, 2}"], byBits)).toEqual([
      2,
      NaN,
      -0,
      -1,
    ]);
  });

  test("topk and the TopK custom call rank NaN highest and keep ties in order", () => {
    const input = ["f32[5] {1, 3, nan, 3, -inf}"];
    const largest = [
      [NaN, 3, 3],
      [2, 1, 3],
    ];
    expect(compute("(f32[3], s32[3]) topk($), k=3, largest=true", input)).toEqual(largest);
    expect(compute('(f32[3], s32[3]) custom-call($), custom_call_target="TopK"', input)).toEqual(largest);
    expect(compute("(f32[2], s32[2]) topk($), k=2, largest=false", input)).toEqual([
      [-Infinity, 1],
      [4, 0],
    ]);
  });
});

test.each([
  [
    "",
    [
      [1, 3, 6, 4, 9, 15],
      [6, 15],
    ],
  ],
  [
    ", is_reverse=true",
    [
      [6, 5, 3, 15, 11, 6],
      [6, 15],
    ],
  ],
])("scan%s", (flag, want) => {
  const step = `step {
    x = f32[2] parameter(0)
    carry = f32[2] parameter(1)
    total = f32[2] add(x, carry)
    ROOT t = (f32[2], f32[2]) tuple(total, total)
  }`;
  const op = `(f32[2,3], f32[2]) scan($), dimensions={1}, num_carries=1${flag}, to_apply=step`;
  expect(compute(op, [MATRIX, "f32[2] {0, 0}"], step)).toEqual(want);
});
