// Writes the WebAssembly module: a function for each distinct kernel, and the control flow that calls them.
import type { Instruction } from "../../ir/instruction.js";
import type { Fallback, ArrayNode, Region } from "../graph/nodes.js";
import type { Memory } from "../kernel/emitter.js";
import type { Kernel } from "../kernel/kernel.js";
import { type BufferPlan, type Move, type Place, bytesIn } from "../plan/buffers.js";
import type { Stage, Step } from "../plan/stages.js";
import { type Target, WASM } from "../target.js";
import { sharedDispatch, soloDispatch } from "../threads/protocol.js";
import { fitsLanes } from "../scalar/types.js";
import { loadOne, storeAdjacent } from "../vector/access.js";
import {
  Assembler,
  type Block,
  type Func,
  type I32,
  type Local,
  type Translator,
  type V128,
  call,
  callFor,
  i32,
  i32x4,
  memory,
  minU,
  plus,
  returning,
  times,
} from "../wasm/index.js";

export interface Settings {
  readonly target: Target;
  readonly translator: Translator | undefined;
  /** In instructions, for one call of a kernel. */
  readonly leastNativeWork: number;
  readonly isShared: boolean;
  readonly isTimed: boolean;
  readonly isProfiled: boolean;
}

/** What the profile has a line for. */
export interface Section {
  readonly kernel: string;
  readonly target: Target["name"];
  readonly sources: readonly Instruction[];
}

interface CompiledKernel {
  readonly kernel: Kernel;
  /** The arrays whose addresses it takes. */
  readonly nodes: readonly ArrayNode[];
  readonly func: Func;
  readonly target: Target;
}

type WhileStep = Extract<Step, { kind: "while" }>;
/** Locals that mirror places of one element. Memory is kept up to date too, off the critical path. */
type Registers = ReadonlyMap<Place, readonly Local<"v128">[]>;

const MOST_STEPS_IN_FUNCTION = 256;
const MOST_INLINED_FORMULAS = 4000;
/** The work after which a loop returns to its caller, so that the clock is read and optimized code takes over. */
const LOOP_QUANTUM = 1_000_000;
const COPY_TASK_BYTES = 2 ** 16;

const addressOf = (place: Place): I32 => i32.const(place.actual.address);
const isScalar = (step: Step): step is Stage => step.kind === "stage" && step.members[0]!.kernel.isScalar === true;
const sourcesOf = ({ members }: Stage): Instruction[] =>
  members.flatMap(({ fusion: { root, fused } }) =>
    [...fused, root].sort((a, b) => a.id - b.id).map(({ source }) => source),
  );
const resultsOf = (step: Step): readonly ArrayNode[] =>
  step.kind === "stage"
    ? step.members.flatMap(({ kernel }) => kernel.writes.map(({ buffer }) => buffer))
    : step.statement.results;

export class Generator {
  readonly assembler: Assembler;
  /** By the number that `host.fallback` gets. */
  readonly fallbacks: Fallback[] = [];
  /** By the number that `host.mark` gets. */
  readonly sections: Section[] = [];
  private readonly poll: Func | undefined;
  private readonly dispatch: Func;

  constructor(
    main: Region,
    steps: readonly Step[],
    private readonly buffers: BufferPlan,
    private readonly settings: Settings,
  ) {
    const assembler = new Assembler(settings.translator);
    this.assembler = assembler;
    const poll = (): Func => assembler.import("host", "poll", []);
    this.poll = settings.isTimed ? poll() : undefined;
    this.dispatch = settings.isShared
      ? sharedDispatch(assembler, poll(), settings.isTimed)
      : soloDispatch(assembler, this.poll);
    const entry = assembler.function((body) => this.region(body, main, steps));
    assembler.export("main", entry);
  }

  private region(block: Block, region: Region, steps: readonly Step[], registers?: Registers): void {
    if (steps.length <= MOST_STEPS_IN_FUNCTION) {
      for (const step of steps) this.step(block, step, registers);
    } else {
      for (let first = 0; first < steps.length; first += MOST_STEPS_IN_FUNCTION) {
        const some = steps.slice(first, first + MOST_STEPS_IN_FUNCTION);
        block.do(call(this.assembler.function((body) => some.forEach((step) => this.step(body, step)))));
      }
    }
    this.moves(block, this.buffers.movesAfter.get(region), registers);
  }

  private step(block: Block, step: Step, registers?: Registers): void {
    this.moves(block, this.buffers.movesBefore.get(step), registers);
    switch (step.kind) {
      case "stage":
        if (registers && isScalar(step)) return this.inline(block, step, registers);
        return this.stage(block, step);
      case "while":
        return this.loop(block, step);
      case "conditional": {
        const { operands, branches } = step.statement;
        const funcs = branches.map((branch, i) =>
          this.assembler.function((body) => this.region(body, branch, step.branches[i]!)),
        );
        const slots = funcs.map((func) => this.assembler.addToTable(func));
        const number = this.integerIn(block, operands[0]!.node, registers);
        return block.do(this.assembler.callSlot(plus(number, slots[0]!)));
      }
      case "fallback": {
        const number = this.fallbacks.length;
        this.fallbacks.push(step.statement);
        this.mark(block, "interpreter", () => [step.statement.source]);
        return block.do(call(this.assembler.import("host", "fallback", ["i32"]), i32.const(number)));
      }
    }
  }

  private stage(block: Block, stage: Stage): void {
    const { buffers } = this;
    const { rows, rowsPerTask, tasks } = stage;
    const scratch = buffers.scratch.get(stage);
    const kernels = stage.members.map(({ kernel }) => kernel);
    const compiled = kernels
      .filter((kernel) => !this.changesNothing(kernel))
      .map((kernel) => this.compiled(kernel, tasks));
    const target = compiled.toSorted((a, b) => b.kernel.work - a.kernel.work)[0]?.target;
    this.mark(block, kernels.map(({ name }) => name).join(" + "), () => sourcesOf(stage), target);
    const run = (body: Block, begin: I32, end: I32, thread: I32): void => {
      const ownPart = (place: Place): I32 => i32.add(addressOf(place), times(thread, place.bytesPerThread!));
      const pointer = (node: ArrayNode): I32 => {
        const place = buffers.placeOf(node);
        // A thread's part holds only this task's rows, so the array seems to begin before it.
        return place.bytesPerThread === undefined
          ? addressOf(place)
          : i32.sub(ownPart(place), times(begin, bytesIn(node) / rows));
      };
      for (const { kernel, nodes, func } of compiled) {
        const share = [
          times(begin, kernel.rows / rows),
          times(end, kernel.rows / rows),
          scratch ? ownPart(scratch) : i32.const(0),
        ];
        body.do(call(func, ...share, ...nodes.map(pointer)));
      }
    };
    if (compiled.length === 0) return;
    if (tasks === 1) return run(block, i32.const(0), i32.const(rows), i32.const(0));
    this.share(block, tasks, (body, task, thread) => {
      const begin = body.let(times(task, rowsPerTask));
      run(body, begin, body.let(minU(plus(begin, rowsPerTask), i32.const(rows))), thread);
    });
  }

  private changesNothing({ copies, writes }: Kernel): boolean {
    return copies !== undefined && this.buffers.placeOf(copies) === this.buffers.placeOf(writes[0]!.buffer);
  }

  /** Addresses are arguments, so the layers of a model share their kernels. */
  private compiled(kernel: Kernel, calls: number): CompiledKernel {
    const { target } = this.settings;
    const nodes = [...new Set([...kernel.reads, ...kernel.writes].map(({ buffer }) => buffer))];
    const isWorthNative = kernel.callsNativeCode || kernel.work / calls >= this.settings.leastNativeWork;
    const func = this.assembler.nativeFunction(isWorthNative ? target.groups : 1, (block) => {
      const begin = block.parameter("i32");
      const end = block.parameter("i32");
      const scratch = block.parameter("i32");
      const pointers = new Map(nodes.map((node) => [node, block.parameter("i32")]));
      const access: Memory = { pointer: (node) => pointers.get(node)! };
      kernel.emit({ assembler: this.assembler, block }, access, { begin, end, scratch });
    });
    const isNative = kernel.callsNativeCode || func.nativeOffset !== undefined;
    return { kernel, nodes, func, target: isNative ? target : WASM };
  }

  private inline(block: Block, { members }: Stage, registers: Registers): void {
    const access: Memory = {
      pointer: (node) => addressOf(this.buffers.placeOf(node)),
      registers: (node) => registers.get(this.buffers.placeOf(node)),
    };
    const share = { begin: i32.const(0), end: i32.const(1), scratch: i32.const(0) };
    members[0]!.kernel.emit({ assembler: this.assembler, block }, access, share);
  }

  private loop(block: Block, loop: WhileStep): void {
    const { statement, condition, body } = loop;
    const steps = [...condition, ...body];
    const scalars = steps.filter(isScalar);
    const formulas = scalars.reduce((count, { members }) => count + members[0]!.fusion.fused.size, 0);
    const inlines = steps.length <= MOST_STEPS_IN_FUNCTION && formulas <= MOST_INLINED_FORMULAS;
    const work = steps.reduce((total, step) => total + (step.kind === "stage" ? step.work : Infinity), 10);
    const section = this.section("while", () => [statement.source, ...(inlines ? scalars.flatMap(sourcesOf) : [])]);
    const some = this.assembler.function((func) => {
      const registers = inlines ? this.registersFor(func, loop, steps) : undefined;
      const iterations = func.let(i32.const(Math.max(1, Math.floor(LOOP_QUANTUM / work))));
      func.doWhile((iteration) => {
        this.region(iteration, statement.condition, condition, registers);
        const goesOn = this.integerIn(iteration, statement.condition.results[0]!, registers);
        iteration.if(i32.eqz(goesOn), (done) => done.do(returning(i32.const(0))));
        this.region(iteration, statement.body, body, registers);
        if (scalars.length < steps.length) this.enter(iteration, section);
        iteration.set(iterations, plus(iterations, -1));
        return iterations;
      });
      return i32.const(1);
    });
    this.enter(block, section);
    block.doWhile((again) => {
      if (this.poll) again.do(call(this.poll));
      return callFor("i32", some);
    });
  }

  /** Locals for the scalars that only the loop's own function writes. */
  private registersFor(block: Block, { statement }: WhileStep, steps: readonly Step[]): Registers {
    const placeOf = (node: ArrayNode): Place => this.buffers.placeOf(node);
    const foreignResults = steps.filter((step) => !isScalar(step)).flatMap(resultsOf);
    const foreign = new Set(foreignResults.map(placeOf));
    const scalarResults = steps.filter(isScalar).flatMap(resultsOf);
    const registers = new Map<Place, Local<"v128">[]>();
    for (const node of [...statement.state.slice(0, MOST_STEPS_IN_FUNCTION), ...scalarResults]) {
      const place = placeOf(node);
      if (node.size !== 1 || !fitsLanes(node.type) || foreign.has(place) || registers.has(place)) continue;
      const locals = this.scalarIn(block, node, place).map((part) => block.let(part));
      registers.set(place, locals);
    }
    return registers;
  }

  private scalarIn(block: Block, { type }: ArrayNode, place: Place, registers?: Registers): readonly V128[] {
    return registers?.get(place.actual) ?? loadOne(block, type, [addressOf(place), 0]);
  }

  private integerIn(block: Block, node: ArrayNode, registers?: Registers): I32 {
    return i32x4.extractLane(this.scalarIn(block, node, this.buffers.placeOf(node), registers)[0]!, 0);
  }

  private moves(block: Block, moves: readonly Move[] = [], registers?: Registers): void {
    for (const { node, from, to } of moves) {
      const mirror = registers?.get(to.actual);
      if (mirror) {
        const parts = this.scalarIn(block, node, from, registers);
        mirror.forEach((register, i) => block.set(register, parts[i]!));
        storeAdjacent(block, node.type, [addressOf(to), 0], { parts, isUniform: true }, 1);
      } else if (bytesIn(node) === 4) {
        block.do(i32.store(addressOf(to), i32.load(addressOf(from))));
      } else {
        if (node.size > 1) this.mark(block, "copy", () => [node.source]);
        this.copy(block, addressOf(to), addressOf(from), bytesIn(node));
      }
    }
  }

  /** Threads share a large copy as they share rows, so that each finds its part in its own cache. */
  private copy(block: Block, to: I32, from: I32, bytes: number): void {
    const tasks = Math.ceil(bytes / COPY_TASK_BYTES);
    if (!this.settings.isShared || tasks < 4) return block.do(memory.copy(to, from, i32.const(bytes)));
    this.share(block, tasks, (body, task) => {
      const start = body.let(times(task, COPY_TASK_BYTES));
      const length = minU(i32.sub(i32.const(bytes), start), i32.const(COPY_TASK_BYTES));
      body.do(memory.copy(i32.add(to, start), i32.add(from, start), length));
    });
  }

  private share(block: Block, tasks: number, build: (body: Block, task: I32, thread: I32) => void): void {
    const func = this.assembler.function((body) => build(body, body.parameter("i32"), body.parameter("i32")));
    block.do(call(this.dispatch, i32.const(this.assembler.addToTable(func)), i32.const(tasks)));
  }

  private section(kernel: string, sources: () => readonly Instruction[], target = WASM): number | undefined {
    if (!this.settings.isProfiled) return undefined;
    this.sections.push({ kernel, target: target.name, sources: [...new Set(sources())] });
    return this.sections.length - 1;
  }

  /** From here on, time counts toward `section`. */
  private enter(block: Block, section: number | undefined): void {
    if (section !== undefined) block.do(call(this.assembler.import("host", "mark", ["i32"]), i32.const(section)));
  }

  private mark(block: Block, kernel: string, sources: () => readonly Instruction[], target?: Target): void {
    this.enter(block, this.section(kernel, sources, target));
  }
}
