// Runs stretches of one loop's iterations compiled, as long as they make no NaN that lasts.
import { elementAt, elementsIn, numberIn } from "../../../interp/kernels/kernel.js";
import type { Machine } from "../../../interp/machine.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { arraysOf, scalarLiteral, tupleLiteral, type Literal } from "../../../ir/literal.js";
import { byteSize } from "../../../ir/shape.js";
import { declining, type Piece } from "./compiled-code.js";
import { timeToCompile, together, type Effort, type Efforts } from "./effort.js";
import { isSuspect } from "./kinds.js";
import { Pace } from "./pace.js";
import { changingParts } from "./pieces.js";
import type { Tracker } from "./tracker.js";
import { refiller, type Turn } from "./turn.js";

/** What it takes to start compiled code, beside copying the state. */
export const TIME_TO_ENTER = 1_000_000;

export class LoopRunner {
  readonly effort: Effort;
  readonly #trips: number | undefined;
  readonly #changing: readonly number[];
  #pace: Pace;
  /** The iteration whose start was last seen, and the tracker's time at that start and at the one before. */
  #iteration = -1;
  #starts = { previous: 0, last: 0 };
  /** The interpreter's time in this loop so far. */
  #spent = 0;

  constructor(
    readonly loop: Instruction<"while">,
    readonly tracker: Tracker,
    efforts: Efforts,
    readonly haste: number,
  ) {
    this.effort = together(loop.callees.map((callee) => efforts.ofComputation(callee)));
    this.#trips = efforts.workload.tripsOf(loop);
    this.#changing = changingParts(loop);
    this.#pace = this.#freshPace();
  }

  #freshPace(): Pace {
    const overhead = TIME_TO_ENTER + byteSize(this.loop.shape);
    return new Pace(Math.ceil(overhead / (this.effort.time * this.haste)), this.#trips);
  }

  /** The loop is about to start anew. */
  restart(): void {
    this.#pace = this.#freshPace();
    this.#iteration = -1;
  }

  /** Called as an iteration starts. Whether it should be tried compiled. */
  wantsStretchAt(iteration: number): boolean {
    const { time } = this.effort;
    if (iteration !== this.#iteration)
      this.#starts = { previous: this.#starts.last, last: this.tracker.origins.tick() };
    this.#iteration = iteration;
    this.#spent += time;
    const left = this.#trips === undefined ? undefined : this.#trips - iteration;
    if (left !== undefined && left < this.#pace.shortest) return false;
    const repays = (this.#spent + (left ?? 0) * time) * this.haste >= timeToCompile(this.effort);
    return repays && this.#pace.sizeAt(iteration) > 0;
  }

  decline(): void {
    this.#pace.ended();
  }

  /** The machine stands in the loop's condition. True if it has been moved on by some iterations. */
  tryStretch(machine: Machine, piece: Piece): boolean {
    const { iteration, loopState } = at(machine.frames, machine.frames.length - 2);
    const state = loopState!;
    const size = this.#pace.sizeAt(iteration);
    const run = (count: number, isForced: boolean, from: Literal): ReturnType<Piece> =>
      piece([scalarLiteral("s32", count), scalarLiteral("pred", Number(isForced)), from]);
    let end = iteration + size;
    try {
      const trial = run(size, false, state);
      const count = numberIn(elementAt(trial.result, 0));
      const changed = tupleLiteral(elementsIn(trial.result).slice(2));
      end = iteration + count;
      if (count === 0) {
        this.#pace.ended();
        return false;
      }
      const mayAdopt =
        !isSuspect(changed, this.tracker.kinds) || (!numberIn(elementAt(trial.result, 1)) && this.#isSettled(state));
      const place = { instr: this.loop, callers: machine.callers.slice(0, -1), device: 0 };
      const rerun: Turn["rerun"] = (arrays) => arraysOf(run(count, true, refiller(arrays)(state)).result).slice(2);
      if (
        mayAdopt &&
        this.tracker.adopt(place, [state], changed, { compiled: { iterations: [iteration, end - 1] }, rerun })
      ) {
        trial.accept();
        this.#pace.succeeded(count);
        if (count < size) this.#pace.ended();
        machine.skipIterations(count, this.#withParts(state, changed.elements));
        return true;
      }
    } catch (error) {
      declining(error);
    }
    this.#pace.failed(end);
    return false;
  }

  /**
   * NaNs in the state may go through compiled code if they are only spreading: the last iteration has added none.
   * The code then runs again with them healed, to show that it makes none of its own.
   */
  #isSettled(state: Literal): boolean {
    const { kinds } = this.tracker;
    const { previous } = this.#starts;
    return (
      this.effort.isBounded &&
      this.#iteration > 0 &&
      arraysOf(state).every((array) =>
        (this.tracker.labelsOf(array)?.trails ?? []).every(
          (trail) => !trail || trail.born < previous || (trail.kind === "inf" && !kinds.includes("inf")),
        ),
      )
    );
  }

  #withParts(state: Literal, changed: readonly Literal[]): Literal {
    if (state.kind !== "tuple") return at(changed, 0);
    const elements = [...state.elements];
    this.#changing.forEach((part, i) => (elements[part] = at(changed, i)));
    return tupleLiteral(elements);
  }
}
