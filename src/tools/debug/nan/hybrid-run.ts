// A followed run at the engine's speed. Large parts run compiled, and are interpreted only if they give a NaN.
import { Efforts, timeToCompile } from "../../../analysis/effort.js";
import { labelled, startRun } from "../../../interp/evaluate.js";
import type { Machine } from "../../../interp/machine.js";
import { operandShapes, runsCallees, type Instruction } from "../../../ir/instruction.js";
import { pick, sum } from "../../../ir/lists.js";
import { arraysOf, tupleLiteral, type Literal } from "../../../ir/literal.js";
import type { Module } from "../../../ir/module.js";
import { printModule } from "../../../ir/print/module.js";
import { remembered } from "../../../ir/remembered.js";
import { arraysIn, byteSize, elementsOf } from "../../../ir/shape.js";
import { attempt, CompiledCode, type CodeOptions, type Piece, type Trial } from "./compiled-code.js";
import { isSuspect, isSuspectBeyond, type Kind } from "./kinds.js";
import { LoopRunner, TIME_TO_ENTER, type LoopSettings } from "./loop-runner.js";
import { changingParts, instructionAlone, loopStretch } from "./pieces.js";
import { Tracker, type TrackerOptions } from "./tracker.js";
import { refiller } from "./turn.js";
import { UnseenOrigin, type Verdict } from "./verdict.js";

export type HybridOptions = CodeOptions & Partial<LoopSettings> & Pick<TrackerOptions, "mostBytesKept">;

export interface Outcome {
  readonly result: Literal;
  readonly verdict: Verdict;
  /** Whether some calls or iterations ran compiled, so that the values masked in them were not counted. */
  readonly isPartlyCompiled: boolean;
  /** Whether, with no finding, the engine gives a NaN in a place where this run, which rounds differently, has none. */
  readonly isLost: boolean;
}

/** Copying an array in or out and scanning it, as a multiple of moving its bytes once. */
const COPIES = 4;
/** Enough steps to make the interpreter look at the clock. */
const STEPS_PER_PIECE = 1000;
const NOTHING: Verdict = { finding: undefined, inherited: undefined, others: [], masked: [] };

const outputsOf = ({ result, outfeed }: Omit<Trial, "accept">): Literal => tupleLiteral([result, ...outfeed]);

function givesPredicates(instr: Instruction): boolean {
  const parts = instr.opcode === "while" ? pick(elementsOf(instr.shape), changingParts(instr)) : [instr.shape];
  return parts.flatMap(arraysIn).some(({ type }) => type === "pred");
}

class HybridRun {
  readonly #efforts: Efforts;
  readonly #haste: number;
  readonly #code: CompiledCode;
  /** Whether the whole module is worth compiling. */
  readonly #isLarge: boolean;
  readonly #pieces = new Map<Instruction, Promise<Piece | undefined>>();
  /** Equal instructions, as in each layer of a model, share their code. */
  readonly #piecesByText = new Map<string, Promise<Piece | undefined>>();
  readonly #loops = new Map<Instruction, LoopRunner>();
  /** For the calls and kernels that are large enough, the runs that are left before compiling repays. */
  readonly #runsLeft = new Map<Instruction, number>();
  #isPartlyCompiled = false;

  constructor(
    readonly tracker: Tracker,
    readonly options: HybridOptions,
  ) {
    this.#haste = options.haste ?? 1;
    this.#efforts = new Efforts(tracker.module);
    this.#code = new CompiledCode(options);
    const whole = this.#efforts.ofComputation(tracker.module.entry);
    this.#isLarge = whole.time * this.#haste >= timeToCompile(whole);
    // Made-up values depend on the instruction's place in its module.
    if (options.fillUnknown) return;
    for (const graph of this.#efforts.workload.computations)
      for (const instr of graph.instructions()) this.#consider(instr);
  }

  #consider(instr: Instruction): void {
    const effort = this.#efforts.ofInstruction(instr);
    const { postpones = true } = this.options;
    if (!effort.isRepeatable || instr.async || (!postpones && givesPredicates(instr))) return;
    if (instr.opcode === "while") {
      this.#loops.set(
        instr,
        new LoopRunner(instr, this.tracker, this.#efforts, {
          haste: this.#haste,
          postpones,
        }),
      );
    } else if (runsCallees(instr) || instr.hasTrait("contraction") || instr.opcode === "custom-call") {
      const time = effort.time * this.#haste;
      const overhead = TIME_TO_ENTER + COPIES * sum([instr.shape, ...operandShapes(instr)].map(byteSize));
      if (time > overhead)
        this.#runsLeft.set(instr, Math.floor(timeToCompile(effort, this.#isLarge ? "later" : "first") / time));
    }
  }

  async finish(args: readonly Literal[]): Promise<Outcome> {
    const { tracker, options } = this;
    const { module, kinds } = tracker;
    const outfeed: Literal[] = [];
    const machine = startRun(module, args, { ...options, outfeed, observe: tracker.observe, follower: tracker });
    tracker.onChoice = (choice) => {
      for (const { instr } of machine.callers) this.#loops.get(instr)?.watch.onChoice(choice);
    };
    const early = this.#isLarge ? await this.#runWhole(args) : undefined;
    if (early && !isSuspect(outputsOf(early), kinds)) {
      early.accept();
      return { result: early.result, verdict: NOTHING, isPartlyCompiled: true, isLost: false };
    }
    const { result, verdict } = await this.#follow(machine);
    // A plain run is the engine's, so even a small module is not clean until the engine agrees.
    const whole = verdict.finding ? undefined : this.#isLarge ? early : await this.#runWhole(args);
    const isLost = whole !== undefined && isSuspectBeyond(outputsOf(whole), outputsOf({ result, outfeed }), kinds);
    return { result, verdict, isPartlyCompiled: this.#isPartlyCompiled, isLost };
  }

  async #follow(machine: Machine): Promise<Pick<Outcome, "result" | "verdict">> {
    const { tracker } = this;
    try {
      await this.#drive(machine);
      const result = labelled(machine.result!, tracker.module.entry.root.shape);
      // The verdict may run pieces again.
      return { result, verdict: tracker.verdict([result]) };
    } finally {
      this.#code.dispose();
    }
  }

  async #runWhole(args: readonly Literal[]): Promise<Trial | undefined> {
    try {
      const piece = await this.#code.compile(this.tracker.module);
      return attempt(() => piece?.(args));
    } finally {
      this.#code.dispose();
    }
  }

  async #drive(machine: Machine): Promise<void> {
    let action: (() => Promise<boolean>) | undefined;
    let isDeclined = false;
    while (!machine.result) {
      machine.run((instr) => {
        action = isDeclined ? undefined : this.#actionBefore(instr, machine);
        isDeclined = false;
        return action !== undefined;
      });
      if (machine.result) return;
      isDeclined = !(await action!());
      machine.context.spend(STEPS_PER_PIECE);
    }
  }

  /** What to try in place of interpreting. It gives false if the instruction is to be interpreted after all. */
  #actionBefore(instr: Instruction, machine: Machine): (() => Promise<boolean>) | undefined {
    if (instr.opcode === "while") this.#loops.get(instr)?.restart();
    const caller = machine.callers.at(-1);
    const runner = caller && this.#loops.get(caller.instr);
    if (runner && instr.parent === runner.loop.attrs.condition && isFirstStep(machine)) {
      return runner.wantsStretch(machine) ? () => this.#runStretches(runner, machine) : undefined;
    }
    const runsLeft = this.#runsLeft.get(instr);
    if (runsLeft === undefined) return undefined;
    this.#runsLeft.set(instr, runsLeft - 1);
    return runsLeft <= 0 ? () => this.#runInstruction(machine) : undefined;
  }

  async #runStretches(runner: LoopRunner, machine: Machine): Promise<boolean> {
    const { loop } = runner;
    const { module, kinds } = this.tracker;
    const piece = await remembered(this.#pieces, loop, () => this.#code.compile(loopStretch(module, loop, kinds)));
    if (!piece) runner.decline();
    while (piece && runner.wantsStretch(machine)) {
      if (runner.tryStretch(machine, piece)) return (this.#isPartlyCompiled = true);
    }
    return false;
  }

  async #runInstruction(machine: Machine): Promise<boolean> {
    const { tracker } = this;
    const { instr, operands, callers } = machine;
    const isCall = runsCallees(instr);
    if (isCall && operands.some((operand) => isSuspect(operand, tracker.kinds))) return false;
    const piece = await remembered(this.#pieces, instr, () => this.#compileAlone(instr));
    const trial = attempt(() => piece?.(operands));
    if (!trial) return false;
    if (isCall) {
      const stretch = { compiled: {}, rerun: () => [] };
      const isClean = !isSuspect(trial.result, tracker.kinds);
      if (!isClean || !tracker.adopt({ instr, callers, device: 0 }, operands, trial.result, stretch)) return false;
      this.#isPartlyCompiled = true;
    } else tracker.expectCompiled((arrays) => arraysOf(piece!(operands.map(refiller(arrays))).result));
    trial.accept();
    machine.complete(trial.result);
    return true;
  }

  #compileAlone(instr: Instruction): Promise<Piece | undefined> {
    const alone = instructionAlone(this.tracker.module, instr);
    alone.entry.root.name = "piece";
    // A callback says where it was written, so it is not shared.
    const text = printModule(alone, { metadata: instr.hasSideEffect });
    return remembered(this.#piecesByText, text, () => this.#code.compile(alone));
  }
}

/** Whether nothing but parameters has run in the innermost frame. */
function isFirstStep({ frames }: Machine): boolean {
  const { plan, position } = frames.at(-1)!;
  return position <= 1 && plan.steps.findIndex(({ instr }) => instr.opcode !== "parameter") === position;
}

/** Follows the NaNs, or infinities, of a run on one device. */
export async function followQuickly(
  module: Module,
  args: readonly Literal[],
  kinds: readonly Kind[],
  options: HybridOptions,
): Promise<Outcome> {
  const run = (settings: HybridOptions): Promise<Outcome> =>
    new HybridRun(new Tracker(module, kinds, settings), settings).finish(args);
  try {
    return await run(options);
  } catch (error) {
    if (!(error instanceof UnseenOrigin)) throw error;
    // The callbacks have been made already.
    return run({ ...options, postpones: false, onCallback: undefined });
  }
}
