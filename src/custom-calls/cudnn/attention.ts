// Fused attention. Here every array is [batch, heads, position, features], and the scores are [batch, heads, query, key].
import type { Builder } from "../../builder/builder.js";
import { workingType } from "../../ir/element-type.js";
import { ensure } from "../../ir/error.js";
import { operandShapes, type Instruction } from "../../ir/instruction.js";
import { at, isPermutation, omit, pick, product, range } from "../../ir/lists.js";
import { elementsOf } from "../../ir/shape.js";
import { defineCustomCall } from "../define.js";
import { JsonSettings, readDotDimensions } from "../json-settings.js";
import { maxOver, plusStretched, scaled, sumOver } from "../layers.js";
import {
  ensureArrayOperands,
  ensureDims,
  isScratch,
  refuse,
  resultCount,
  withScratch,
  type Call,
} from "../library-calls.js";

const ROWS = [0, 1, 2];
const LOWEST_F32 = -3.4028234663852886e38;
const HINTS = [
  "algorithm",
  "intermediate_tensor_shape",
  "seed",
  "is_flash_attention",
  "force_deterministic",
  "bmm1_dot_dimension_numbers",
  "bmm2_dot_dimension_numbers",
  "bmm1_grad_gemm1_dot_dimension_numbers",
  "bmm1_grad_gemm2_dot_dimension_numbers",
  "bmm2_grad_gemm1_dot_dimension_numbers",
  "bmm2_grad_gemm2_dot_dimension_numbers",
];

/** The transpose that brings an operand to [batch, heads, position, features]. */
type Order = readonly number[];

interface Attention {
  /** Of the query, the key and the value; and backward, of the output and its gradient. */
  readonly orders: readonly Order[];
  readonly scale: number;
  readonly isBackward: boolean;
  readonly hasBias: boolean;
  readonly isCausal: boolean;
  /** Whether the last two operands give the lengths of each sample's queries and keys. */
  readonly isPadded: boolean;
  /** How many keys a query sees, counting back from its own position; 0 for all. */
  readonly windowLength: number;
  /** Why it cannot be computed, though its cost is known. */
  readonly obstacle: string | undefined;
}

/** An operand's dimensions are told by its part in one of the dots, which sums over its positions or its features. */
function readOrder(settings: JsonSettings, dot: string, side: "lhs" | "rhs", summed: "positions" | "features"): Order {
  const key = `${dot}_dot_dimension_numbers`;
  const dimensions = readDotDimensions(settings, key);
  const batch = dimensions[`${side}_batch_dims`];
  const contracting = dimensions[`${side}_contracting_dims`];
  const free = omit(range(4), [...batch, ...contracting]);
  const order = summed === "features" ? [...batch, ...free, ...contracting] : [...batch, ...contracting, ...free];
  ensure(
    batch.length === 2 && contracting.length === 1 && isPermutation(order, 4),
    () => `"${key}" must name two batch dimensions and one contracting dimension out of four`,
  );
  return order;
}

const readForwardOrders = (settings: JsonSettings): Order[] => [
  readOrder(settings, "bmm1", "lhs", "features"),
  readOrder(settings, "bmm1", "rhs", "features"),
  readOrder(settings, "bmm2", "rhs", "positions"),
];

const readBackwardOrders = (settings: JsonSettings): Order[] => [
  readOrder(settings, "bmm1_grad_gemm1", "rhs", "positions"),
  readOrder(settings, "bmm1_grad_gemm2", "rhs", "positions"),
  readOrder(settings, "bmm2_grad_gemm2", "rhs", "features"),
  readOrder(settings, "bmm2_grad_gemm1", "rhs", "positions"),
];

const readAttention = (instr: Call): Attention =>
  JsonSettings.read(instr, "cudnn_fmha_backend_config", (settings) => {
    settings.ignore(...HINTS);
    if (settings.boolean("is_paged_attention")) refuse("its keys and values are paged");
    const name = instr.attrs.custom_call_target;
    const isBackward = name.includes("Backward");
    const mask = settings.choice("mask_type", ["NO_MASK", "PADDING", "CAUSAL", "PADDING_CAUSAL", "ALIBI"]);
    // The flag counts only in releases from before there was a mask type.
    const isCausal = (settings.boolean("is_causal_mask") && !settings.has("mask_type")) || mask.endsWith("CAUSAL");
    const windowLength = Math.max(0, settings.integer("sliding_window_length"));
    const obstacles: [boolean, string][] = [
      [settings.float("dropout_rate") > 0, "its dropout uses cuDNN's own random numbers"],
      [settings.integer("max_seg_per_batch") > 1, "its sequences are packed"],
      [name.endsWith("F8"), "it is in 8-bit floats"],
      [mask === "ALIBI", "it has an ALiBi mask"],
      [windowLength > 0 && !isCausal, "its sliding window has no causal mask"],
      [instr.callees.length > 0, "it modifies its scores with a computation"],
      [elementsOf(instr.shape).slice(0, -1).some(isScratch), "its results are in the order of an older release"],
    ];
    return {
      orders: isBackward ? readBackwardOrders(settings) : readForwardOrders(settings),
      scale: settings.float("fmha_scale"),
      isBackward,
      hasBias: name.includes("Bias"),
      isCausal,
      isPadded: mask.startsWith("PADDING"),
      windowLength,
      obstacle: obstacles.find(([applies]) => applies)?.[1],
    };
  });

/** Joins the positions of the heads that share one of `count` heads of keys or values. */
function byGroup(b: Builder, x: Instruction, count: number): Instruction {
  const heads = at(x.dims, 1);
  ensure(heads % count === 0, () => `${heads} heads of queries cannot share ${count} of keys or values`);
  return b.reshape(x, [at(x.dims, 0), count, (heads / count) * at(x.dims, 2), at(x.dims, 3)]);
}

const perHead = (b: Builder, x: Instruction, y: Instruction, xSummed: number, ySummed: number): Instruction =>
  b.dot(x, y, {
    lhs_batch_dims: [0, 1],
    rhs_batch_dims: [0, 1],
    lhs_contracting_dims: [xSummed],
    rhs_contracting_dims: [ySummed],
  });

/** Sums the last dimension of `x`, which has a row for each query, with a dimension of the keys or the values. */
function timesShared(b: Builder, x: Instruction, shared: Instruction, dimension: number): Instruction {
  const result = perHead(b, byGroup(b, x, at(shared.dims, 1)), shared, 3, dimension);
  return b.reshape(result, x.dims.with(3, at(result.dims, 3)));
}

/** xᵀ · y, summed over all the queries that share one of `count` heads. */
const overQueries = (b: Builder, x: Instruction, y: Instruction, count: number): Instruction =>
  perHead(b, byGroup(b, x, count), byGroup(b, y, count), 2, 2);

/** -∞ where a query does not see a key. */
function masked(b: Builder, scores: Instruction, operands: readonly Instruction[], attention: Attention): Instruction {
  const { isCausal, isPadded, windowLength } = attention;
  if (!isCausal && !isPadded) return scores;
  const query = b.iota("s32", scores.dims, 2);
  const key = b.iota("s32", scores.dims, 3);
  const isWithin = (position: Instruction, lengths: Instruction): Instruction =>
    b.lt(position, b.reshape(b.convert(lengths, "s32"), [at(scores.dims, 0)]), [0]);
  const conditions = [];
  if (isCausal) conditions.push(b.le(key, query));
  if (windowLength > 0) conditions.push(b.lt(b.sub(query, key), windowLength));
  if (isPadded) {
    conditions.push(isWithin(query, at(operands, operands.length - 2)));
    conditions.push(isWithin(key, at(operands, operands.length - 1)));
  }
  const isSeen = conditions.reduce((all, next) => b.and(all, next));
  return b.select(isSeen, scores, -Infinity);
}

/** What both directions start from. */
interface Scored {
  readonly query: Instruction;
  readonly key: Instruction;
  readonly value: Instruction;
  readonly bias: Instruction | undefined;
  readonly scores: Instruction;
}

function score(b: Builder, operands: readonly Instruction[], attention: Attention): Scored {
  const type = workingType(at(operands, 0).type);
  const arranged = (i: number): Instruction => b.transpose(b.convert(at(operands, i), type), at(attention.orders, i));
  const query = arranged(0);
  const key = arranged(1);
  const bias = attention.hasBias ? at(operands, attention.isBackward ? 5 : 3) : undefined;
  const products = scaled(b, timesShared(b, query, key, 3), attention.scale);
  const scores = masked(b, bias ? plusStretched(b, products, bias) : products, operands, attention);
  return { query, key, value: arranged(2), bias, scores };
}

/** exp(scores - offset), which is 0 for a query that sees no key and so has an offset of -∞. */
const weightsOf = (b: Builder, scores: Instruction, offset: Instruction): Instruction =>
  b.exp(b.sub(scores, b.max(offset, LOWEST_F32), ROWS));

/** The output, and for training the logarithm of each row's sum of exponentials. */
function attend(b: Builder, { value, scores }: Scored, count: number): Instruction[] {
  const peak = maxOver(b, scores, [3]);
  const weights = weightsOf(b, scores, peak);
  const total = sumOver(b, weights, [3]);
  const output = b.div(timesShared(b, weights, value, 2), b.select(b.eq(total, 0), 1, total), ROWS);
  return count > 1 ? [output, b.add(peak, b.log(total))] : [output];
}

/** The operands are the query, key, value, logarithms, the output's gradient, any bias, and the output. */
function gradients(b: Builder, operands: readonly Instruction[], attention: Attention, count: number): Instruction[] {
  const { query, key, value, bias, scores } = score(b, operands, attention);
  const arranged = (i: number): Instruction =>
    b.transpose(b.convert(at(operands, i), scores.type), at(attention.orders, 3));
  const ofOutput = arranged(4);
  const output = arranged(bias ? 6 : 5);
  ensureDims(output, ofOutput.dims, "the output");
  ensureDims(at(operands, 3), pick(scores.dims, ROWS), "the softmax's statistics");

  const probabilities = weightsOf(b, scores, b.convert(at(operands, 3), scores.type));
  const ofProbabilities = timesShared(b, ofOutput, value, 3);
  const ofScores = b.mul(probabilities, b.sub(ofProbabilities, sumOver(b, b.mul(ofOutput, output), [3]), ROWS));
  const results = [
    scaled(b, timesShared(b, ofScores, key, 2), attention.scale),
    scaled(b, overQueries(b, ofScores, query, at(key.dims, 1)), attention.scale),
    overQueries(b, probabilities, ofOutput, at(value.dims, 1)),
  ];
  if (!bias || count === results.length) return results;
  const stretched = range(4).filter((d) => bias.dims[d] !== scores.dims[d]);
  return [...results, b.reshape(sumOver(b, ofScores, stretched), bias.dims)];
}

/** Those of the dots. Backward, the scores are computed again. */
function attentionFlops(instr: Call, { orders, isBackward }: Attention): number {
  const dimsOf = (i: number): number[] => pick(at(operandShapes(instr), i).dims, at(orders, i));
  const query = dimsOf(0);
  const value = dimsOf(2);
  const pairs = product(pick(query, ROWS)) * at(value, 2);
  return 2 * pairs * (isBackward ? 3 * at(query, 3) + 2 * at(value, 3) : at(query, 3) + at(value, 3));
}

export const attention = defineCustomCall({
  targets: [
    "__cudnn$fmhaSoftmax",
    "__cudnn$fmhaSoftmaxBackward",
    "__cudnn$fmhaScaleBiasSoftmax",
    "__cudnn$fmhaScaleBiasSoftmaxBackward",
    "__cudnn$fmhaSoftmaxDropout",
    "__cudnn$fmhaSoftmaxDropoutBackward",
    "__cudnn$fmhaScaleBiasSoftmaxDropout",
    "__cudnn$fmhaScaleBiasSoftmaxDropoutBackward",
    "__cudnn$fmhaSoftmaxF8",
    "__cudnn$fmhaSoftmaxBackwardF8",
  ],
  config: readAttention,
  check(instr, { obstacle, isBackward, hasBias, isPadded }) {
    if (obstacle !== undefined) refuse(obstacle);
    ensureArrayOperands(instr, (isBackward ? 6 : 3) + Number(hasBias) + (isPadded ? 2 : 0));
  },
  flops: attentionFlops,
  expand(operands, config, b, instr) {
    const count = resultCount(instr);
    const results = config.isBackward
      ? gradients(b, operands, config, count)
      : attend(b, score(b, operands, config), count);
    return withScratch(b, instr, results);
  },
});
