import { operandsOf, type Instruction } from "./instruction.js";

let lastMark = 0;

/**
 * Everything that `starts` depend on, operands and control predecessors first, in the order that XLA visits them.
 * `starts` must not traverse a graph while it is read.
 */
export function dependencyOrder(starts: Iterable<Instruction>): Instruction[] {
  const entered = ++lastMark;
  const finished = ++lastMark;
  const order: Instruction[] = [];
  const stack: Instruction[] = [];
  for (const start of starts) {
    if (start.mark < entered) stack.push(start);
    for (let top = stack.pop(); top; top = stack.pop()) {
      if (top.mark >= entered) {
        if (top.mark === entered) order.push(top);
        top.mark = finished;
        continue;
      }
      top.mark = entered;
      stack.push(top);
      const operands = operandsOf(top);
      for (let i = operands.length - 1; i >= 0; i--) if (operands[i]!.mark < entered) stack.push(operands[i]!);
      if (top.control) for (const earlier of top.control.before) if (earlier.mark < entered) stack.push(earlier);
    }
  }
  return order;
}
