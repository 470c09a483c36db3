// The memory that one run of a computation needs at each step, with that of its callees.
import type { Computation } from "../../ir/computation.js";
import { runsCallees, type Instruction } from "../../ir/instruction.js";
import { at, sum } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { remembered } from "../../ir/remembered.js";
import { bytesOf, follow, isOwned, leavesOfValue, Lifetimes, type Value } from "./lifetimes.js";
import { lodgersIn, type Room } from "./lodging.js";

export type Frames = ReadonlyMap<Computation, Frame>;

/** The memory that holds an instruction's result. */
export interface Lifetime {
  /** For an array, the instruction that first wrote there. */
  readonly owner: Instruction | undefined;
  /** None for parameters and constants. */
  readonly bytes: number;
  readonly lastStep: number;
  /** Whether it is an array that the computation returns. */
  readonly isResult: boolean;
}

const isLoopBody = (graph: Computation): boolean =>
  graph.callerCount > 0 && graph.callers().every((caller) => caller.opcode === "while" && caller.attrs.body === graph);

/** The results of a loop's body that are written straight over the state, because that is no longer needed. */
function writtenOverState(lifetimes: Lifetimes): Set<Value> {
  const state = leavesOfValue(lifetimes.of(at(lifetimes.graph.parameters, 0)));
  return new Set(
    leavesOfValue(lifetimes.result).filter(({ firstStep, donors }, i) => {
      const old = state[i];
      return old && (old.lastStep < firstStep || (old.lastStep === firstStep && donors.includes(old)));
    }),
  );
}

export class Frame {
  readonly lifetimes: Lifetimes;
  /** For the entry, the results that have memory of their own throughout. */
  readonly outputs: readonly Value[] = [];
  /** The bytes of temporaries that are live before each step, and the most during it. */
  readonly before: Float64Array;
  readonly during: Float64Array;
  readonly peakStep: number;
  /** The callee that is running at the peak. */
  readonly inner: Frame | undefined;
  /** Its own temporaries at the peak. */
  readonly atPeak: ReadonlySet<Value>;
  /** The results of calls that are no temporaries, by step. A callee writes those straight to where they belong. */
  readonly #placed = new Map<number, Value[]>();
  readonly #results: ReadonlySet<Value>;

  constructor(
    module: Module,
    readonly graph: Computation,
    frames: Frames,
    readonly order: readonly Instruction[] = module.executionOrder(graph),
  ) {
    this.lifetimes = new Lifetimes(module, graph, order, (callee) => frames.get(callee)?.lifetimes);
    this.#results = new Set(leavesOfValue(this.lifetimes.result).filter(isOwned));
    const owned = this.lifetimes.values.filter(isOwned);
    let temporaries = owned;
    if (graph === module.entry) ({ outputs: this.outputs, temporaries } = this.#placeInOutputs(module, owned));
    else if (isLoopBody(graph)) {
      const inState = writtenOverState(this.lifetimes);
      temporaries = owned.filter((value) => !inState.has(value));
    }
    const isTemporary = new Set(temporaries);
    for (const value of owned.filter((each) => each.origins && !isTemporary.has(each)))
      remembered(this.#placed, value.firstStep, () => []).push(value);

    const born = new Float64Array(order.length);
    const freed = new Float64Array(order.length);
    for (const value of temporaries) {
      born[value.firstStep] = at(born, value.firstStep) + bytesOf(value);
      freed[value.lastStep] = at(freed, value.lastStep) + bytesOf(value);
    }
    this.before = new Float64Array(order.length);
    this.during = new Float64Array(order.length);
    this.peakStep = order.length - 1;
    let live = 0;
    for (const [step, instr] of order.entries()) {
      let added = at(born, step);
      let inner: Frame | undefined;
      // A callee's peak includes its results, but not a loop's state. Nothing inside a fusion reaches memory.
      const state = instr.opcode === "while" ? added : 0;
      for (const callee of runsCallees(instr) && instr.opcode !== "fusion" ? instr.callees : []) {
        const frame = frames.get(callee);
        const bytes = frame ? state + frame.peakBytes - sum(this.#placedWithin(frame, step).map(bytesOf)) : 0;
        if (bytes <= added) continue;
        added = bytes;
        inner = frame;
      }
      if (live + added > this.peakBytes) {
        this.peakStep = step;
        this.inner = inner;
      }
      this.before[step] = live;
      this.during[step] = live + added;
      live += at(born, step) - at(freed, step);
    }
    const lastBirth = this.inner && at(order, this.peakStep).opcode !== "while" ? this.peakStep - 1 : this.peakStep;
    this.atPeak = new Set(
      temporaries.filter(({ firstStep, lastStep }) => firstStep <= lastBirth && lastStep >= this.peakStep),
    );
  }

  get peakBytes(): number {
    return at(this.during, this.peakStep);
  }

  lifetimeOf(instr: Instruction): Lifetime {
    const value = this.lifetimes.of(instr);
    const bytes = sum(leavesOfValue(value).filter(isOwned).map(bytesOf));
    return { owner: value.buffer?.instr, bytes, lastStep: value.lastStep, isResult: this.#results.has(value) };
  }

  /** Itself, the callee that is running at its peak, and so on. */
  get stack(): Frame[] {
    const frames: Frame[] = [this];
    for (const { inner } of frames) if (inner) frames.push(inner);
    return frames;
  }

  /** The temporaries at the peak, with those of its callees. */
  temporariesAtPeak(): Value[] {
    const { stack } = this;
    const placed = new Set(
      stack.flatMap((frame) => (frame.inner ? frame.#placedWithin(frame.inner, frame.peakStep) : [])),
    );
    return stack.flatMap(({ atPeak }) => [...atPeak].filter((value) => !placed.has(value)));
  }

  /** What a callee takes for its temporaries at its peak, but is placed. */
  #placedWithin(callee: Frame, step: number): Value[] {
    const found = new Set<Value>();
    let values = this.#placed.get(step) ?? [];
    for (let frame: Frame | undefined = callee; frame && values.length > 0; frame = frame.inner) {
      values = [...new Set(values.flatMap(({ origins }) => origins ?? []))];
      for (const value of values) if (frame.atPeak.has(value)) found.add(value);
    }
    return [...found];
  }

  /** A result that is aliased to a parameter is written in that parameter's memory. */
  #placeInOutputs({ header, entry }: Module, owned: readonly Value[]): { outputs: Value[]; temporaries: Value[] } {
    const { lifetimes } = this;
    const donors = new Map(
      header.aliases.map(({ outputIndex, parameter, parameterIndex }) => [
        follow(lifetimes.result, outputIndex),
        follow(lifetimes.of(at(entry.parameters, parameter)), parameterIndex),
      ]),
    );
    const results = this.#results;
    const rooms = Array.from(results, (result): Room => ({
      bytes: bytesOf(result),
      from: donors.get(result)?.lastStep ?? 0,
      until: result.firstStep,
    }));
    const others = owned.filter((value) => !results.has(value));
    const lodgers = lodgersIn(rooms, others);
    return {
      outputs: [...results].filter((result) => !donors.has(result)),
      temporaries: others.filter((value) => !lodgers.has(value)),
    };
  }
}
