// The evaluator: an explicit stack of frames, so that a run can stop at a collective, be saved and go on.
import type { Computation } from "../ir/computation.js";
import { ensure, fail, HloError, plural } from "../ir/error.js";
import { exhaustionOf } from "../ir/exhaustion.js";
import type { Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { tupleLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { printShape } from "../ir/shape.js";
import type { Caller, Context, Follower, Observer } from "./context.js";
import { isControl, kernelOf } from "./dispatch.js";
import { hasShrunkOperand, runOnDynamicSizes } from "./dynamic.js";
import { numberIn } from "./kernels/kernel.js";
import { withContexts } from "./kernels/values.js";
import { inPrecisionOf } from "./map-elements.js";
import { Overwriter } from "./overwriting.js";
import type { Plan, Step } from "./plan.js";

/** True takes the first branch, and an index out of range the last. */
export function branchTaken(selector: Literal, count: number): number {
  const wanted = selector.shape.type === "pred" ? 1 - numberIn(selector) : numberIn(selector);
  return wanted >= 0 && wanted < count ? wanted : count - 1;
}

/** One running computation. */
export interface Frame {
  readonly plan: Plan;
  /** The value of each step, from when it has run until its last use. */
  readonly values: (Literal | undefined)[];
  /** The step that runs next, or whose callee is running. */
  position: number;
  /** While that step is a loop: the iteration, and the state if it is the condition that is running. */
  iteration: number;
  loopState: Literal | undefined;
}

const located = new WeakSet<HloError>();

/** Points a fault of the input at the instruction that met it. Any other error is a bug, and passes unchanged. */
export function locate(error: unknown, module: Module, instr: Instruction): unknown {
  const cause =
    exhaustionOf(error)?.kind === "out-of-memory"
      ? new HloError(`there is not enough memory to compute ${printShape(instr.shape)}`, { kind: "out-of-memory" })
      : error;
  if (!(cause instanceof HloError) || cause.span || located.has(cause)) return error;
  const fault = module.errorAt(instr, cause);
  located.add(fault);
  return fault;
}

const NEVER = (): boolean => false;
const NO_OPERANDS: readonly Literal[] = [];

function operandsAt({ values }: Frame, { operands }: Step): readonly Literal[] {
  if (operands.length === 0) return NO_OPERANDS;
  return operands.map((position) => values[position]!);
}

export class Machine {
  readonly frames: Frame[] = [];
  /** Set once the outermost frame has returned. */
  result: Literal | undefined;
  readonly #callers: Caller[] = [];
  /** Absent under an observer, which may keep any value, unless its follower says which. */
  readonly #overwriter: Overwriter | undefined;
  readonly #follower: Follower | undefined;
  /** What the observer last threw, which is its own to word and to locate. */
  #observerError: unknown;

  constructor(
    readonly context: Context,
    readonly observe?: Observer,
  ) {
    const follower = (this.#follower = observe && context.options.follower);
    const allows = (operand: ArrayLiteral): boolean => follower?.mayOverwrite(this.instr, operand) ?? true;
    this.#overwriter = observe && !follower ? undefined : new Overwriter(this.frames, allows);
  }

  /** The instruction that runs next. */
  get instr(): Instruction {
    return this.#step.instr;
  }

  get operands(): readonly Literal[] {
    return operandsAt(this.#frame, this.#step);
  }

  /** Outermost first. They are kept only under an observer. */
  get callers(): readonly Caller[] {
    return this.#callers;
  }

  get #frame(): Frame {
    return this.frames[this.frames.length - 1]!;
  }

  get #step(): Step {
    const { plan, position } = this.#frame;
    return plan.steps[position]!;
  }

  enter(plan: Plan, args: readonly Literal[]): void {
    const { parameters, steps } = plan;
    if (args.length !== parameters.length)
      fail(`${plan.computation.name} takes ${plural(parameters.length, "argument")}, not ${args.length}`);
    const values = new Array<Literal | undefined>(steps.length);
    for (let i = 0; i < args.length; i++) values[parameters[i]!] = args[i];
    this.push({ plan, values, position: 0, iteration: 0, loopState: undefined });
  }

  push(frame: Frame): void {
    const { memory } = this.context;
    if (memory) for (const value of frame.values) if (value) memory.count(value, 1);
    const outer = this.frames.at(-1);
    if (this.observe && outer) {
      const { instr } = this;
      this.#callers.push({ instr, iteration: instr.opcode === "while" ? outer.iteration : undefined });
    }
    this.frames.push(frame);
  }

  runAlone(): Literal {
    this.run(NEVER);
    return this.result!;
  }

  /** Runs to the end, or to just before a collective for which `mustWait` holds; `complete` then gives its value. */
  run(mustWait: (instr: Instruction) => boolean): void {
    const { frames, context } = this;
    while (frames.length > 0) {
      const frame = frames[frames.length - 1]!;
      const step = frame.plan.steps[frame.position];
      try {
        if (!step) this.#leave(frame);
        else if (step.instr.opcode === "parameter")
          this.#finish(frame, step, NO_OPERANDS, frame.values[frame.position]!);
        else if (mustWait !== NEVER && mustWait(step.instr)) return;
        else this.#execute(frame, step);
      } catch (error) {
        if (error === this.#observerError) throw error;
        throw locate(error, context.module, (step ?? this.#step).instr);
      }
    }
  }

  /** Gives the next instruction its value without running it. */
  complete(value: Literal): void {
    this.#finish(this.#frame, this.#step, this.operands, value);
  }

  /** While a loop's condition runs: starts it again on the state that `count` more iterations gave. */
  skipIterations(count: number, state: Literal): void {
    const { values } = this.frames.pop()!;
    for (const value of values) if (value) this.context.memory?.count(value, -1);
    this.#callers.pop();
    this.#frame.iteration += count;
    this.#frame.loopState = state;
    const { instr } = this;
    ensure(instr.opcode === "while", () => "is not a loop");
    this.#enter(instr.attrs.condition, [state]);
  }

  #execute(frame: Frame, step: Step): void {
    const { context } = this;
    const { instr } = step;
    const operands = operandsAt(frame, step);
    context.spend(1);
    const kernel = (step.kernel ??= kernelOf(instr));
    if (!kernel) return this.#call(frame, instr, operands);
    if (step.work > 1) context.spendOnElements(step.work);
    context.memory?.ensureRoomFor(instr);
    const result = hasShrunkOperand(instr, operands)
      ? runOnDynamicSizes(kernel, operands, instr, context)
      : kernel(operands, instr, context, this.#overwriter?.writable);
    this.#finish(frame, step, operands, result);
  }

  #call(frame: Frame, instr: Instruction, operands: readonly Literal[]): void {
    ensure(isControl(instr), () => "has no kernel");
    switch (instr.opcode) {
      case "call":
        return this.#enter(instr.attrs.to_apply, operands);
      case "fusion":
      case "async-start":
        return this.#enter(instr.attrs.calls, operands);
      case "conditional": {
        const branches = instr.attrs.branch_computations;
        const branch = branchTaken(at(operands, 0), branches.length);
        return this.#enter(at(branches, branch), [at(operands, branch + 1)]);
      }
      case "while":
        frame.iteration = 0;
        frame.loopState = at(operands, 0);
        return this.#enter(instr.attrs.condition, operands);
    }
  }

  #enter(computation: Computation, args: readonly Literal[]): void {
    this.enter(this.context.planOf(computation), args);
  }

  /** Pops a finished frame, and hands its result to the instruction that called it. */
  #leave({ plan, values }: Frame): void {
    const result = values[plan.root]!;
    this.context.memory?.count(result, -1);
    this.frames.pop();
    this.#callers.pop();
    const frame = this.frames.at(-1);
    if (!frame) return void (this.result = result);
    const { instr } = this;
    if (instr.opcode === "async-start")
      return this.complete(withContexts(instr.shape, [tupleLiteral(this.operands), result]));
    if (instr.opcode !== "while") return this.complete(result);

    this.context.spend(1);
    const state = frame.loopState;
    frame.loopState = state ? undefined : result;
    if (!state) {
      frame.iteration++;
      this.#enter(instr.attrs.condition, [result]);
    } else if (numberIn(result)) this.#enter(instr.attrs.body, [state]);
    else this.complete(state);
  }

  #finish(
    frame: Frame,
    { instr, lastUses, exposesOperands }: Step,
    operands: readonly Literal[],
    value: Literal,
  ): void {
    const { values, position } = frame;
    const rounded = inPrecisionOf(instr.shape, value);
    const result = this.#follower?.prepare(instr, value, rounded) ?? rounded;
    if (this.observe) this.#report(instr, operands, result);
    if (exposesOperands) this.#overwriter?.expose(operands);
    const { memory } = this.context;
    memory?.count(result, 1);
    if (instr.opcode === "parameter") memory?.count(value, -1);
    values[position] = result;
    for (let i = 0; i < lastUses.length; i++) {
      memory?.count(values[lastUses[i]!]!, -1);
      values[lastUses[i]!] = undefined;
    }
    frame.position++;
  }

  #report(instr: Instruction, operands: readonly Literal[], result: Literal): void {
    try {
      this.observe?.(instr, operands, result, this.#callers, this.context.device.index);
    } catch (error) {
      throw (this.#observerError = error);
    }
  }
}
