// Making an async collective work in another type: converts go before its start and after its done.
import {
  builderOf,
  copyComputation,
  operandsOf,
  type Computation,
  type Instruction,
  type Shape,
} from "../../toolkit/index.js";

type Retyped = (shape: Shape) => Shape;
type Adapted = (callee: Computation) => Computation;

/** A start that does not lead straight to its done, as in a pipelined loop, keeps its type. */
export function retypeAsync(start: Instruction, retyped: Retyped, adapted: Adapted): void {
  const [done, ...others] = start.users();
  if (done?.async?.role !== "done" || others.length > 0 || start.isRoot) return;
  const graph = start.parent;
  const b = builderOf(graph);
  const operands = operandsOf(start).map((operand) => b.convertLike(operand, retyped(operand.shape)));
  graph.rebuild(start, { operands, callee: adapted, shape: retyped(start.shape) });
  graph.replace(done, () => {
    const heir = graph.clone(done, { shape: retyped(done.shape) });
    return { result: b.convertLike(heir, done.shape), heir };
  });
}

/** A copy of the computation that wraps `collective`, in the other type throughout. */
export function wrapperFor(collective: Instruction, retyped: Retyped, adapted: Adapted): Computation {
  const wrapper = copyComputation(collective.parent);
  for (const instr of wrapper.instructions()) wrapper.rebuild(instr, { callee: adapted, shape: retyped(instr.shape) });
  return wrapper;
}
