import { type Context, checkArguments, createContext, evaluateInstruction } from "../../interp/index.js";
import { fail } from "../../ir/error.js";
import { operandsOf } from "../../ir/instruction.js";
import { type ArrayLiteral, type Literal, arraysOf } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { type ArrayShape, arrayShape } from "../../ir/shape.js";
import type { BoundExecutable, CompileOptions, Executable, KernelProfile } from "../executable.js";
import type { Fallback, Graph } from "../graph/nodes.js";
import type { NativeEntry } from "../native/host.js";
import type { BufferPlan, Place } from "../plan/buffers.js";
import type { Crew } from "../threads/pool.js";
import { frameOf } from "../threads/protocol.js";
import { exportedFunction } from "../wasm/index.js";
import type { Generator } from "./generate.js";
import { Heap, assemble } from "./heap.js";
import { Profiler } from "./profiler.js";

export interface Parts {
  readonly module: Module;
  readonly options: CompileOptions;
  readonly graph: Graph;
  readonly buffers: BufferPlan;
  readonly generator: Pick<Generator, "fallbacks" | "sections">;
  readonly code: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  readonly crew: Crew | undefined;
  readonly native: NativeEntry | undefined;
}

/** The arguments of one `bind`. They are saved only if another run needs their place. */
interface Binding {
  saved: (ArrayLiteral | undefined)[] | undefined;
}

const math = Object.create(Math, { remainder: { value: (a: number, b: number): number => a % b } });

/** A module's code and memory, ready to run. */
class Program {
  readonly profiler: Profiler;
  private readonly heap: Heap;
  private readonly main: () => void;
  /** Nothing for a parameter that is never read. */
  private readonly parameters: readonly (Place | undefined)[];
  private resident: Binding | undefined;
  /** Set during a run. */
  private current: { readonly context: Context; readonly deadline: number } | undefined;

  constructor(readonly parts: Parts) {
    const { graph, buffers, generator, code, memory, options } = parts;
    this.heap = new Heap(memory.buffer, parts.native?.preferHugePages);
    this.profiler = new Profiler(generator.sections);
    this.parameters = graph.parameters.map((parameter) => buffers.permanent.get(parameter));
    if (options.guard) this.heap.setCanaries(buffers.places);
    for (const [node, place] of buffers.permanent) {
      if (node.kind === "stored" && node.literal) this.heap.write(place, node.literal);
    }
    const host = {
      poll: (): void => this.poll(),
      mark: (section: number): void => this.profiler.mark(section),
      fallback: (number: number): void => this.interpret(generator.fallbacks[number]!),
    };
    const native: WebAssembly.ModuleImports = parts.native ? { enter: parts.native.enter, frame: frameOf(0) } : {};
    this.main = exportedFunction(new WebAssembly.Instance(code, { env: { memory }, math, host, native }), "main");
  }

  load(args: readonly Literal[], binding?: Binding): void {
    checkArguments(this.parts.module, args);
    this.install(args.flatMap(arraysOf), binding);
  }

  resume(binding: Binding): void {
    if (binding.saved) this.install(binding.saved, binding);
    binding.saved = undefined;
  }

  run(read: "copy" | "view"): Literal {
    const { module, options, buffers, crew } = this.parts;
    this.ensureIdle();
    this.current = {
      context: createContext(module, options),
      deadline: performance.now() + 1000 * (options.timeout ?? Infinity),
    };
    this.profiler.reset();
    try {
      if (crew) crew.helpWith(this.main);
      else this.main();
    } finally {
      this.profiler.mark(undefined);
      this.current = undefined;
    }
    if (options.guard) this.heap.checkCanaries(buffers.places);
    let next = 0;
    return assemble(module.entry.root.shape, (shape) => this.heap[read](buffers.results[next++]!, shape));
  }

  private install(arrays: readonly (ArrayLiteral | undefined)[], binding: Binding | undefined): void {
    this.ensureIdle();
    const shapeOf = ({ node }: Place): ArrayShape => arrayShape(node.type, node.dims);
    if (this.resident) {
      this.resident.saved = this.parameters.map((place) => place && this.heap.copy(place, shapeOf(place)));
    }
    this.resident = binding;
    this.parameters.forEach((place, i) => {
      if (place) this.heap.write(place, arrays[i]!);
    });
  }

  private ensureIdle(): void {
    if (this.current) fail("an executable cannot be used by one of its own custom calls");
  }

  private poll(): void {
    this.parts.crew?.check();
    if (performance.now() > this.current!.deadline)
      fail(`the run timed out after ${this.parts.options.timeout} s`, { kind: "timeout" });
  }

  private interpret({ source, operands, results }: Fallback): void {
    const { buffers } = this.parts;
    // A feed, a channel or a custom call may keep what it is given.
    const read = source.hasSideEffect || source.opcode === "custom-call" || source.callees.length > 0 ? "copy" : "view";
    let next = 0;
    const args = operandsOf(source).map(({ shape }) =>
      assemble(shape, (array) => this.heap[read](buffers.placeOf(operands[next++]!.node), array)),
    );
    const arrays = arraysOf(evaluateInstruction(source, args, this.current!.context));
    results.forEach((result, i) => this.heap.write(buffers.placeOf(result), arrays[i]!));
  }
}

export function executableOf(parts: Parts): Executable {
  return wrap(new Program(parts));
}

/** Holds the program in one variable only, so that disposing frees its memory even if bindings are kept. */
function wrap(program: Program | undefined): Executable {
  const live = (): Program => program ?? fail("the executable has been disposed");
  return {
    bytes: live().parts.memory.buffer.byteLength,
    run(args): Literal {
      live().load(args);
      return live().run("copy");
    },
    bind(args): BoundExecutable {
      const binding: Binding = { saved: undefined };
      live().load(args, binding);
      return {
        run(): Literal {
          live().resume(binding);
          return live().run("view");
        },
      };
    },
    profile: (): KernelProfile[] => live().profiler.report(),
    dispose(): void {
      program?.parts.crew?.dispose();
      program = undefined;
    },
  };
}
