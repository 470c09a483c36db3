import { describe, expect, test } from "vitest";
import { compile, evaluate, literalOf, parseLiteral, printModule, runPasses } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { apply, binaryComputation, compute, elements, moduleOf } from "./harness.js";

const MATRIX = "s32[2,3] {{1, 2, 3}, {4, 5, 6}}";

describe.each(["u8", "bf16", "s32", "s64", "f64", "c128"])("moving %s", (type) => {
  const as = (text) => {
    const value = parseLiteral(text);
    return apply(`${type}[${value.shape.dims.join()}] convert($)`, [value]);
  };
  const moved = (dims, op, operands) => compute(`s32[${dims}] convert($)`, [apply(`${type}[${dims}] ${op}`, operands)]);

  test.each([
    ["3,2", "transpose($), dimensions={1,0}", [1, 4, 2, 5, 3, 6]],
    ["2,3", "reverse($), dimensions={1}", [3, 2, 1, 6, 5, 4]],
    ["2,2", "slice($), slice={[0:2], [0:3:2]}", [1, 3, 4, 6]],
    ["2,2,3", "broadcast($), dimensions={0,2}", [1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6]],
    ["3,2", "broadcast($), dimensions={1,0}", [1, 4, 2, 5, 3, 6]],
    ["2,6", "concatenate(p0, p0), dimensions={1}", [1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6]],
    ["0,3", "slice($), slice={[1:1], [0:3]}", []],
  ])("[%s] %s", (dims, op, want) => {
    expect(moved(dims, op, [as(MATRIX)])).toEqual(want);
  });

  test("pad inserts first and cuts afterwards", () => {
    expect(moved("1,5", "pad($), padding=-1_0x-1_1_1", [as(MATRIX), as("s32[] 9")])).toEqual([9, 5, 9, 6, 9]);
    expect(moved("2,1", "pad($), padding=0_0x-4_2", [as(MATRIX), as("s32[] 9")])).toEqual([9, 9]);
  });

  test("dynamic starts are clamped", () => {
    const starts = ["s64[] 9000000000000000000", "s64[] -1"];
    expect(moved("1,2", "dynamic-slice($), dynamic_slice_sizes={1,2}", [as(MATRIX), ...starts])).toEqual([4, 5]);
    expect(moved("2,3", "dynamic-update-slice($)", [as(MATRIX), as("s32[1,2] {{7, 8}}"), ...starts])).toEqual([
      1, 2, 3, 7, 8, 6,
    ]);
  });

  test("iota", () => {
    expect(moved("2,3", "iota(), iota_dimension=1", [])).toEqual([0, 1, 2, 0, 1, 2]);
  });
});

test("long rows move whole", () => {
  const row = literalOf("f32", [40], range(40));
  expect(compute("f32[2,40] broadcast($), dimensions={1}", [row])).toEqual([...range(40), ...range(40)]);
  expect(compute("f32[2,40] broadcast($), dimensions={0}", ["f32[2] {0, 1}"])).toEqual(
    range(80).map((i) => Number(i >= 40)),
  );
});

test("an empty array may have huge dimensions", () => {
  expect(compute("f32[1000000000000,0] iota(), iota_dimension=0", [])).toEqual([]);
});

test("no kernel changes its operand", () => {
  const input = parseLiteral(MATRIX);
  apply("s32[2,3] dynamic-update-slice($)", [input, "s32[1,1] {{0}}", "s32[] 0", "s32[] 0"]);
  expect(elements(input)).toEqual([1, 2, 3, 4, 5, 6]);
});

describe("reinterpreting", () => {
  test("bitcast reads memory by both layouts", () => {
    const module = moduleOf(`
      x = s32[2,3]{0,1} parameter(0)
      flat = s32[6]{0} bitcast(x)
      turned = s32[3,2]{1,0} bitcast(x)
      back = s32[2,3]{0,1} bitcast(flat)
      ROOT t = (s32[6], s32[3,2], s32[2,3]) tuple(flat, turned, back)`);
    expect(elements(evaluate(module, [parseLiteral(MATRIX)]))).toEqual([
      [1, 4, 2, 5, 3, 6],
      [1, 4, 2, 5, 3, 6],
      [1, 2, 3, 4, 5, 6],
    ]);
  });

  test.each([
    ["s32[4,4]{1,0:T(2,2)}", "s32[16]{0}", [0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15]],
    ["s32[2,4]{1,0:T(2,2)}", "s32[2,2,2]{2,0,1:T(2,2)}", [0, 1, 2, 3, 4, 5, 6, 7]],
    ["s32[2,3]{1,0:T(2,2)}", "s32[8]{0}", [0, 1, 3, 4, 2, 0, 5, 0]],
    ["s32[8]{0}", "s32[3,2]{0,1:T(2,2)}", [0, 2, 1, 3, 4, 6]],
    ["s32[4,2]{1,0:T(4,2)(2,1)}", "s32[8]{0}", [0, 2, 1, 3, 4, 6, 5, 7]],
    ["s32[2,1,4]{2,1,0:T(*,2,2)}", "s32[8]{0}", [0, 1, 4, 5, 2, 3, 6, 7]],
    ["s32[3]{0:T(2,2)}", "s32[1,3]{1,0:T(2,2)}", [0, 1, 2]],
    ["s32[2,3]{1,0:T(8,128)}", "s32[6]{0}", [0, 1, 2, 3, 4, 5]],
  ])("bitcast follows the tiles from %s to %s, also when it is spelled out", async (from, to, expected) => {
    const count = JSON.parse(/\[.*\]/.exec(from)[0]).reduce((a, b) => a * b);
    const module = moduleOf(
      `i = s32[${count}] iota(), iota_dimension=0\n x = ${from} reshape(i)\n y = ${to} bitcast(x)`,
    );
    expect(elements(evaluate(module, []))).toEqual(expected);
    expect(elements((await compile(module, { threads: 1 })).run([]))).toEqual(expected);
    runPasses(module, "despecializer");
    expect(printModule(module)).not.toMatch(/bitcast|T\(/);
    expect(elements(evaluate(module, []))).toEqual(expected);
  });

  test("bitcast-convert puts the low bits first", () => {
    expect(compute("u16[2] bitcast-convert($)", ["f32[] 1"])).toEqual([0, 0x3f80]);
    expect(compute("s4[2] bitcast-convert($)", ["u8[] 242"])).toEqual([2, -1]);
    expect(compute("u8[] bitcast-convert($)", ["s4[2] {2, -1}"])).toEqual([242]);
    expect(compute("u4[] bitcast-convert($)", ["s4[] -1"])).toEqual([15]);
  });
});

describe("gather and scatter", () => {
  test("gather clamps its indices", () => {
    const rows =
      "offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1,3}";
    expect(compute(`s32[3,3] gather($), ${rows}`, [MATRIX, "s32[3] {1, -5, 7}"])).toEqual([4, 5, 6, 1, 2, 3, 4, 5, 6]);
  });

  test("gather with batching dimensions and a leading offset dimension", () => {
    const attrs = `offset_dims={0}, collapsed_slice_dims={}, start_index_map={1}, operand_batching_dims={0},
      start_indices_batching_dims={0}, index_vector_dim=1, slice_sizes={1,2}`;
    expect(compute(`s32[2,2] gather($), ${attrs}`, [MATRIX, "u8[2,1] {{1}, {0}}"])).toEqual([2, 4, 3, 5]);
  });

  test("gather ignores an index into a batching dimension, as XLA does", () => {
    const attrs = `offset_dims={}, collapsed_slice_dims={}, start_index_map={0}, operand_batching_dims={0},
      start_indices_batching_dims={0}, index_vector_dim=1, slice_sizes={1}`;
    expect(compute(`s32[3] gather($), ${attrs}`, ["s32[3] {4, 5, 6}", "s32[3,1] {{1}, {7}, {-2}}"])).toEqual([4, 5, 6]);
  });

  test("scatter combines repeats in order, and drops a window that does not fit", () => {
    const attrs =
      "update_window_dims={1}, inserted_window_dims={}, scatter_dims_to_operand_dims={0}, index_vector_dim=1";
    const operands = [
      "s32[4] {100, 100, 100, 100}",
      "s32[4] {0, 1, 3, -1}",
      "s32[4,2] {{1, 2}, {3, 4}, {5, 6}, {7, 8}}",
    ];
    const got = compute(
      `s32[4] scatter($), ${attrs}, to_apply=less`,
      operands,
      binaryComputation("less", "subtract", "s32"),
    );
    expect(got).toEqual([99, 95, 96, 100]);
  });

  test("variadic scatter with batching dimensions", () => {
    const keepAndReplace = `both {
      a = s32[] parameter(0)
      b = f32[] parameter(1)
      c = s32[] parameter(2)
      d = f32[] parameter(3)
      sum = s32[] add(a, c)
      ROOT t = (s32[], f32[]) tuple(sum, d)
    }`;
    const attrs = `update_window_dims={}, inserted_window_dims={1}, scatter_dims_to_operand_dims={1}, input_batching_dims={0},
      scatter_indices_batching_dims={0}, index_vector_dim=1, to_apply=both`;
    const operands = [MATRIX, "f32[2,3] {{0, 0, 0}, {0, 0, 0}}", "s32[2] {2, 0}", "s32[2] {10, 20}", "f32[2] {7, 8}"];
    expect(compute(`(s32[2,3], f32[2,3]) scatter($), ${attrs}`, operands, keepAndReplace)).toEqual([
      [1, 2, 13, 24, 5, 6],
      [0, 0, 7, 8, 0, 0],
    ]);
  });
});
