// Where XLA's text, today's or older, says something in another way than the IR holds it.
import { hasAsyncSugar } from "../ir/async.js";
import { computation, ints, oneOf, required, type Attribute } from "../ir/attributes.js";
import { typeInfo } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import { layoutDetails } from "../ir/layout.js";
import { at, invert, isPermutation, pick, range } from "../ir/lists.js";
import { DEFAULT_COMPARISON } from "../ir/ops/elementwise.js";
import { AnyOp, findOp, type AnyAttrs, type Opcode } from "../ir/ops/index.js";
import {
  arrayShape,
  asArray,
  isArray,
  mapArrays,
  minorToMajor,
  subshape,
  TOKEN,
  tupleShape,
  type Shape,
} from "../ir/shape.js";

/** Opcodes of older XLAs, and what they mean today. */
export const RETIRED = new Map<string, { readonly opcode: Opcode; readonly attrs?: AnyAttrs }>([
  ["cross-replica-sum", { opcode: "all-reduce" }],
  ["equal-to", { opcode: "compare", attrs: { direction: "EQ" } }],
  ["not-equal-to", { opcode: "compare", attrs: { direction: "NE" } }],
  ["less-than", { opcode: "compare", attrs: { direction: "LT" } }],
  ["less-than-or-equal-to", { opcode: "compare", attrs: { direction: "LE" } }],
  ["greater-than", { opcode: "compare", attrs: { direction: "GT" } }],
  ["greater-than-or-equal-to", { opcode: "compare", attrs: { direction: "GE" } }],
]);

/** An instruction as it was written. */
export interface Written {
  shape: Shape | undefined;
  readonly operands: readonly Shape[];
  readonly given: Record<string, unknown>;
}

interface Spelling {
  /** Attributes that the text may carry, but the IR holds in another form or not at all. */
  readonly extra?: Readonly<Record<string, Attribute>>;
  /** Turns what was written into what the IR holds. A shape that it clears is inferred. */
  settle?(written: Written): void;
}

const chained: Spelling = { extra: { calls: computation, async_execution_thread: required("string") } };
const reducing: Spelling = {
  extra: { mode: oneOf("cross_replica", "cross_partition", "cross_replica_and_partition", "flattened_id") },
};
/** XLA takes these ops' shapes from their operands, whatever the text claims. */
const inferred: Spelling = {
  settle(written) {
    written.shape = undefined;
  },
};
const receiving = (...rest: Shape[]): Spelling => ({
  settle(written) {
    if (written.shape) written.shape = tupleShape([subshape(written.shape, [0]), ...rest]);
  },
});
const dropping = (name: string, value: unknown): Spelling => ({
  settle({ given }) {
    if (given[name] === value) given[name] = undefined;
  },
});

export const SPELLINGS: ReadonlyMap<string, Spelling> = new Map<Opcode, Spelling>([
  ["async-update", chained],
  ["async-done", chained],
  ["all-reduce", reducing],
  ["all-reduce-start", reducing],
  ["reduce-scatter", reducing],
  ["ragged-all-to-all", { extra: { dimensions: ints } }],
  ["after-all", inferred],
  ["add-dependency", inferred],
  ["send", inferred],
  ["send-done", inferred],
  ["recv-done", inferred],
  ["recv", receiving(arrayShape("u32"), TOKEN)],
  ["infeed", receiving(TOKEN)],
  ["reshape", dropping("inferred_dimension", -1)],
  ["dot", dropping("algorithm", "unset")],
  [
    "outfeed",
    {
      settle(written) {
        written.shape = TOKEN;
        written.given.outfeed_shape ??= written.operands[0];
      },
    },
  ],
  [
    "conditional",
    {
      extra: { true_computation: computation, false_computation: computation },
      settle({ given }) {
        const { true_computation: onTrue, false_computation: onFalse, branch_computations: branches } = given;
        ensure(
          branches ? !onTrue && !onFalse : !!onTrue && !!onFalse,
          () => "conditional needs either branch_computations, or true_computation and false_computation",
        );
        given.branch_computations ??= [onTrue, onFalse];
      },
    },
  ],
  [
    "custom-call",
    {
      extra: { to_apply: computation },
      settle({ given }) {
        if (given.to_apply) given.called_computations = [given.to_apply, given.called_computations ?? []].flat();
      },
    },
  ],
  [
    "compare",
    {
      extra: { order: oneOf("TOTAL", "PARTIAL") },
      settle({ given, operands: [lhs] }) {
        if (!lhs || !isArray(lhs)) return;
        const { kind } = typeInfo[lhs.type];
        if (given.order === "TOTAL" && kind === "float") given.type = "TOTALORDER";
        if (given.type === DEFAULT_COMPARISON[kind]) given.type = undefined;
      },
    },
  ],
  [
    "map",
    {
      settle({ given, operands, shape }) {
        const { dims } = shape ?? at(operands, 0);
        given.dimensions = range(dims.length);
      },
    },
  ],
  [
    "transpose",
    {
      // With no shape given, XLA picks the layout under which no byte moves.
      settle(written) {
        const { dimensions } = written.given;
        if (written.shape || !Array.isArray(dimensions)) return;
        const input = asArray(at(written.operands, 0));
        if (!isPermutation(dimensions, input.dims.length)) return;
        const layout = {
          minorToMajor: pick(invert(dimensions), minorToMajor(input)),
          details: input.layout?.details,
        };
        const dynamic = input.dynamic && pick(input.dynamic, dimensions);
        written.shape = arrayShape(input.type, pick(input.dims, dimensions), layout, dynamic);
      },
    },
  ],
]);

/** A constant has its literal's shape, which is never dynamic or packed. */
export const constantShape = (shape: Shape): Shape =>
  mapArrays(shape, (array) => {
    const { type, dims, layout, dynamic } = array;
    if (!dynamic && !layout?.details?.elementBits) return array;
    const details = layoutDetails({ ...layout?.details, elementBits: undefined });
    return arrayShape(type, dims, layout && { ...layout, details });
  });

/** The async op that an opcode such as `negate-start` stands for, and the op that it wraps. */
export function desugar(opcode: string): { readonly op: AnyOp; readonly wrapped: AnyOp } | undefined {
  const [, inner = "", stage] = /^(.+)-(start|update|done)$/.exec(opcode) ?? [];
  const wrapped = findOp(inner);
  const op = findOp(`async-${stage}`);
  return op && wrapped && hasAsyncSugar(wrapped) ? { op, wrapped } : undefined;
}
