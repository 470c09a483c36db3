// Lets an update write into its operand when nothing can tell, so that a loop which fills a buffer is linear.
import type { Storage } from "../ir/element-type.js";
import type { Instruction } from "../ir/instruction.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { elementAt } from "./kernels/kernel.js";
import type { Frame } from "./machine.js";
import { copyOf } from "./strided.js";

/** About as many bytes are copied in the time it takes to look at one step. */
const BYTES_PER_STEP = 64;

/** Whether the instruction hands its operands to someone who may keep them: the host, a device or another machine. */
export const exposesOperands = (instr: Instruction): boolean =>
  instr.hasTrait("side-effect") ||
  instr.hasTrait("collective") ||
  instr.opcode === "custom-call" ||
  instr.opcode === "scan";

const holds = (value: Literal | undefined, data: Storage): boolean =>
  value?.kind === "tuple"
    ? value.elements.some((element) => holds(element, data))
    : value?.kind === "array" && value.data === data;

/** Whether the frame needs `data` once its current step is done. */
function readsLater({ plan, values, position, loopState }: Frame, data: Storage): boolean {
  if (holds(loopState, data) || holds(values[plan.root], data)) return true;
  // An async start puts its operands in its result.
  const next = plan.steps[position]!.instr.opcode === "async-start" ? position : position + 1;
  return plan.steps.slice(next).some(({ instr, operands }) =>
    operands.some((operand) => {
      const value = values[operand];
      return holds(value && instr.opcode === "get-tuple-element" ? elementAt(value, instr.attrs.index) : value, data);
    }),
  );
}

export class Overwriter {
  /** The copies made here that only the frames have seen. No argument or constant is among them. */
  readonly #private = new WeakSet<Storage>();

  constructor(readonly frames: readonly Frame[]) {}

  /** An operand of the running step, or a copy of it, that the step may change. */
  readonly writable = (array: ArrayLiteral): ArrayLiteral => {
    if (!this.#repaysSearch(array.data)) return copyOf(array);
    if (this.#private.has(array.data) && this.#isLastReader(array.data)) return array;
    const copy = copyOf(array);
    this.#private.add(copy.data);
    return copy;
  };

  expose(values: readonly Literal[]): void {
    for (const { data } of values.flatMap(arraysOf)) this.#private.delete(data);
  }

  #repaysSearch({ byteLength }: Storage): boolean {
    let budget = byteLength / BYTES_PER_STEP;
    return this.frames.every(({ plan, position }) => (budget -= plan.steps.length - position) > 0);
  }

  #isLastReader(data: Storage): boolean {
    const { plan, values, position } = this.frames.at(-1)!;
    const reads = plan.steps[position]!.operands.filter((operand) => holds(values[operand], data));
    return reads.length === 1 && !this.frames.some((frame) => readsLater(frame, data));
  }
}
