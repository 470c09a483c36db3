import { expect, test } from "vitest";
import { valuesOf } from "../../src/index.js";
import { array, expectClose, numericGradient, runCall } from "../support/library-calls.js";

const norm = (kind, results, operands) => ({
  target: "__cudnn$norm",
  result: `(${results.join(", ")}, u8[0])`,
  operands,
  config: { cudnn_norm_backend_config: { epsilon: 3, kind } },
});

test("normalizes each sample, and for training gives its mean and inverse deviation", async () => {
  const operands = [array("f32[2,2,1,1]", [1, 3, 4, 4]), array("f32[1,2,1,1]", [2, 4]), array("f32[1,2,1,1]", [5, 7])];
  expect(await runCall(norm("LAYER_FWD_INFER", ["f32[2,2,1,1]"], operands))).toEqual([[4, 9, 5, 7], []]);
  const [, mean, inverse] = await runCall(
    norm("LAYER_FWD_TRAIN", ["f32[2,2,1,1]", "f32[2,1,1,1]", "f32[2,1,1,1]"], operands),
  );
  expect(mean).toEqual([2, 4]);
  expectClose(inverse, [0.5, 1 / Math.sqrt(3)]);
});

test("backward gives the gradients of forward", async () => {
  const whole = "f64[3,2,2,1]";
  const perFeature = "f64[1,2,2,1]";
  const perSample = "f64[3,1,1,1]";
  const x = array(whole, 1);
  const scale = array(perFeature, 2);
  const dy = array(whole, 3);
  const forward = norm("LAYER_FWD_TRAIN", [whole, perSample, perSample], [x, scale, array(perFeature, 4)]);
  const [, mean, inverse] = await runCall(forward);
  const operands = [x, scale, dy, array(perSample, mean), array(perSample, inverse)];
  const gradients = await runCall(norm("LAYER_BWD", [whole, perFeature, perFeature], operands));
  for (const i of [0, 1, 2]) expectClose(gradients[i], numericGradient(forward, i, valuesOf(dy)));
});
