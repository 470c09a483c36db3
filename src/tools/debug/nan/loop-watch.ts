// What the iterations that were interpreted show of the NaNs in a loop's state, and so what compiled ones may carry on.
import { elementsIn } from "../../../interp/kernels/kernel.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../../../ir/literal.js";
import { compareLabels, type Labels, type Trail } from "./labels.js";
import { isMade, isSought } from "./origins.js";
import { changingParts, stackingOf } from "./pieces.js";
import type { Tracker } from "./tracker.js";
import type { Feeds } from "./turn.js";

/** The start of an iteration. */
interface Start {
  readonly iteration: number;
  readonly time: number;
  /** For each array that changes, but for stacks. */
  readonly carried: Feeds;
}

/** Whether both have their NaNs in the same places, from the same elements of the same origins. */
const keepsLabels = (before: Labels | undefined, after: Labels | undefined): boolean =>
  (after?.trails ?? []).every((trail, i) => {
    const old = before?.at(i);
    return (
      trail?.kind !== "nan" ||
      (old !== undefined && compareLabels(old.trail, old.element, trail, after!.elements[i]!) === 0)
    );
  }) && (before?.trails ?? []).every((trail, i) => trail?.kind !== "nan" || after?.trails[i]?.kind === "nan");

export class LoopWatch {
  readonly changing: readonly number[];
  /** For each changing part, its update if it is a stack. */
  readonly #stackings: readonly (Instruction | undefined)[];
  #previous: Start | undefined;
  #last: Start | undefined;
  /** When a NaN last met an instruction that might treat it differently in another iteration. */
  #lastChoice = 0;
  /** Whether the iterations since `#previous` ran compiled, with nothing to show that their NaNs are steady. */
  #isUnknown = false;

  constructor(
    loop: Instruction<"while">,
    readonly tracker: Tracker,
  ) {
    this.changing = changingParts(loop);
    this.#stackings = this.changing.map((part) => stackingOf(loop, part));
  }

  restart(): void {
    this.#previous = this.#last = undefined;
  }

  onChoice(instr: Instruction): void {
    if (!this.#stackings.includes(instr)) this.#lastChoice = this.tracker.origins.tick();
  }

  /** Called as each iteration starts. `isSteady` is for when those before it ran compiled. */
  note(iteration: number, state: Literal, isSteady = true): void {
    if (iteration === this.#last?.iteration) return;
    const carried = this.#mapArrays(state, (array, isStack) => (isStack ? undefined : this.tracker.labelsOf(array)));
    this.#previous = this.#last;
    this.#last = { iteration, time: this.tracker.origins.tick(), carried };
    this.#isUnknown = !isSteady;
  }

  /** Whether the NaNs that the loop carries are only spreading: the last iteration has added none. */
  get isSettled(): boolean {
    const previous = this.#previous;
    const isFollowed = ({ kind }: Trail): boolean => kind === "nan" || this.tracker.kinds.includes("inf");
    const isFresh = (trail: Trail | undefined): boolean =>
      trail !== undefined && trail.born > previous!.time && isFollowed(trail);
    return previous !== undefined && !this.#last!.carried.some((labels) => labels?.trails.some(isFresh));
  }

  /**
   * The carried labels, if they will stay as they are for good: the last iteration gave each NaN its label again, by
   * a way that every iteration takes.
   */
  get steady(): Feeds | undefined {
    const previous = this.#previous;
    if (!previous || this.#isUnknown || this.#lastChoice > previous.time) return undefined;
    const { carried } = this.#last!;
    return carried.every((labels, i) => keepsLabels(previous.carried[i], labels)) ? carried : undefined;
  }

  /** For each array that changes. */
  labelsIn(state: Literal): Feeds {
    return this.#mapArrays(state, (array) => this.tracker.labelsOf(array));
  }

  /** For each array that changes, whether it is a stack that holds a NaN, or an infinity, that could be reported. */
  stacksWithFindings(state: Literal): boolean[] {
    const isFinding = (trail: Trail | undefined): boolean =>
      trail !== undefined && isSought(trail.rank) && isMade(trail.rank);
    return this.#mapArrays(
      state,
      (array, isStack) => isStack && (this.tracker.labelsOf(array)?.trails.some(isFinding) ?? false),
    );
  }

  #mapArrays<T>(state: Literal, change: (array: ArrayLiteral, isStack: boolean) => T): T[] {
    return this.changing.flatMap((part, i) =>
      arraysOf(at(elementsIn(state), part)).map((array) => change(array, this.#stackings[i] !== undefined)),
    );
  }
}
