// Lets an update write into its operand when nothing can tell, so that a loop which fills a buffer is linear.
//
// An array may be overwritten if it is private, and if the running step is the last to read it. It is private if it is
// a copy made here that has not been handed out since; so no argument or constant ever is.
import type { Storage } from "../ir/element-type.js";
import type { Instruction } from "../ir/instruction.js";
import { sum } from "../ir/lists.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { elementAt } from "./kernels/kernel.js";
import type { Frame } from "./machine.js";
import type { Step } from "./plan.js";
import { copyOf } from "./strided.js";

/** About as many bytes are copied in the time it takes to look at one step. */
const BYTES_PER_STEP = 64;

/** Whether the instruction hands its operands to someone who may keep them: the host, a device or another machine. */
export const exposesOperands = (instr: Instruction): boolean =>
  instr.hasTrait("side-effect") ||
  instr.hasTrait("collective") ||
  instr.opcode === "custom-call" ||
  instr.opcode === "scan";

function holds(value: Literal | undefined, data: Storage): boolean {
  if (value?.kind === "tuple") return value.elements.some((element) => holds(element, data));
  return value?.kind === "array" && value.data === data;
}

/** Whether a step reads `data` from a value that its frame has now. */
function reads({ instr, operands }: Step, { values }: Frame, data: Storage): boolean {
  if (instr.opcode !== "get-tuple-element") return operands.some((operand) => holds(values[operand], data));
  const tuple = values[operands[0]!];
  return tuple !== undefined && holds(elementAt(tuple, instr.attrs.index), data);
}

/** Whether the frame needs `data` once its current step is done. */
function readsLater(frame: Frame, data: Storage): boolean {
  const { plan, values, position, loopState } = frame;
  if (holds(loopState, data) || holds(values[plan.root], data)) return true;
  // An async start puts its operands in its result.
  const next = plan.steps[position]!.instr.opcode === "async-start" ? position : position + 1;
  return plan.steps.slice(next).some((step) => reads(step, frame, data));
}

/** Whether the running step reads `data` once, and nothing reads it afterwards. */
function isLastRead(frames: readonly Frame[], data: Storage): boolean {
  const { plan, values, position } = frames.at(-1)!;
  const holders = plan.steps[position]!.operands.filter((operand) => holds(values[operand], data));
  return holders.length === 1 && !frames.some((frame) => readsLater(frame, data));
}

/** Whether looking for later reads is quicker than copying. */
function repaysSearch(frames: readonly Frame[], { byteLength }: Storage): boolean {
  const affordable = byteLength / BYTES_PER_STEP;
  if (frames.length >= affordable) return false;
  return sum(frames.map(({ plan, position }) => plan.steps.length - position)) < affordable;
}

export class Overwriter {
  readonly #private = new WeakSet<Storage>();

  constructor(
    readonly frames: readonly Frame[],
    readonly allows: (operand: ArrayLiteral) => boolean,
  ) {}

  /** An operand of the running step, or a copy of it, that the step may change. */
  readonly writable = (array: ArrayLiteral): ArrayLiteral => {
    if (!repaysSearch(this.frames, array.data) || !this.allows(array)) return copyOf(array);
    if (this.#private.has(array.data) && isLastRead(this.frames, array.data)) return array;
    const copy = copyOf(array);
    this.#private.add(copy.data);
    return copy;
  };

  expose(values: readonly Literal[]): void {
    for (const { data } of values.flatMap(arraysOf)) this.#private.delete(data);
  }
}
