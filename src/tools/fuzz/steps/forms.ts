// Idioms that give an op one of its rarer forms, which some pass is there to remove.
import type { Builder } from "../../../builder/builder.js";
import { componentType, isComplex, isFloat, isInteger, typeInfo } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, omit, pick, range } from "../../../ir/lists.js";
import { identityOf } from "../../../ir/reducers.js";
import { arrayShape, tupleShape, type Shape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { combiner } from "./combiners.js";
import { contractionSteps } from "./contractions.js";
import { indexingSteps } from "./indexing.js";
import { axesOf, movementSteps } from "./movement.js";
import { dominant } from "./numerics.js";
import { reductionIdioms, reductionSteps } from "./reductions.js";
import { laidOut } from "./values.js";

const TRIES = 12;

/** Takes a step again and again until its result is of the wanted kind. */
const until =
  (step: Step, isWanted: (result: Instruction) => boolean): Step =>
  (g, x) => {
    for (const _ of range(TRIES)) {
      const result = g.attempt(() => {
        const made = step(g, x);
        return made && isWanted(made) && made;
      });
      if (result) return result;
    }
    return undefined;
  };

/** `x` repeated along one dimension, to make that longer than a block or a window. */
function lengthened(g: Grower, x: Instruction, axis: number): Instruction {
  const copies = Math.ceil(g.dice.between(33, 70) / Math.max(at(x.dims, axis), 1));
  return g.emit.concatenate(
    range(copies).map(() => x),
    axis,
  );
}

const customCall = (b: Builder, custom_call_target: string, operands: Instruction[], shape: Shape): Instruction =>
  b.emit("custom-call", operands, { custom_call_target }, shape);

const isMatrix = ({ type, dims }: Instruction): boolean => isFloat(componentType(type)) && dims.length >= 2;

export const formIdioms = {
  batchedGather: until(indexingSteps.gather, (r) => r.opcode === "gather" && r.attrs.operand_batching_dims.length > 0),
  batchedScatter: until(indexingSteps.scatter, (r) => r.opcode === "scatter" && r.attrs.input_batching_dims.length > 0),
  groupedConvolution: until(
    contractionSteps.convolution,
    (r) => r.opcode === "convolution" && r.attrs.feature_group_count * r.attrs.batch_group_count > 1,
  ),
  otherWidth: (g, x) => {
    const type = g.dice.oneOf(["u8", "s16", "u32", "s64"] as const);
    const parts = isInteger(x.type) && typeInfo[x.type].bits !== typeInfo[type].bits && g.emit.bitcastConvert(x, type);
    return parts && (g.dice.chance(0.5) ? parts : g.emit.bitcastConvert(g.emit.not(parts), x.type));
  },
  shuffledBroadcast: (g, x) => {
    const dims = [...x.dims, g.size()];
    const order = g.dice.shuffled(range(dims.length));
    const dimensions = axesOf(x).map((d) => order.indexOf(d));
    return g.emit("broadcast", [x], { dimensions }, arrayShape(x.type, pick(dims, order)));
  },
  vectorOfStarts: (g, x) => {
    const starts = g.like("s32", [x.dims.length]);
    const part = g.emit("dynamic-slice", [x, starts], {
      dynamic_slice_sizes: x.dims.map((size) => Math.ceil(size / 2)),
    });
    return g.dice.chance(0.5) ? part : g.emit("dynamic-update-slice", [g.twin(x), part, starts]);
  },
  bareConditional: (g, x) => {
    if (g.depth > 0) return undefined;
    const branches = range(2).map(() => g.callee([x.shape], (inner) => inner.twin(x), { grid: undefined }));
    return g.emit("conditional", [g.like("pred", []), x, g.twin(x)], { branch_computations: branches });
  },
  reduceOfLayout: (g, x) =>
    g.dice.oneOf<Step>([reductionSteps.reduce, reductionIdioms.argmax])(g, g.emit("copy", [x], {}, laidOut(g, x))),
  reshapeOfLayout: (g, x) => {
    const result = movementSteps.reshape(g, g.emit("copy", [x], {}, laidOut(g, x)));
    return result && g.emit("reshape", [result], {}, laidOut(g, x));
  },
  longReduce: (g, x) => {
    const axis = g.dice.oneOf(axesOf(x));
    const dimensions = [axis, ...g.dice.someOf(omit(axesOf(x), [axis]))];
    return g.emit.reduce(lengthened(g, x, axis), g.like(x.type, []), dimensions, combiner(g, x.type));
  },
  cumulative: (g, x) => {
    const axis = g.dice.oneOf(axesOf(x));
    const long = lengthened(g, x, axis);
    const size = at(long.dims, axis);
    const span = g.dice.chance(0.5) ? { size, padLow: size - 1 } : { size, padHigh: size - 1 };
    const opcode = x.type === "pred" ? "or" : isComplex(x.type) ? "add" : g.dice.oneOf(["add", "maximum"] as const);
    const init = g.emit.splat(arrayShape(x.type), identityOf(opcode, x.type));
    const window = axesOf(x).map((d) => (d === axis ? span : {}));
    return g.emit.sliceInDim(
      g.emit.reduceWindow(long, init, window, combiner(g, x.type, opcode)),
      size - 3,
      size,
      axis,
    );
  },
  qr: (g, x) => {
    if (!isMatrix(x)) return undefined;
    const a = dominant(g, x, at(x.dims, x.dims.length - 1));
    const shape = tupleShape([a.shape, arrayShape(a.type, a.dims.slice(0, -1))]);
    const factors = customCall(g.emit, "Qr", [a], shape);
    const parts = [0, 1].map((i) => g.emit.getTupleElement(factors, i));
    return g.emit.add(at(parts, 0), customCall(g.emit, "ProductOfElementaryHouseholderReflectors", parts, a.shape));
  },
  /** Only the values, since the vectors' signs are free. */
  eigenvalues: (g, x) => {
    if (!isMatrix(x)) return undefined;
    const a = dominant(g, x, at(x.dims, x.dims.length - 1));
    const shape = tupleShape([a.shape, arrayShape(componentType(a.type), a.dims.slice(0, -1))]);
    const call = customCall(g.emit, "Eigh", [a], shape);
    g.graph.annotate(call, { backend_config: `"${g.dice.between(0, 1)},1,100,1e-6"` });
    return g.emit.getTupleElement(call, 1);
  },
} satisfies Record<string, Step>;
