// `negate-start` and its kin, and the threads that async ops give to what they call.
import { Computation } from "../ir/computation.js";
import { ensure } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { hasAsyncSugar, isSugared } from "../ir/async.js";
import { findOp, opOf, type AnyAttrs, type AnyOp } from "../ir/ops/index.js";
import type { Shape } from "../ir/shape.js";

/** The async op that an opcode such as `negate-start` stands for, and the op that it wraps. */
export function desugar(opcode: string): { readonly op: AnyOp; readonly wrapped: AnyOp } | undefined {
  const [, inner = "", stage] = /^(.+)-(start|update|done)$/.exec(opcode) ?? [];
  const wrapped = findOp(inner);
  if (!wrapped || !hasAsyncSugar(wrapped)) return undefined;
  return { op: opOf(stage === "start" ? "async-start" : stage === "update" ? "async-update" : "async-done"), wrapped };
}

/** A computation that applies one op to its parameters. */
export function wrap(
  op: AnyOp,
  operands: readonly Shape[],
  attrs: AnyAttrs,
  shape: Shape,
  offset: number,
): Computation {
  const graph = new Computation("async_wrapped");
  const parameters = operands.map((operand, number) => graph.emit("parameter", [], { number }, operand));
  for (const parameter of parameters) parameter.name = "async_param";
  graph.setRoot(graph.add(op, shape, parameters, attrs));
  for (const item of [graph, ...graph.instructions()]) item.offset = offset;
  return graph;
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
export function passDown({ attrs: { calls, async_execution_thread }, notes }: Instruction<"async-start">): void {
  const { frontend_attributes } = notes;
  if (frontend_attributes && !isSugared(calls) && !calls.root.notes.frontend_attributes)
    calls.annotate(calls.root, { frontend_attributes });
  const reached = new Set([calls]);
  for (const graph of reached) {
    graph.executionThread = async_execution_thread;
    for (const site of graph.callSites()) {
      if (site.opcode !== "async-start") for (const callee of site.callees) reached.add(callee);
    }
  }
}
