import { expect, test } from "vitest";
import { array, expectClose, expectFault, runCall, runPlain } from "../support/library-calls.js";

const a = array("f32[2,2]", [1, 2, -3, 1]);
const b = array("f32[2,2]", [1, -1, 0, 2]);
const BITS_OF_THREE = 0x40400000;
const matmul = (settings, operands = [a, b], result = "f32[2,2]") => ({
  target: "__onednn$matmul",
  result,
  operands,
  config: { outer_dimension_partitions: [], onednn_matmul_config: settings },
});

test("post-ops apply in order, each addition with the next operand", async () => {
  const fusions = { ops: ["BIAS", "LINEAR", "RELU", "BINARY_ADD", "LINEAR", "SUM"], alpha: [2, -1] };
  const operands = [a, b, array("f32[2]", [1, -4]), array("f32[2,1]", [10, 20]), a];
  const call = matmul({ fusions, optimization_config: { user_scratchpad: true } }, operands, "(f32[2,2], u8[1])");
  expect(await runCall(call)).toEqual([[-13, -8, -23, -21], [0]]);
});

test("reads the flat config of older releases", async () => {
  const call = matmul({ transpose_a: true, transpose_b: true, fused_ops: ["LINEAR"], alpha_typecast: BITS_OF_THREE });
  expect(await runCall(call)).toEqual([[12, -18, 3, 6]]);
});

test("the exact GELU", async () => {
  expectClose((await runCall(matmul({ fusions: { ops: ["GELU_ERF"] } })))[0], [0.841345, 2.99595, -0.00405, 4.999999]);
});

test("folded transposes", async () => {
  const operands = [array("f32[2,4,3,5]"), array("f32[2,3,5,6]")];
  const order = (...dimensions) => ({ tensor: { dimensions } });
  const call = matmul({ lhs: order(1, 3, 2, 4), result: order(3, 1, 2, 4) }, operands, "f32[3,4,2,6]");
  const plain = `t = f32[2,3,4,5] transpose(p0), dimensions={0,2,1,3}
    d = f32[2,3,4,6] dot(t, p1), lhs_batch_dims={0,1}, rhs_batch_dims={0,1}, lhs_contracting_dims={3}, rhs_contracting_dims={2}
    r = f32[3,4,2,6] transpose(d), dimensions={1,2,0,3}`;
  expectClose((await runCall(call))[0], runPlain(plain, operands));
});

test.each([0, 1])("a convolution whose lists count from %i", async (first) => {
  const list = (number) => [String(number + first)];
  const operands = [array("f32[2,4,7]"), array("f32[2,2,6]"), array("f32[6]")];
  const onednn_conv_config = {
    dims: "3",
    input: { data: { batch_dim: "0", feature_dim: "1", spatial_dims: list(2) } },
    kernel: { filter: { input_feature_dim: "1", output_feature_dim: "2", spatial_dims: list(0) } },
    output: { data: { batch_dim: "0", feature_dim: "1", spatial_dims: list(2) } },
    window: { size: [], pad_left: list(1), pad_right: list(0), strides: list(2), window_dilations: list(3) },
    fusions: { ops: ["BIAS", "TANH"] },
    feature_groups: "2",
  };
  const [got] = await runCall({
    target: "__onednn$convolution",
    result: "f32[2,6,3]",
    operands,
    config: { onednn_conv_config },
  });
  const plain = `c = f32[2,6,3] convolution(p0, p1), window={size=2 stride=2 pad=1_0 rhs_dilate=3}, dim_labels=bf0_0io->bf0, feature_group_count=2
    b = f32[2,6,3] broadcast(p2), dimensions={1}
    s = add(c, b)
    r = tanh(s)`;
  expectClose(got, runPlain(plain, operands));
});

test("layer normalization and softmax", async () => {
  const operands = [array("f32[2,2]", [1, 3, 4, 4]), array("f32[2]", [2, 4]), array("f32[2]", [5, 7])];
  const config = { onednn_layer_norm_config: { rescale: "SCALE_AND_SHIFT", epsilon_typecast: BITS_OF_THREE } };
  expect(await runCall({ target: "__onednn$layernorm", result: "f32[2,2]", operands, config })).toEqual([[4, 9, 5, 7]]);
  const logits = [array("f32[2,2]", [0, 500, Math.log(3), 500])];
  const softmax = { target: "__onednn$softmax", result: "f32[2,2]", operands: logits };
  expectClose((await runCall({ ...softmax, config: { onednn_softmax_config: {} } }))[0], [0.25, 0.5, 0.75, 0.5]);
  expectClose((await runCall(softmax))[0], [0, 1, 0, 1]);
});

test("refuses packed weights, and post-ops that lack their inputs", () => {
  expectFault(matmul({ optimization_config: { weights_prepacked: true } }), "unknown-target", "packed");
  expectFault(matmul({ fusions: { ops: ["BIAS"] } }), "invalid", "it needs 3 operands");
  expectFault(matmul({ fusions: { ops: ["LINEAR"] } }), "invalid", '"alpha"');
});
