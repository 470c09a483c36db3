import { expect, test } from "vitest";
import { moduleStats, parseModule, valuesOf } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { array, callText, expectClose, expectFault, numericGradient, runCall } from "../support/library-calls.js";

const BATCH = 2;
const HEADS = 4;
const QUERIES = 3;
const KEYS = 4;
const FEATURES = 2;
const QUERY_LENGTHS = [2, 3];
const KEY_LENGTHS = [3, 1];
const SCALE = 0.75;

const doubles = (...dims) => `f64[${dims.join()}]`;
/** Operands are [batch, position, heads, features], and results have their heads before their positions. */
const operandShape = (positions, heads) => doubles(BATCH, positions, heads, FEATURES);
const resultShape = (positions, heads) => doubles(BATCH, heads, positions, FEATURES);
const STATISTICS = doubles(BATCH, HEADS, QUERIES);
const indices = (...sizes) =>
  sizes.reduce((all, size) => all.flatMap((index) => range(size).map((i) => [...index, i])), [[]]);
const swapMiddle = (values, outer, inner) =>
  indices(BATCH, inner, outer, FEATURES).map(([b, i, o, f]) => values[((b * outer + o) * inner + i) * FEATURES + f]);

const dot = (lhs, rhs, lhsBatch) => ({
  lhs_contracting_dimensions: [lhs],
  rhs_contracting_dimensions: [rhs],
  lhs_batch_dimensions: lhsBatch,
  rhs_batch_dimensions: [0, 2],
});
const FORWARD = { bmm1_dot_dimension_numbers: dot(3, 3, [0, 2]), bmm2_dot_dimension_numbers: dot(3, 1, [0, 1]) };
const BACKWARD = {
  bmm1_grad_gemm1_dot_dimension_numbers: dot(2, 1, [0, 1]),
  bmm1_grad_gemm2_dot_dimension_numbers: dot(3, 1, [0, 1]),
  bmm2_grad_gemm1_dot_dimension_numbers: dot(2, 1, [0, 1]),
  bmm2_grad_gemm2_dot_dimension_numbers: dot(3, 3, [0, 2]),
};

function forwardCall({ keyHeads = HEADS, biasDims, ...settings }) {
  const inputs = [operandShape(QUERIES, HEADS), operandShape(KEYS, keyHeads), operandShape(KEYS, keyHeads)];
  if (biasDims) inputs.push(doubles(...biasDims, QUERIES, KEYS));
  const lengths = settings.mask_type?.startsWith("PADDING") ? [QUERY_LENGTHS, KEY_LENGTHS] : [];
  return {
    target: biasDims ? "__cudnn$fmhaScaleBiasSoftmax" : "__cudnn$fmhaSoftmax",
    result: `(${resultShape(QUERIES, HEADS)}, ${STATISTICS}, u8[0])`,
    operands: [...inputs.map((shape, i) => array(shape, i + 1)), ...lengths.map((each) => array("s32[2]", each))],
    config: { cudnn_fmha_backend_config: { fmha_scale: SCALE, is_flash_attention: true, ...FORWARD, ...settings } },
  };
}

/** One query at a time. */
function reference({ keyHeads = HEADS, biasDims, mask_type = "", sliding_window_length = Infinity }, operands) {
  const [q, k, v, bias] = operands.map(valuesOf);
  const rows = indices(BATCH, HEADS, QUERIES).map(([b, h, t]) => {
    const ofKey = (values, s, f) =>
      values[((b * KEYS + s) * keyHeads + Math.floor((h * keyHeads) / HEADS)) * FEATURES + f];
    const seen = range(KEYS)
      .filter((s) => !mask_type.endsWith("CAUSAL") || (s <= t && t - s < sliding_window_length))
      .filter((s) => !mask_type.startsWith("PADDING") || (s < KEY_LENGTHS[b] && t < QUERY_LENGTHS[b]));
    const weights = seen.map((s) => {
      const terms = range(FEATURES).map((f) => q[((b * QUERIES + t) * HEADS + h) * FEATURES + f] * ofKey(k, s, f));
      const offset = biasDims
        ? bias[(((b % biasDims[0]) * biasDims[1] + (h % biasDims[1])) * QUERIES + t) * KEYS + s]
        : 0;
      return Math.exp(SCALE * terms.reduce((x, y) => x + y) + offset);
    });
    const total = weights.reduce((x, y) => x + y, 0);
    const output = range(FEATURES).map((f) => seen.reduce((y, s, i) => y + (weights[i] / total) * ofKey(v, s, f), 0));
    return { output, logarithm: Math.log(total) };
  });
  return [rows.flatMap(({ output }) => output), rows.map(({ logarithm }) => logarithm)];
}

test.each([
  {},
  { keyHeads: 2, mask_type: "CAUSAL", biasDims: [1, HEADS] },
  { keyHeads: 1, mask_type: "PADDING", biasDims: [BATCH, 1] },
  { keyHeads: 2, mask_type: "PADDING_CAUSAL" },
  { keyHeads: 1, mask_type: "CAUSAL", sliding_window_length: 2 },
])("forward is plain attention, and backward is its gradient: %j", async (form) => {
  const { keyHeads = HEADS, biasDims, ...settings } = form;
  const forward = forwardCall(form);
  const [output, statistics] = await runCall(forward);
  const [wantedOutput, wantedStatistics] = reference(form, forward.operands);
  expectClose(output, wantedOutput);
  expectClose(statistics, wantedStatistics);

  const ofOutput = array(operandShape(QUERIES, HEADS), 9);
  const saved = array(operandShape(QUERIES, HEADS), swapMiddle(output, HEADS, QUERIES));
  const inputCount = biasDims ? 4 : 3;
  const results = [resultShape(QUERIES, HEADS), resultShape(KEYS, keyHeads), resultShape(KEYS, keyHeads)];
  if (biasDims) results.push(doubles(...biasDims, QUERIES, KEYS));
  const gradients = await runCall({
    target: `${forward.target}Backward`,
    result: `(${results.join(", ")}, u8[0])`,
    operands: forward.operands.toSpliced(inputCount, 0, saved).toSpliced(3, 0, array(STATISTICS, statistics), ofOutput),
    config: { cudnn_fmha_backend_config: { fmha_scale: SCALE, ...BACKWARD, ...settings } },
  });
  const weights = swapMiddle(valuesOf(ofOutput), QUERIES, HEADS);
  const numeric = (i) => numericGradient(forward, i, weights);
  expectClose(gradients[0], swapMiddle(numeric(0), QUERIES, HEADS));
  for (const i of [1, 2]) expectClose(gradients[i], swapMiddle(numeric(i), KEYS, keyHeads));
  if (biasDims) expectClose(gradients[3], numeric(3));
});

test("inference has no statistics, and older releases have a flag for the causal mask", async () => {
  const call = { ...forwardCall({ is_causal_mask: true }), result: `(${resultShape(QUERIES, HEADS)}, u8[2])` };
  const [output, workspace] = await runCall(call);
  expectClose(output, reference({ mask_type: "CAUSAL" }, call.operands)[0]);
  expect(workspace).toEqual([0, 0]);
});

test.each([
  [{ dropout_rate: 0.1 }, "dropout"],
  [{ max_seg_per_batch: 2 }, "packed"],
  [{ is_paged_attention: true }, "paged"],
  [{ mask_type: "ALIBI" }, "ALiBi"],
  [{ sliding_window_length: 2 }, "no causal mask"],
  [{ soft_cap: 30 }, '"soft_cap"'],
])("refuses %j", (form, reason) => expectFault(forwardCall(form), "unknown-target", reason));

test("a call that cannot run still has its cost", () => {
  const { flops } = moduleStats(parseModule(callText(forwardCall({ dropout_rate: 0.1, keyHeads: 2 }))));
  expect(flops).toBe(2 * 2 * BATCH * HEADS * QUERIES * KEYS * FEATURES);
});

test("heads that do not divide are a located error", () => {
  expectFault(forwardCall({ keyHeads: 3 }), "invalid", "4 heads of queries cannot share 3");
});
