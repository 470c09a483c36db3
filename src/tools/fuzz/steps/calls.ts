// Steps that call computations, which are grown in their turn.
import type { Builder } from "../../../builder/builder.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, range } from "../../../ir/lists.js";
import type { Opcode } from "../../../ir/ops/index.js";
import { arrayShape, isScalar, tupleShape, type Shape } from "../../../ir/shape.js";
import { REPLICATED, type Grower, type Step } from "../grower.js";
import { apply, binary, binaryOpcodes } from "./elementwise.js";
import { madeDynamic } from "./movement.js";
import { anyOperand } from "./values.js";

const shapesOf = (values: readonly Instruction[]): Shape[] => values.map(({ shape }) => shape);
const oneResult = (inner: Grower): Instruction => inner.recent();
const twoResults = (inner: Grower): Instruction => inner.emit.tuple([inner.recent(), inner.recent()]);

const nesting =
  (step: Step): Step =>
  (g, x) =>
    g.depth < 2 && step(g, x);

/** Some arithmetic on two values of one shape, in the computation that `b` builds. */
const combined = (g: Grower, b: Builder, lhs: Instruction, rhs: Instruction): Instruction =>
  apply(b, g.dice.oneOf(binaryOpcodes(g, lhs.type)), [lhs, rhs]);

function call(g: Grower, x: Instruction, times: number): Instruction {
  const operands = [x, ...range(g.operandCount(1)).map(() => anyOperand(g, x))];
  const to_apply = g.callee(shapesOf(operands), g.dice.oneOf([oneResult, twoResults]));
  const others = (): Instruction[] => operands.map(({ type, dims }) => g.like(type, dims));
  if (times > 1) g.take(g.chain(g.emit("call", others(), { to_apply })));
  return g.emit("call", operands, { to_apply });
}

function fusion(g: Grower, x: Instruction): Instruction {
  const operands = [x, g.twin(x)];
  const calls = g.emit.computation("fused", shapesOf(operands), (b, ...inputs) =>
    combined(g, b, combined(g, b, at(inputs, 0), at(inputs, 1)), at(inputs, 0)),
  );
  return g.emit("fusion", operands, { kind: "kLoop", calls });
}

function conditional(g: Grower, x: Instruction): Instruction {
  const isSelector = isScalar(x.shape) && (x.type === "pred" || x.type === "s32");
  const selector = isSelector ? x : g.like(g.dice.oneOf(["pred", "s32"]), []);
  const data = isSelector ? g.like(g.type(), g.dims()) : x;
  const count = g.operandCount(selector.type === "pred" ? 2 : g.dice.between(1, 3));
  const shared = g.dice.chance(0.6) && !g.orders && g.emit.tuple([data, anyOperand(g, data)]);
  const operands = range(count).map(() => shared || g.twin(data));
  const finish = (inner: Grower): Instruction => inner.emit.tuple([inner.twin(data), inner.twin(data)]);
  // Devices may take different branches, and would then wait for each other in vain.
  const branch_computations = operands.map(({ shape }) => g.callee([shape], finish, { grid: undefined }));
  return g.emit("conditional", [selector, ...operands], { branch_computations });
}

/** The last element of the state is only handed on, and the others may be computed from it. */
function loop(g: Grower, x: Instruction, limit: number): Instruction {
  const { dice, emit } = g;
  const carried = [x, anyOperand(g, x), dice.chance(0.5) ? emit.splat(x.shape, 2) : g.twin(x)];
  const state = tupleShape([arrayShape("s32"), ...shapesOf(carried)]);
  const comparison = dice.oneOf(["lt", "lt", "le"] as const);
  const condition = emit.computation("condition", [state], (b, ...inputs) =>
    b[comparison](b.getTupleElement(at(inputs, 0), 0), limit),
  );
  const body = g.callee([state], (inner, [counter = x, first = x, second = x, invariant = x]) => {
    const b = inner.emit;
    const update = (input: Instruction): Instruction =>
      dice.oneOf([() => input, () => inner.twin(input), () => binary(inner, input)])();
    const nextCounter = b.add(counter, dice.oneOf([1, 1, 1, 2]));
    const nextFirst = dice.chance(0.6) ? combined(g, b, first, combined(g, b, invariant, invariant)) : update(first);
    return b.tuple([nextCounter, nextFirst, update(second), invariant]);
  });
  return emit("while", [emit.tuple([emit.scalar("s32", dice.between(0, 1)), ...carried])], { condition, body });
}

/** A start, perhaps some work beside it, and its done. */
export function overlapped(g: Grower, start: Instruction, done: Opcode): Instruction {
  g.chain(start);
  if (g.dice.chance(0.3) && g.values.length > 0) g.take(g.emit("copy", [g.recent()]));
  return apply(g, done, [start]);
}

function asyncOp(g: Grower, x: Instruction, updates: number): Instruction {
  const calls = g.emit.computation("wrapped", [x.shape], (b, ...inputs) =>
    apply(b, x.type === "pred" ? "not" : "negate", inputs),
  );
  const shape = tupleShape([tupleShape([x.shape]), calls.root.shape, arrayShape("s32")]);
  const start = g.emit("async-start", [x], { calls }, shape);
  return overlapped(g, updates > 0 ? g.emit("async-update", [start]) : start, "async-done");
}

const asyncCopy: Step = (g, x) => overlapped(g, g.emit("copy-start", [x]), "copy-done");

function shardingMarker(g: Grower, x: Instruction): Instruction {
  const marker = g.emit("custom-call", [x], { custom_call_target: "Sharding" }, x.shape);
  g.graph.annotate(marker, { sharding: REPLICATED });
  return marker;
}

/** A dynamic array is padded to its bounds, and cut to its sizes again. */
function paddedAndCut(g: Grower, x: Instruction): Instruction {
  const dynamic = madeDynamic(g, x);
  const parts = [arrayShape(x.type, x.dims), ...x.dims.map(() => arrayShape("s32"))];
  const padded = g.emit("custom-call", [dynamic], { custom_call_target: "PadToStatic" }, tupleShape(parts));
  const [data = x, ...sizes] = parts.map((_, i) => g.emit.getTupleElement(padded, i));
  const operands = [g.dice.chance(0.8) ? data : x, ...sizes];
  return g.emit("custom-call", operands, { custom_call_target: "SliceToDynamic" }, dynamic.shape);
}

export const callSteps = {
  call: nesting((g, x) => call(g, x, g.dice.oneOf([1, 1, 2]))),
  fusion,
  conditional: nesting(conditional),
  while: nesting((g, x) => loop(g, x, g.dice.between(0, 3))),
  "custom-call": (g, x) => g.dice.oneOf([shardingMarker, paddedAndCut])(g, x),
  "async-start": (g, x) => asyncOp(g, x, 0),
  "async-update": (g, x) => asyncOp(g, x, 1),
  "async-done": (g, x) => asyncOp(g, x, 0),
  "copy-start": asyncCopy,
  "copy-done": asyncCopy,
} satisfies Record<string, Step>;

export const callIdioms = {
  shardingMarker,
  sharedCall: nesting((g, x) => call(g, x, 2)),
  longLoop: nesting((g, x) => loop(g, x, 3)),
  /** A map whose computation branches. */
  branchingMap: (g, x) => {
    const branch = (b: Builder, value = x): Instruction => combined(g, b, value, b.splat(value.shape, 3));
    const selectors = g.like(g.dice.oneOf(["pred", "s32"]), x.dims);
    const branches = range(selectors.type === "pred" ? 2 : g.dice.between(1, 3));
    return g.emit.map([selectors, x], (b, selector = x, value = x) =>
      b.conditional(
        selector,
        branches.map(() => [value, branch]),
      ),
    );
  },
} satisfies Record<string, Step>;
