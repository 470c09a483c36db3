import { expect, test } from "vitest";
import { array, expectFault, runCall } from "../support/library-calls.js";

const FFI = "api_version=API_VERSION_TYPED_FFI";

test("a radix sort is stable in each row, takes the zeros as equal, and puts NaN last", async () => {
  const operands = [array("f32[2,4]", [0, NaN, -0, -1, 2, 2, 3, 1]), array("s32[2,4]", [0, 1, 2, 3, 0, 1, 2, 3])];
  const call = { result: "(f32[2,4], s32[2,4], u8[1])", operands };
  expect(await runCall({ ...call, target: "__cub$DeviceRadixSort", config: { descending: false } })).toEqual([
    [-1, 0, -0, NaN, 1, 2, 2, 3],
    [3, 0, 2, 1, 3, 0, 1, 2],
    [0],
  ]);
  const config = "{descending = true, batch_size = 2 : i64}";
  const [, order] = await runCall({ ...call, target: "xla.gpu.ext.cub_sort_pairs", attrs: FFI, config });
  expect(order).toEqual([1, 0, 2, 3, 2, 0, 1, 3]);
});

test("keys alone may be bytes, and the dictionary may lie in JSON", async () => {
  const call = { target: "xla.gpu.ext.cub_sort_keys", result: "(u8[3], u8[3])", attrs: FFI };
  const operands = [array("u8[3]", [7, 200, 9])];
  const config = { custom_call_backend_config: { attributes: "{descending = true, batch_size = 1 : i64}" } };
  expect((await runCall({ ...call, operands, config }))[0]).toEqual([200, 9, 7]);
  expectFault({ ...call, operands, config: "{descending = true, end_bit = 4}" }, "unknown-target", '"end_bit"');
  expectFault({ ...call, operands, config: "{descending = true, batch_size = 3}" }, "unknown-target", "not the rows");
});

test("a scan sums the rows of memory", async () => {
  const operands = [array("s32[3,2]", [1, 2, 3, 4, 5, 6])];
  const config = { vector_length: 1, row_length: 3, column_length: 2, kind: "SUM" };
  const target = "xla.gpu.ext.cub_scan_unassigned_scratch_size";
  expect((await runCall({ target, result: "(s32[3,2]{0,1}, u8[0])", operands, config }))[0]).toEqual([
    1, 2, 4, 6, 9, 12,
  ]);
  const reversed = "{vector_length = 1, row_length = 6, column_length = 1, kind = 1 : i32, is_reverse = true}";
  const call = { target: "xla.gpu.ext.cub_scan", result: "(s32[3,2], u8[0])", operands, attrs: FFI, config: reversed };
  expect((await runCall(call))[0]).toEqual([21, 20, 18, 15, 11, 6]);
});

test("the GPU's top k", async () => {
  const operands = [array("f32[1,4]", [1, 5, 3, 5])];
  expect(await runCall({ target: "__gpu$TopK", result: "(f32[1,3], s32[1,3])", operands })).toEqual([
    [5, 5, 3],
    [1, 3, 2],
  ]);
});

const approximate = (target, config) => ({
  target,
  config,
  result: "(f32[2,2], s32[2,2])",
  operands: [
    array("f32[3,2]", [4, 1, 2, 6, 3, 5]),
    array("s32[3,2]", [0, 0, 1, 1, 2, 2]),
    array("f32[]", [Infinity]),
    array("s32[]", [-1]),
  ],
  attrs: "called_computations={less}",
  callees: `less {
    a = f32[] parameter(0)
    b = f32[] parameter(1)
    i = s32[] parameter(2)
    j = s32[] parameter(3)
    ROOT r = pred[] compare(a, b), direction=LT
  }`,
});

test.each([
  ["ApproxTopK", "{top_k = 2 : i64, reduction_dim = 0 : i64, recall_target = 0.9 : f32, aggregate_to_topk = true}"],
  ["PartialReduce", { log2_reduction: 1, reduction_dim: 0, to_apply_type: "comparator", top_k: 1, recall_target: 0.9 }],
])("%s keeps exactly the best", async (target, config) => {
  expect(await runCall(approximate(target, config))).toEqual([
    [2, 1, 3, 5],
    [1, 0, 2, 2],
  ]);
});

test("a partial reduction needs a comparator", () => {
  expectFault(approximate("PartialReduce", { to_apply_type: "reducer" }), "unknown-target", "not a comparator");
  expectFault({ ...approximate("ApproxTopK", "{reduction_dim = 0}"), attrs: "" }, "invalid", "one comparator");
});
