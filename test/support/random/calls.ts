// Steps that call computations, which are grown in their turn.
import { range } from "../../../src/ir/lists.js";
import { arrayShape, tupleShape } from "../../../src/ir/shape.js";
import { buildComputation } from "../modules.js";
import { binary, binaryOpcodes } from "./elementwise.js";

const isTooDeep = (g) => g.depth >= 2;
const shapesOf = (values) => values.map(({ shape }) => shape);
const oneResult = (inner) => inner.recent();
const twoResults = (inner) => inner.emit("tuple", [inner.recent(), inner.recent()]);

export function call(g, x, times = g.dice.oneOf([1, 1, 2])) {
  if (isTooDeep(g)) return;
  const operands = [x, g.recent()];
  const to_apply = g.callee(shapesOf(operands), g.dice.oneOf([oneResult, twoResults]));
  if (times > 1) g.take(g.chain(g.emit("call", operands.map(g.twin), { to_apply })));
  return g.emit("call", operands, { to_apply });
}

export const sharedCall = (g, x) => call(g, x, 2);

export function fusion(g, x) {
  const shape = arrayShape(x.type, x.dims);
  const calls = buildComputation("fused", [shape, shape], (emit, [a, b]) => {
    const combine = (lhs, rhs) => emit(g.dice.oneOf(binaryOpcodes(g, x.type)), [lhs, rhs]);
    return combine(combine(a, b), a);
  });
  return g.emit("fusion", [x, g.twin(x)], { kind: "kLoop", calls });
}

export function conditional(g, x) {
  if (isTooDeep(g)) return;
  const operand = g.emit("tuple", [x, g.recent()]);
  const selector = g.like(g.dice.oneOf(["pred", "s32"]), []);
  const branches = range(selector.type === "pred" ? 2 : g.dice.between(1, 3));
  const finish = (inner) => inner.emit("tuple", [inner.twin(x), inner.twin(x)]);
  // Devices may take different branches, and would then wait for each other in vain.
  const branch_computations = branches.map(() => g.callee([operand.shape], finish, { grid: undefined }));
  return g.emit("conditional", [selector, ...branches.map(() => operand)], { branch_computations });
}

/** A map whose computation branches. */
export function branchingMap(g, x) {
  const branch = (b, value) => b.emit(g.dice.oneOf(binaryOpcodes(g, x.type)), [value, b.scalar(x.type, 3)]);
  const selectors = g.like(g.dice.oneOf(["pred", "s32"]), x.dims);
  const branches = range(selectors.type === "pred" ? 2 : g.dice.between(1, 3));
  return g.emit.map([selectors, x], (b, selector, value) =>
    b.conditional(
      selector,
      branches.map(() => [value, branch]),
    ),
  );
}

/** The last element of the state is only handed on, and the others may be computed from it. */
export function loop(g, x, limit = g.dice.between(0, 3)) {
  if (isTooDeep(g)) return;
  const constant = g.emit.splat(arrayShape(x.type, x.dims), 2);
  const carried = [x, g.recent(), g.dice.chance(0.5) ? constant : g.twin(x)];
  const state = tupleShape([arrayShape("s32"), ...shapesOf(carried)]);
  const condition = buildComputation("condition", [state], (emit, [p]) =>
    emit("compare", [emit.getTupleElement(p, 0), emit.scalar("s32", limit)], { direction: "LT" }),
  );
  const body = g.callee([state], (inner, [counter, first, second, invariant]) => {
    const combine = (lhs, rhs) => inner.emit(g.dice.oneOf(binaryOpcodes(g, x.type)), [lhs, rhs]);
    const update = (input) => g.dice.oneOf([() => input, () => inner.twin(input), () => binary(inner, input)])();
    const nextCounter = inner.emit("add", [counter, inner.emit.scalar("s32", 1)]);
    const nextFirst = g.dice.chance(0.6) ? combine(first, combine(invariant, invariant)) : update(first);
    return inner.emit("tuple", [nextCounter, nextFirst, update(second), invariant]);
  });
  const start = g.emit.scalar("s32", g.dice.between(0, 1));
  return g.emit("while", [g.emit("tuple", [start, ...carried])], { condition, body });
}

export const longLoop = (g, x) => loop(g, x, 3);
