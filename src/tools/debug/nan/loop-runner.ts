// Runs stretches of one loop's iterations compiled, as long as they make no NaN that lasts.
import { timeToCompile, together, type Effort, type Efforts } from "../../../analysis/effort.js";
import { elementAt, elementsIn, numberIn } from "../../../interp/kernels/kernel.js";
import type { Frame, Machine } from "../../../interp/machine.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { arraysOf, scalarLiteral, tupleLiteral, type Literal, type TupleLiteral } from "../../../ir/literal.js";
import { byteSize } from "../../../ir/shape.js";
import { attempt, type Piece, type Trial } from "./compiled-code.js";
import { isSuspect } from "./kinds.js";
import { LoopWatch } from "./loop-watch.js";
import { Pace } from "./pace.js";
import type { Place, Tracker } from "./tracker.js";
import { refiller, type Feeds } from "./turn.js";

/** What it takes to start compiled code, beside copying the state. */
export const TIME_TO_ENTER = 1_000_000;

export interface LoopSettings {
  /** How many times as slow the interpreter is taken to be. Tests raise it, so that small modules are compiled. */
  readonly haste: number;
  /**
   * Whether compiled code may give what could prove to matter, in which case the run must start over: predicates, and
   * further NaNs in stacked outputs that hold a finding.
   */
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

const loopFrameOf = ({ frames }: Machine): Frame => at(frames, frames.length - 2);

export class LoopRunner {
  readonly effort: Effort;
  readonly #trips: number | undefined;
  readonly watch: LoopWatch;
  #pace: Pace;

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
    this.watch = new LoopWatch(loop, tracker);
    this.#pace = this.#freshPace();
  }

  #freshPace(): Pace {
    const overhead = TIME_TO_ENTER + byteSize(this.loop.shape);
    return new Pace(Math.ceil(overhead / (this.effort.time * this.settings.haste)), this.#trips);
  }

  /** The loop is about to start anew. */
  restart(): void {
    this.#pace = this.#freshPace();
    this.watch.restart();
  }

  /** Called as an iteration starts. Whether it should be tried compiled. */
  wantsStretch(machine: Machine): boolean {
    const { iteration, loopState } = loopFrameOf(machine);
    this.watch.note(iteration, loopState!);
    const { time } = this.effort;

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
    const { iteration, loopState } = loopFrameOf(machine);
    const state = loopState!;
    const size = this.#pace.sizeAt(iteration);
    const stretch = attempt(() => runStretch(piece, state, size, "checked"));
    if (stretch?.count === 0) {
      this.#pace.ended();
      return false;
    }
    const place = { instr: this.loop, callers: machine.callers.slice(0, -1), device: 0 };
    const { steady } = this.watch;
    if (!stretch || !attempt(() => this.#adopt(place, piece, state, stretch, iteration, steady))) {
      this.#pace.failed(iteration + (stretch?.count ?? size));
      return false;
    }
    stretch.accept();
    this.#pace.succeeded(stretch.count);
    if (stretch.count < size) this.#pace.ended();
    const next = this.#withParts(state, stretch.changed.elements);
    this.watch.note(iteration + stretch.count, next, steady !== undefined);
    machine.skipIterations(stretch.count, next);
    return true;
  }

  /** NaNs that are only spreading may go through. Unless they are steady, the code runs again with them healed. */
  #adopt(
    place: Place,
    piece: Piece,
    state: Literal,
    stretch: Stretch,
    first: number,
    steady: Feeds | undefined,
  ): boolean {
    const { tracker, watch } = this;
    const { count, hasLost, changed } = stretch;
    const mayHeal = !hasLost && watch.isSettled && this.effort.isBounded;
    if (!mayHeal && isSuspect(changed, tracker.kinds)) return false;
    const mayGain = this.settings.postpones ? watch.stacksWithFindings(state) : [];
    return tracker.adopt(place, [state], changed, {
      compiled: {
        iterations: [first, first + count - 1],
        mayGain,
        before: watch.labelsIn(state),
        steady: steady ?? [],
      },
      rerun: (arrays) => arraysOf(runStretch(piece, refiller(arrays)(state), count, "forced").changed),
    });
  }

  #withParts(state: Literal, changed: readonly Literal[]): Literal {
    if (state.kind !== "tuple") return at(changed, 0);
    const elements = [...state.elements];
    this.watch.changing.forEach((part, i) => (elements[part] = at(changed, i)));
    return tupleLiteral(elements);
  }
}
