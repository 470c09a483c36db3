import { expect, test } from "vitest";
import { parseModule, printShape } from "../../src/index.js";
import { families, OPCODES } from "../../src/ir/ops/index.js";
import { faultOf } from "../parser/support.js";

const PLUS = "{ a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }";

test("no two families declare one opcode", () => {
  expect(Object.values(families).flatMap(Object.keys)).toEqual(OPCODES);
});

/** Each row holds an operation, its shape, a change that breaks it, and what the message then says. */
test.each([
  ["add(bf16[2], f32[2])", "f32[2]", ["bf16", "s32"], "element types differ"],
  ["abs(c64[2])", "f32[2]", ["c64", "u32"], "the operand must be"],
  ["compare(f32[2], f32[2]), direction=LT, type=TOTALORDER", "pred[2]", [/f32/g, "s32"], "does not suit"],
  ["select(pred[2], s32[2], s32[2])", "s32[2]", ["pred[2]", "pred[3]"], "dimensions differ"],
  ["get-tuple-element((f32[], s8[2])), index=1", "s8[2]", ["=1", "=2"], "has no element {2}"],
  ["transpose(f32[2,3]), dimensions={1,0}", "f32[3,2]", ["1,0", "1,1"], "does not permute"],
  ["slice(f32[9]), slice={[1:8:3]}", "f32[3]", ["8", "10"], "is not a slice"],
  ["pad(f32[3], f32[]), padding=-1_2_1", "f32[6]", ["-1", "-9"], "cannot pad"],
  ["concatenate(f32[2,3], f32[4,3]), dimensions={0}", "f32[6,3]", ["{0}", "{1}"], "differ outside dimension 1"],
  ["dynamic-slice(f32[5], s32[]), dynamic_slice_sizes={2}", "f32[2]", ["{2}", "{6}"], "does not fit"],
  ["dot(f32[2,3], f32[3,4]), lhs_contracting_dims={1}, rhs_contracting_dims={0}", "f32[2,4]", ["{0}", "{1}"], "differ"],
  [
    "convolution(f32[1,8,4], f32[3,2,6]), window={size=3 stride=2}, dim_labels=b0f_0io->b0f, feature_group_count=2",
    "f32[1,3,6]",
    [/2$/, "1"],
    "has 4 features",
  ],
  [`reduce(f32[2,3], f32[]), dimensions={0}, to_apply=${PLUS}`, "f32[3]", ["{0}", "{2}"], "out of range"],
  [
    `reduce-window(f32[7], f32[]), window={size=2 rhs_dilate=3}, to_apply=${PLUS}`,
    "f32[4]",
    ["size=2", "size=0"],
    "positive size",
  ],
  ["topk(f32[2,5]), k=3", "(f32[2,3], s32[2,3])", ["k=3", "k=6"], "does not fit"],
  [
    "gather(f32[5,4], s32[3]), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1,4}",
    "f32[3,4]",
    ["{1,4}", "{2,4}"],
    "slice size of 0 or 1",
  ],
  [
    `scatter(f32[5], s32[3], f32[3]), update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=${PLUS}`,
    "f32[5]",
    ["f32[3]", "f32[4]"],
    "need the indices' sizes",
  ],
  ["fft(f32[2,8]), fft_type=RFFT, fft_length={8}", "c64[2,5]", ["{8}", "{4}"], "to end in [4]"],
  ["cholesky(f32[3,3])", "f32[3,3]", ["3,3", "3,2"], "not a square matrix"],
  [
    "conditional(s32[], f32[]), branch_computations={{ a = f32[] parameter(0) }}",
    "f32[]",
    ["s32", "u32"],
    "the selector must be",
  ],
  [
    "collective-permute(f32[4], f32[8], (s32[]), (s32[])), source_target_pairs={{0,1}}, slice_sizes={{2}}",
    "f32[8]",
    ["(s32[])", "(s32[], s32[])"],
    "do not fit",
  ],
])("%s", (operation, shape, [from, to], message) => {
  expect(printShape(parseModule(`x = ${operation}`).entry.root.shape)).toBe(shape);
  expect(faultOf(`x = ${shape} ${operation.replace(from, to)}`).message).toContain(message);
});
