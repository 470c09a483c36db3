import { expect, test } from "vitest";
import { printShape, valuesOf } from "../../src/index.js";
import { array, expectClose, expectFault, numericGradient, runCall, runPlain } from "../support/library-calls.js";

const convolution = (kind, result, operands, attrs, settings = {}) => ({
  target: `__cudnn$conv${kind}`,
  result: `(${result}, u8[0])`,
  operands,
  attrs,
  config: { cudnn_conv_backend_config: { conv_result_scale: 1, algorithm: { algo_id: "3" }, ...settings } },
});

test.each([
  ["f64[2,4,3,2]", "f64[3,2,2,2]", "f64[2,3,2,3]", "window={size=2x2}, dim_labels=b01f_o01i->b01f"],
  ["f64[2,2,8]", "f64[3,2,3]", "f64[2,3,3]", "window={size=3 stride=3 pad=1_1}, dim_labels=bf0_0io->bf0"],
  ["f64[1,9,2]", "f64[3,2,1]", "f64[1,1,4]", "window={size=3 stride=2 pad=2_0 rhs_dilate=2}, dim_labels=b0f_0io->bf0"],
  ["f64[2,4,4]", "f64[6,2,2]", "f64[2,3,6]", "window={size=2}, dim_labels=b0f_o0i->b0f, feature_group_count=2"],
  ["f64[1,3,4]", "f64[1,2,3]", "f64[1,3,3]", "window={size=2}, dim_labels=bf0_i0o->bf0, feature_group_count=3"],
  ["f64[1,4,3,1]", "f64[2,3,2,1]", "f64[1,2,2,2]", "window={size=3x2 rhs_reversal=1x1}, dim_labels=b01f_o01i->b01f"],
])("forward is a convolution, and the others are its gradients: %s %s %s %s", async (input, kernel, output, attrs) => {
  const x = array(input, 1);
  const w = array(kernel, 2);
  const dy = array(output, 3);
  const forward = convolution("Forward", output, [x, w], attrs);
  expectClose((await runCall(forward))[0], runPlain(`r = ${output} convolution(p0, p1), ${attrs}`, [x, w]));
  const [dx] = await runCall(convolution("BackwardInput", input, [dy, w], attrs));
  expectClose(dx, numericGradient(forward, 0, valuesOf(dy)));
  const [dw] = await runCall(convolution("BackwardFilter", kernel, [x, dy], attrs));
  expectClose(dw, numericGradient(forward, 1, valuesOf(dy)));
});

const ATTRS = "window={size=2}, dim_labels=bf0_oi0->bf0";
const x = array("f32[1,1,3]", [1, 2, -4]);
const w = array("f32[2,1,2]", [1, 1, 2, -1]);
const bias = array("f32[2]", [1, -1]);

test.each([
  ["kNone", (y) => y],
  ["kRelu", (y) => Math.max(y, 0)],
  ["2", (y) => Math.max(y, 0)],
  ["kRelu6", (y) => Math.min(Math.max(y, 0), 6)],
  ["kElu", (y) => (y > 0 ? y : Math.expm1(y))],
  ["kLeakyRelu", (y) => (y > 0 ? y : y / 4)],
  ["kSigmoid", (y) => 1 / (1 + Math.exp(-y))],
  ["kTanh", Math.tanh],
])("scales, adds a side input and a bias, and activates by %s", async (activation_mode, activation) => {
  const settings = { activation_mode, conv_result_scale: 2, side_input_scale: 0.5, leakyrelu_alpha: 0.25 };
  const side = array("f32[1,2,2]", [2, 4, 6, 8]);
  const [y] = await runCall(convolution("BiasActivationForward", "f32[1,2,2]", [x, w, bias, side], ATTRS, settings));
  expectClose(y, [8, -1, 2, 19].map(activation));
});

test("bytes are summed exactly, then rounded and saturated", async () => {
  const operands = [array("s8[1,1,3]", [100, 3, -100]), array("s8[2,1,2]", [100, 1, 0, 1])];
  expect((await runCall(convolution("Forward", "f32[1,2,2]", operands, ATTRS)))[0]).toEqual([10003, 200, 3, -100]);
  const fused = convolution("BiasActivationForward", "s8[1,2,2]", [...operands, bias], ATTRS, {
    conv_result_scale: 0.25,
  });
  expect((await runCall(fused))[0]).toEqual([127, 51, 0, -26]);
});

const narrow = [x, w].map((each) => array(printShape(each.shape).replace("f32", "f8e4m3fn"), valuesOf(each)));
const graph = (serialized_graph, rest) =>
  convolution("ForwardGraph", "f8e4m3fn[1,2,2], f32[]", [...narrow, ...rest], ATTRS, { serialized_graph });

test("a graph takes the operands that its steps lack in order, and saturates", async () => {
  const steps = "4:[f32]conv();9:[f32]invscale(4);7:[f32]add(9);5:[f32]max(7,4);6:[f8e4m3fn]scale(5);8:[f32]amax(5);";
  const rest = [array("f32[]", [0.5]), array("f32[1,2,2]", [1, 1, 1, 1]), array("f32[]", [32])];
  expect(await runCall(graph(steps, rest))).toEqual([[224, -64, 32, 448], [17], []]);
});

test("refuses what it cannot compute", () => {
  const fused = (settings) => convolution("BiasActivationForward", "f32[1,2,2]", [x, w, bias], ATTRS, settings);
  expectFault(fused({ activation_mode: "kReluX" }), "unknown-target", "kReluX");
  expectFault(fused({ reordered_int8_nchw_vect: true }), "unknown-target", "packed in vectors");
  expectFault(graph("1:[f32]conv();2:[f32]swish(1);", []), "unknown-target", "unknown step");
  expectFault(fused({ side_input_scale: 1 }), "invalid", "it needs 4 operands");
  expectFault(convolution("Forward", "f32[1,2,2]", [x, w], undefined), "invalid", "needs dim_labels");
  expectFault(
    convolution("Forward", "f32[1,2,2]", [x, w], ATTRS, { conv_result_scale: 2 }),
    "invalid",
    "takes a scale",
  );
  const gradient = convolution("BackwardInput", "f32[1,1,4]", [array("f32[1,2,2]"), w], ATTRS);
  expectFault(gradient, "invalid", "its window does not convolve f32[1,1,4]");
});
