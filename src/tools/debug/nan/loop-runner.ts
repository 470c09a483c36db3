// Runs stretches of one loop's iterations compiled, as long as they make no NaN that lasts.
import { elementAt, elementsIn, numberIn } from "../../../interp/kernels/kernel.js";
import type { Machine } from "../../../interp/machine.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import {
  arraysOf,
  scalarLiteral,
  tupleLiteral,
  type ArrayLiteral,
  type Literal,
  type TupleLiteral,
} from "../../../ir/literal.js";
import { byteSize } from "../../../ir/shape.js";
import { attempt, type Piece, type Trial } from "./compiled-code.js";
import { timeToCompile, together, type Effort, type Efforts } from "./effort.js";
import { isSuspect } from "./kinds.js";
import type { Trail } from "./labels.js";
import { Pace } from "./pace.js";
import { isMade, isSought } from "./origins.js";
import { changingParts, isStack } from "./pieces.js";
import type { Tracker } from "./tracker.js";
import { refiller } from "./turn.js";

/** What it takes to start compiled code, beside copying the state. */
export const TIME_TO_ENTER = 1_000_000;

export interface LoopSettings {
  /** How many times as slow the interpreter is taken to be. Tests raise it, so that small modules are compiled. */
  readonly haste: number;
  /** Whether stacked outputs that hold a finding may gain further NaNs in compiled code. */
  readonly postpones: boolean;
}

interface Stretch extends Pick<Trial, "accept"> {
  readonly count: number;
  readonly hasLost: boolean;
  readonly changed: TupleLiteral;
}

/** A forced stretch ignores the loop's condition. */
function runStretch(piece: Piece, state: Literal, size: number, mode: "checked" | "forced"): Stretch {
  const { result, accept } = piece([
    scalarLiteral("s32", size),
    scalarLiteral("pred", Number(mode === "forced")),
    state,
  ]);
  const changed = tupleLiteral(elementsIn(result).slice(2));
  return { count: numberIn(elementAt(result, 0)), hasLost: numberIn(elementAt(result, 1)) !== 0, changed, accept };
}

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
    readonly settings: LoopSettings,
  ) {
    this.effort = together(loop.callees.map((callee) => efforts.ofComputation(callee)));
    this.#trips = efforts.workload.tripsOf(loop);
    this.#changing = changingParts(loop);
    this.#pace = this.#freshPace();
  }

  #freshPace(): Pace {
    const overhead = TIME_TO_ENTER + byteSize(this.loop.shape);
    return new Pace(Math.ceil(overhead / (this.effort.time * this.settings.haste)), this.#trips);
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
    const repays = (this.#spent + (left ?? 0) * time) * this.settings.haste >= timeToCompile(this.effort);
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
    const stretch = attempt(() => runStretch(piece, state, size, "checked"));
    if (stretch?.count === 0) {
      this.#pace.ended();
      return false;
    }
    if (!stretch || !attempt(() => this.#adopt(machine, piece, state, stretch))) {
      this.#pace.failed(iteration + (stretch?.count ?? size));
      return false;
    }
    stretch.accept();
    this.#pace.succeeded(stretch.count);
    if (stretch.count < size) this.#pace.ended();
    machine.skipIterations(stretch.count, this.#withParts(state, stretch.changed.elements));
    return true;
  }

  #adopt({ callers }: Machine, piece: Piece, state: Literal, { count, hasLost, changed }: Stretch): boolean {
    const { tracker, loop } = this;
    if (isSuspect(changed, tracker.kinds) && (hasLost || !this.#isSettled(state))) return false;
    const first = this.#iteration;
    const mayGain = this.#changing.flatMap((part) =>
      arraysOf(at(elementsIn(state), part)).map(
        (array) => this.settings.postpones && isStack(loop, part) && this.#hasFinding(array),
      ),
    );
    return tracker.adopt({ instr: loop, callers: callers.slice(0, -1), device: 0 }, [state], changed, {
      compiled: { iterations: [first, first + count - 1], mayGain },
      rerun: (arrays) => arraysOf(runStretch(piece, refiller(arrays)(state), count, "forced").changed),
    });
  }

  #hasFinding(array: ArrayLiteral): boolean {
    return (
      this.tracker.labelsOf(array)?.trails.some((trail) => trail && isSought(trail.rank) && isMade(trail.rank)) ?? false
    );
  }

  /**
   * NaNs in the state may go through compiled code if they are only spreading: the last iteration has added none to
   * what the loop carries. The code then runs again with them healed, to show which it makes of its own.
   */
  #isSettled(state: Literal): boolean {
    const { tracker, loop } = this;
    const carried = elementsIn(state).filter((_, part) => this.#changing.includes(part) && !isStack(loop, part));
    const isFresh = (trail: Trail | undefined): boolean =>
      trail !== undefined &&
      trail.born > this.#starts.previous &&
      (trail.kind === "nan" || tracker.kinds.includes("inf"));
    const hasFresh = carried.flatMap(arraysOf).some((array) => tracker.labelsOf(array)?.trails.some(isFresh));
    return this.effort.isBounded && this.#iteration > 0 && !hasFresh;
  }

  #withParts(state: Literal, changed: readonly Literal[]): Literal {
    if (state.kind !== "tuple") return at(changed, 0);
    const elements = [...state.elements];
    this.#changing.forEach((part, i) => (elements[part] = at(changed, i)));
    return tupleLiteral(elements);
  }
}
