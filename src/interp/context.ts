// What lasts through a run on one device: its options, limits, random streams, feeds and compiled computations.
import type { Computation } from "../ir/computation.js";
import type { CustomCall } from "../ir/custom-call.js";
import { fail } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import type { ArrayLiteral, Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { remembered } from "../ir/remembered.js";
import { isCommunication } from "./kernels/collectives.js";
import { Machine } from "./machine.js";
import { MemoryMeter } from "./memory.js";
import { makesPayloads } from "./on-bits.js";
import { makePlan, type Plan } from "./plan.js";
import { scalarProgram, wideSum, type ScalarProgram } from "./scalar/program.js";

/** An instruction whose computation is running. */
export interface Caller {
  readonly instr: Instruction;
  /** For a while loop, the iteration, counted from 0. */
  readonly iteration: number | undefined;
}

/** `stack` lists the callers, outermost first. It changes as the run goes on, so copy it to keep it. */
export type Observer = (
  instr: Instruction,
  operands: readonly Literal[],
  result: Literal,
  stack: readonly Caller[],
  device: number,
) => void;

/** What an observer needs besides, to follow each array by its storage. */
export interface Follower {
  /** Gives `result`, or a copy, to be observed next. It is `unrounded` in the float types that the instruction declares. */
  prepare(instr: Instruction, unrounded: Literal, result: Literal): Literal;
  /** Whether the instruction may write into this operand, where nothing else would read it. */
  mayOverwrite(instr: Instruction, operand: ArrayLiteral): boolean;
}

/** How to run a module. */
export interface EvaluateOptions {
  /** Seeds `rng`, and the values of elided constants. The default is 0. */
  readonly seed?: number | undefined;
  /** Implementations of custom calls, by target. */
  readonly customCalls?: Readonly<Record<string, CustomCall>> | undefined;
  /** What `infeed`, and `recv` from the host, read in turn. */
  readonly infeed?: readonly Literal[] | undefined;
  /** Where `outfeed`, and `send` to the host, append. */
  readonly outfeed?: Literal[] | undefined;
  /** Gives seeded values to constants that the dump elided as `{...}`, which are otherwise an error. */
  readonly fillElided?: boolean | undefined;
  /** Gives seeded values to custom calls that cannot be computed, which are otherwise an error. Results then mean nothing. */
  readonly fillUnknown?: boolean | undefined;
  /** Gets the arguments of each callback that returns nothing, such as `jax.debug.print`. */
  readonly onCallback?: ((values: readonly Literal[], instr: Instruction, device: number) => void) | undefined;
  /** The most bytes that live arrays may take. An instruction that would pass it is refused before it allocates. */
  readonly maxMemory?: number | undefined;
  /** The most seconds that the run may take. */
  readonly timeout?: number | undefined;
  /** @internal The random streams of elided constants, by name, as a checkpoint has them. Any other has stream 0. */
  readonly elidedStreams?: ReadonlyMap<string, number> | undefined;
  /** @internal The most steps that the run may take. A step is an instruction, or 1,024 elements that one works on. */
  readonly maxSteps?: number | undefined;
  /** @internal Called after each instruction, but not inside reducers, comparators and map bodies. */
  readonly observe?: Observer | undefined;
  /** @internal Goes with `observe`. */
  readonly follower?: Follower | undefined;
}

export interface Device {
  readonly index: number;
  readonly replica: number;
  readonly partition: number;
  /** Tells its random numbers from those of the others. */
  readonly rngLabel: number;
  /** Whether other devices run the module too. */
  readonly hasPeers: boolean;
}

export interface RandomState {
  /** How many times each of `rng`'s streams has been drawn from. */
  readonly draws: Map<number, number>;
  /** The sum of the deltas of `rng-get-and-update-state`. */
  advance: bigint;
}

/** What is made once for each computation, and shared by all devices. */
export class Compilations {
  readonly plans = new Map<Computation, Plan>();
  readonly programs = new Map<Computation, ScalarProgram>();
  readonly sums = new Map<Computation, ScalarProgram | undefined>();
  readonly payloadMakers = new Map<Computation, boolean>();
  /** The context whose kernel is running a program. */
  user: Context | undefined;
}

/** All that a kernel needs to apply a computation to elements. */
export type Programs = Pick<Context, "programOf" | "reducerOf" | "spendOnElements">;

const ELEMENTS_PER_STEP = 1024;
const STEPS_PER_CLOCK_READING = 256;
const ONLY_DEVICE: Device = { index: 0, replica: 0, partition: 0, rngLabel: 0, hasPeers: false };

export class Context {
  readonly random: RandomState = { draws: new Map(), advance: 0n };
  /** What was sent on each channel and not yet received. */
  readonly channels = new Map<number | undefined, Literal[]>();
  infeedPosition = 0;
  memory: MemoryMeter | undefined;
  readonly #compilations: Compilations;
  #steps = 0;
  #nextCheck = 0;
  readonly #deadline: number;

  constructor(
    readonly module: Module,
    readonly options: EvaluateOptions = {},
    readonly device = ONLY_DEVICE,
    compilations = new Compilations(),
  ) {
    this.#compilations = compilations;
    this.#deadline = options.timeout === undefined ? Infinity : performance.now() + options.timeout * 1000;
    this.resetLimits();
  }

  /** Starts the counts of steps and of memory afresh. */
  resetLimits(): void {
    const { maxMemory } = this.options;
    this.#steps = this.#nextCheck = 0;
    if (maxMemory !== undefined) this.memory = new MemoryMeter(maxMemory);
  }

  /** Accounts for work that is about to be done, and fails if a limit has passed. */
  spend(steps: number): void {
    if ((this.#steps += steps) <= this.#nextCheck) return;
    const { maxSteps = Infinity, timeout } = this.options;
    if (this.#steps > maxSteps) fail(`the run takes more than ${maxSteps} steps`);
    if (timeout !== undefined && performance.now() > this.#deadline)
      fail(`the run timed out after ${timeout} s`, { kind: "timeout" });
    this.#nextCheck = Math.min(this.#steps + STEPS_PER_CLOCK_READING, maxSteps);
  }

  spendOnElements(count: number): void {
    this.spend(count / ELEMENTS_PER_STEP);
  }

  planOf(computation: Computation): Plan {
    const { plans } = this.#compilations;
    let plan = plans.get(computation);
    if (plan?.version !== computation.version) plans.set(computation, (plan = makePlan(this.module, computation)));
    return plan;
  }

  programOf(computation: Computation): ScalarProgram {
    const shared = this.#compilations;
    shared.user = this;
    let program = shared.programs.get(computation);
    if (!program) {
      program = scalarProgram(computation, (args) => (shared.user ?? this).call(computation, args));
      shared.programs.set(computation, program);
    }
    return program;
  }

  /** As `programOf`, but a plain sum of floats keeps its accumulator unrounded. */
  reducerOf(computation: Computation): ScalarProgram {
    const { sums } = this.#compilations;
    if (!sums.has(computation)) sums.set(computation, wideSum(computation));
    return sums.get(computation) ?? this.programOf(computation);
  }

  makesPayloads(computation: Computation): boolean {
    return remembered(this.#compilations.payloadMakers, computation, () => makesPayloads(computation));
  }

  /** Runs a computation from inside a kernel. */
  call(computation: Computation, args: readonly Literal[]): Literal {
    const machine = new Machine(this);
    machine.enter(this.planOf(computation), args);
    if (!this.device.hasPeers) return machine.runAlone();
    machine.run(
      (instr) =>
        isCommunication(instr) && fail("cannot wait for other devices inside a reducer, comparator, map or scan"),
    );
    return machine.result!;
  }
}
