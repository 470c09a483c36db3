import { operandsOf, type Instruction } from "./instruction.js";

let lastMark = 0;

function allMarked(instructions: readonly Instruction[], mark: number): boolean {
  for (let i = 0; i < instructions.length; i++) if (instructions[i]!.mark !== mark) return false;
  return true;
}

/** Everything that `starts` depend on, operands and control predecessors first, in the order that XLA visits them. */
export function dependencyOrder(starts: readonly Instruction[]): Instruction[] {
  const entered = ++lastMark;
  const finished = ++lastMark;
  const order: Instruction[] = [];
  const stack: Instruction[] = [];
  for (let place = 0; place < starts.length; place++) {
    const start = starts[place]!;
    if (start.mark >= entered) continue;
    // Most starts come in order already.
    if (!start.control && allMarked(operandsOf(start), finished)) {
      start.mark = finished;
      order.push(start);
      continue;
    }
    for (let top: Instruction | undefined = start; top; top = stack.pop()) {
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
