import { ensure, fail, suggestion } from "../../ir/error.js";
import { asArrayLiteral, scalarLiteral, tupleLiteral, zeroLiteral, type Literal } from "../../ir/literal.js";
import { at } from "../../ir/lists.js";
import { printShape, sameShape, subshape } from "../../ir/shape.js";
import { mismatch } from "../arguments.js";
import type { CustomCall } from "../context.js";
import { inPrecisionOf } from "../map-elements.js";
import { oneOrMany, unsupported, type Kernels } from "./kernel.js";
import { boundedSize, resized } from "./movement.js";
import { topK } from "./sorting.js";

const annotation: CustomCall = (operands, { shape }): Literal => inPrecisionOf(shape, oneOrMany(operands));

/** Targets that say where or how a value lies, and leave it as it is. */
export const ANNOTATIONS = [
  "Sharding",
  "ShardingGroup",
  "ShardBarrierFrom",
  "ShardBarrierTo",

  "LayoutConstraint",
  "annotate_device_placement",
  "MoveToHost",
  "MoveToDevice",
  "PinToDevice",
  "Pin",
  "Unpin",
  "xla.sdy.FuncResultSharding",
  "xla.sdy.PropagationBarrier",
];

/** The edges of a `shard_map`, which change nothing only if it has one shard. */
const SHARD_BOUNDARIES = [
  "SPMDFullToShardShape",
  "SPMDShardToFullShape",
  "xla.sdy.GlobalToLocalShape",
  "xla.sdy.LocalToGlobalShape",
];

const shardBoundary: CustomCall = (operands, instr) => {
  ensure(
    sameShape(oneOrMany(operands).shape, instr.shape),
    () => "a manually sharded region runs only once it is partitioned; use a dump from after XLA's optimizations",
  );
  return oneOrMany(operands);
};

/** Gives a dynamic array at its bounds, and then its sizes. */
const padToStatic: CustomCall = (operands, { shape }) => {
  const input = asArrayLiteral(at(operands, 0));
  const sizes = input.shape.dims.map((size) => scalarLiteral("s32", size));
  return tupleLiteral([resized(input, subshape(shape, [0]).dims), ...sizes]);
};

const sliceToDynamic: CustomCall = (operands) => {
  const input = asArrayLiteral(at(operands, 0));
  return resized(
    input,
    input.shape.dims.map((bound, d) => boundedSize(at(operands, d + 1), bound)),
  );
};

export const BUILT_IN_CUSTOM_CALLS: ReadonlyMap<string, CustomCall> = new Map([
  ...ANNOTATIONS.map((target): [string, CustomCall] => [target, annotation]),
  ...SHARD_BOUNDARIES.map((target): [string, CustomCall] => [target, shardBoundary]),
  ["PadToStatic", padToStatic],
  ["SliceToDynamic", sliceToDynamic],
  ["AllocateBuffer", (_, { shape }) => zeroLiteral(shape)],
  ["CreateBuffer", (_, { shape }) => zeroLiteral(shape)],
  [
    "TopK",
    (operands, { shape }) => {
      const [input, k] = [asArrayLiteral(at(operands, 0)), subshape(shape, [0]).dims.at(-1) ?? 0];
      ensure(k <= (input.shape.dims.at(-1) ?? -1), () => `cannot take the top ${k} of ${printShape(input.shape)}`);
      return topK(input, k, "largest");
    },
  ],
]);

export const customCallKernels: Kernels<"custom-call" | "unknown"> = {
  "custom-call"(operands, instr, { options: { customCalls = {} } }) {
    const target = instr.attrs.custom_call_target;
    const implementation = Object.hasOwn(customCalls, target) ? customCalls[target] : BUILT_IN_CUSTOM_CALLS.get(target);
    if (!implementation) {
      const hint = suggestion(target, [...Object.keys(customCalls), ...BUILT_IN_CUSTOM_CALLS.keys()]);
      fail(`unknown custom call target "${target}"${hint || "; give it an implementation in the customCalls option"}`);
    }
    const result = implementation(operands, instr);
    const fault = mismatch(result, instr.shape);
    return fault ? fail(`the result of "${target}": ${fault}`) : result;
  },

  unknown: unsupported("its opcode or one of its attributes is unknown"),
};
