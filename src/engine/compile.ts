import { ensureFitsManualRegions } from "../custom-calls/manual-regions.js";
import { ensureKnownTargets } from "../interp/unknown-targets.js";
import { cloneModule } from "../ir/copy.js";
import { ensure, fail, HloError } from "../ir/error.js";
import { ONE_DEVICE } from "../ir/groups.js";
import type { Instruction } from "../ir/instruction.js";
import { sum } from "../ir/lists.js";
import type { Module } from "../ir/module.js";
import { elementCount, printShape } from "../ir/shape.js";
import { verifyModule } from "../ir/verify/index.js";
import { ensureRunnable } from "../ir/verify/runnable.js";
import type { CompileOptions, Executable } from "./executable.js";
import { lower } from "./graph/lower.js";
import { WASM_MEMORY_BYTES } from "./index.js";
import type { NativeCode } from "./native/host.js";
import { assignAddresses, assignGuardedAddresses, MARGIN } from "./plan/addresses.js";
import { BufferPlan, type Place } from "./plan/buffers.js";
import { FusionPlan } from "./plan/fusion.js";
import { planSteps, type Step } from "./plan/stages.js";
import { Generator } from "./program/generate.js";
import { hasStaticShapes, interpreted } from "./program/interpreted.js";
import { executableOf } from "./program/program.js";
import { WASM } from "./target.js";
import { hireCrew, isNode, usableThreads } from "./threads/pool.js";
import { frameOf } from "./threads/protocol.js";
import { PAGE_BYTES } from "./wasm/index.js";

const MOST_THREADS = 256;
/** In instructions. Waking a worker takes about as long as this much work. */
const LEAST_SHARED_WORK = 400_000;
/** A guess at how often a loop's body runs. */
const ITERATIONS = 16;
/** In elements of all arrays together. Native code takes tens of milliseconds to load and make. */
const SMALLEST_NATIVE_MODULE = 2 ** 18;
/** In instructions. A call of native code takes about as long as this much work. */
const LEAST_NATIVE_WORK = 600;

export async function compile(original: Module, options: CompileOptions = {}): Promise<Executable> {
  const { threads: wanted } = options;
  ensure(
    wanted === undefined || (Number.isInteger(wanted) && wanted >= 1 && wanted <= MOST_THREADS),
    () => `threads must be a whole number from 1 to ${MOST_THREADS}, not ${wanted}`,
  );
  const module = checkedCopy(original, options);
  if (!hasStaticShapes(module)) return interpreted(module, options);
  const available = await usableThreads(wanted);
  await expandBatchNorms(module);
  const { binary, threads, link } = generate(module, options, available, await nativeCodeFor(module, options));
  const crewFor = threads > 1 ? await hireCrew(threads) : undefined;
  // Waiting takes longer than compiling, but a browser may insist on it.
  return link(isNode() ? new WebAssembly.Module(binary) : await WebAssembly.compile(binary), crewFor);
}

/** For a caller that cannot wait. It has one thread and no native code, leaves batch norms to the interpreter, and may not work in a browser. */
export function compileAtOnce(original: Module, options: CompileOptions): Executable {
  const module = checkedCopy(original, options);
  if (!hasStaticShapes(module)) return interpreted(module, options);
  const { binary, link } = generate(module, options, 1);
  return link(new WebAssembly.Module(binary), undefined);
}

async function nativeCodeFor(
  module: Module,
  { native, forcedTarget }: CompileOptions,
): Promise<NativeCode | undefined> {
  if (native === false || !isNode() || !(forcedTarget || isLarge(module))) return undefined;
  return (await import("./native/host.js")).newNativeCode?.(forcedTarget);
}

function isLarge({ computations }: Module): boolean {
  const instructions = computations.flatMap((computation) => computation.instructions());
  const elements = sum(instructions.map(({ shape }) => elementCount(shape)));
  const repeats = instructions.some(({ opcode }) => opcode === "while") ? ITERATIONS : 1;
  return repeats * elements >= SMALLEST_NATIVE_MODULE;
}

function checkedCopy(original: Module, options: CompileOptions): Module {
  // Kernels trust the shapes: they check no index at run time.
  verifyModule(original);
  for (const computation of original.computations) ensureRunnable(original, computation);
  ensureFitsManualRegions(original, ONE_DEVICE);
  ensureKnownTargets(original, options);
  // The interpreter reads instructions at run time, by when the caller may have changed theirs.
  return cloneModule(original);
}

interface Generated {
  readonly binary: Uint8Array<ArrayBuffer>;
  readonly threads: number;
  readonly link: (code: WebAssembly.Module, crewFor: Awaited<ReturnType<typeof hireCrew>> | undefined) => Executable;
}

function generate(module: Module, options: CompileOptions, available: number, nativeCode?: NativeCode): Generated {
  const target = nativeCode?.target ?? WASM;
  const graph = lower(module, target, options);
  const steps = planSteps(graph.main, new FusionPlan(graph.main), target, available);
  const threads = sharedWork(steps) >= LEAST_SHARED_WORK ? available : 1;
  const buffers = new BufferPlan(graph, steps, threads);
  const assign = options.guard ? assignGuardedAddresses : assignAddresses;
  const firstAddress = frameOf(threads);
  const bytes = assign(buffers.places, firstAddress);
  ensureRoom(module, buffers.places, bytes, firstAddress, options.maxMemory);

  const limits = { pages: Math.ceil(bytes / PAGE_BYTES), shared: threads > 1 };
  const settings = {
    target,
    translator: nativeCode?.translator,
    leastNativeWork: options.forcedTarget ? 0 : LEAST_NATIVE_WORK,
    isShared: limits.shared,
    isTimed: options.timeout !== undefined,
    isProfiled: options.profile === true,
  };
  const { assembler, fallbacks, sections } = new Generator(graph.main, steps, buffers, settings);
  const link: Generated["link"] = (code, crewFor) => {
    const memory = allocate(limits.pages, limits.shared);
    const generator = { fallbacks, sections };
    const native = nativeCode?.link(memory);
    const crew = crewFor?.({ module: code, memory, nativeEntry: native?.portable });
    return executableOf({
      module,
      options,
      graph,
      buffers,
      generator,
      code,
      memory,
      crew,
      native,
    });
  };
  return { binary: assembler.encode(limits), threads, link };
}

/** The pass is loaded only if it has work to do, since few modules hold a batch norm. */
async function expandBatchNorms(module: Module): Promise<void> {
  const isBatchNorm = ({ opcode }: Instruction): boolean => opcode.startsWith("batch-norm-");
  if (!module.computations.some((computation) => computation.instructions().some(isBatchNorm))) return;
  const { batchnormExpander } = await import("../passes/expand/batchnorm-expander.js");
  const { runPipeline } = await import("../rewrite/pipeline.js");
  runPipeline(module, [batchnormExpander()], {});
}

const sharedWork = (steps: readonly Step[]): number => sum(steps.map(sharedWorkOf));

function sharedWorkOf(step: Step): number {
  if (step.kind === "stage") return step.tasks > 1 ? step.work : 0;
  if (step.kind === "while") return ITERATIONS * (sharedWork(step.condition) + sharedWork(step.body));
  return step.kind === "conditional" ? sharedWork(step.branches.flat()) : 0;
}

function describeBytes(bytes: number): string {
  const rounded = bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
  return `${bytes} bytes (${rounded})`;
}

function ensureRoom(
  module: Module,
  places: readonly Place[],
  bytes: number,
  firstAddress: number,
  maxMemory = Infinity,
): void {
  // The caller's limit is on arrays, and the margins are never written.
  const arrayBytes = bytes - 2 * MARGIN - firstAddress;
  const isOverLimit = arrayBytes > maxMemory;
  if (!isOverLimit && bytes <= WASM_MEMORY_BYTES) return;
  const limit = isOverLimit ? `the memory limit of ${maxMemory} bytes` : "the 4 GiB that WebAssembly can address";
  const message = `the module needs ${describeBytes(isOverLimit ? arrayBytes : bytes)}, which is over ${limit}`;
  const kind = isOverLimit ? "memory-limit" : "address-space";
  if (places.length === 0) fail(message, { kind });
  const { node } = places.reduce((a, b) => (b.bytes > a.bytes ? b : a));
  throw module.errorAt(
    node.source,
    new HloError(`${message}; the largest array is this ${printShape(node)}`, { kind }),
  );
}

function allocate(pages: number, shared: boolean): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: pages, maximum: pages, shared });
  } catch (error) {
    if (error instanceof RangeError) {
      fail(`there is not enough memory for the ${describeBytes(pages * PAGE_BYTES)} that the module needs`, {
        kind: "out-of-memory",
      });
    }
    throw error;
  }
}
