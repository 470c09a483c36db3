// The computations that async ops wrap, and the threads that they give them.
import { isSugared } from "../ir/async.js";
import { Computation } from "../ir/computation.js";
import { ensure } from "../ir/error.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { isUnbound } from "../ir/ops/async.js";
import { AnyOp, type AnyAttrs } from "../ir/ops/index.js";
import { elementsOf, subshape, type Shape } from "../ir/shape.js";

/** A computation that applies one op to its parameters. */
export function asyncWrapper(
  op: AnyOp,
  operands: readonly Shape[],
  attrs: AnyAttrs,
  shape: Shape,
  offset: number,
): Computation {
  const graph = new Computation("async_wrapped");
  graph.offset = offset;
  const parameters = operands.map((operand) => addParameter(graph, operand));
  graph.setRoot(graph.add(op, shape, parameters, attrs));
  graph.root.offset = offset;
  return graph;
}

function addParameter(wrapper: Computation, shape: Shape): Instruction {
  const parameter = wrapper.emit("parameter", [], { number: wrapper.parameterCount }, shape);
  parameter.name = "async_param";
  parameter.offset = wrapper.offset;
  return parameter;
}

/** Gives the op in an `asyncWrapper` the arguments and the result that a later link of its chain is the first to state. */
export function bindLate(wrapper: Computation, link: Instruction): void {
  const { root } = wrapper;
  const isDone = link.opcode === "async-done";
  const listed = link.operands.length === 1 ? [] : elementsOf(subshape(link.shape, [0]));
  const late = listed.slice(wrapper.parameterCount).map((shape) => addParameter(wrapper, shape));
  const stated = isDone ? link.shape : subshape(link.shape, [1]);
  const shape = isUnbound(root.shape) && !isUnbound(stated) ? stated : root.shape;
  if (late.length === 0 && shape === root.shape) return;
  wrapper.rebuild(root, { operands: [...operandsOf(root), ...late], shape });
}

/** An update or a done may repeat what its start says, but not contradict it. */
export function ensureSameChain(start: Instruction<"async-start">, wrapped: AnyOp | undefined, given: AnyAttrs): void {
  const { calls, async_execution_thread: thread } = start.attrs;
  ensure(
    !wrapped || wrapped === calls.root.op,
    () => `${start.name} starts ${calls.root.opcode}, not ${wrapped?.opcode}`,
  );
  ensure((given.calls ?? calls) === calls, () => `calls must be ${calls.name}, as in ${start.name}`);
  ensure(
    (given.async_execution_thread ?? thread) === thread,
    () => `async_execution_thread must be "${thread}", as in ${start.name}`,
  );
}

/** What a start calls runs on its thread, down to the next async op, and its root bears the start's frontend attributes. */
export function passDown({ attrs, frontendAttributes }: Instruction<"async-start">): void {
  const { calls, async_execution_thread } = attrs;
  if (frontendAttributes && !isSugared(calls) && !calls.root.frontendAttributes) {
    calls.annotate(calls.root, { frontend_attributes: frontendAttributes });
  }
  const reached = new Set([calls]);
  for (const graph of reached) {
    graph.executionThread = async_execution_thread;
    for (const site of graph.callSites()) {
      if (site.callKind !== "async") for (const callee of site.callees) reached.add(callee);
    }
  }
}
