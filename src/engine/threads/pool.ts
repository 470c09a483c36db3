// The process's one pool of workers. It starts on demand and never keeps the process alive.
import type { Worker } from "node:worker_threads";
import type { NativeEntry } from "../native/host.js";
import { CONTROL, frameOf } from "./protocol.js";

/** As text, so that a worker starts the same way from source and from any bundle. */
const WORKER_SOURCE = `
const { parentPort, workerData: { thread, frame, CONTROL } } = require("node:worker_threads");
const math = Object.create(Math, { remainder: { value: (a, b) => a % b } });
const host = new Proxy({}, { get: () => () => {} });
const programs = new Map();
let signature;
function functionAt({ koffiPath, address }) {
  const koffi = require(koffiPath);
  if (!signature) koffi.load(null); // It makes the stack for its calls only when it loads a library.
  signature ??= koffi.proto("int32_t", ["int32_t"]);
  return koffi.decode(address, signature);
}
function instantiate({ module, memory, nativeEntry }) {
  const native = { enter: nativeEntry && functionAt(nativeEntry), frame };
  return new WebAssembly.Instance(module, { env: { memory }, math, host, native });
}
function counted(words, address, action) {
  Atomics.add(words, address / 4, 1);
  try {
    action();
  } finally {
    Atomics.sub(words, address / 4, 1);
    Atomics.notify(words, address / 4);
  }
}
parentPort.on("message", (message) => {
  if (message.isRetired) return parentPort.close();
  if (message.memory) return void programs.set(message.id, message);
  if (message.isDropped) return void programs.delete(message.id);
  const program = programs.get(message.id);
  const { buffer } = program.memory;
  const words = new Int32Array(buffer, 0, CONTROL.end / 4);
  try {
    counted(words, CONTROL.settingUp, () => {
      if (Atomics.load(words, CONTROL.isRunning / 4)) program.instance ??= instantiate(program);
    });
    counted(words, CONTROL.serving, () => program.instance?.exports.serve(thread));
  } catch (error) {
    const text = new TextEncoder().encode(String(error)).subarray(0, CONTROL.end - CONTROL.message);
    new Uint8Array(buffer, CONTROL.message).set(text);
    Atomics.store(words, CONTROL.failure / 4, text.length);
    Atomics.notify(words, CONTROL.unfinished / 4);
  }
});`;

/** A worker seldom collects garbage, so it is replaced once it may be holding on to this much dropped memory. */
const MOST_DROPPED_BYTES = 2 ** 28;
/** What a dropped memory counts for at least: each also holds gigabytes of address space. */
const LEAST_DROPPED_BYTES = 2 ** 22;
const MOST_DEFAULT_THREADS = 16;

export const isNode = (): boolean => typeof process === "object" && process.versions?.node !== undefined;

/** How many threads a program will have, given how many were asked for. */
export async function usableThreads(wanted: number | undefined): Promise<number> {
  if (!isNode()) return 1;
  return wanted ?? Math.min((await import("node:os")).availableParallelism(), MOST_DEFAULT_THREADS);
}

interface Helper {
  readonly worker: Worker;
  readonly programs: Set<number>;
  droppedBytes: number;
  failure?: Error;
}

const helpers: (Helper | undefined)[] = [];
let nextId = 0;
/** The programs that have been neither disposed nor collected. */
const undropped = new Set<number>();

function start(spawn: typeof Worker, thread: number): Helper {
  const workerData = { thread, frame: frameOf(thread), CONTROL };
  const worker = new spawn(WORKER_SOURCE, { eval: true, execArgv: [], workerData });
  const helper: Helper = { worker, programs: new Set(), droppedBytes: 0 };
  worker.on("error", (error) => (helper.failure = error));
  worker.unref();
  return helper;
}

function drop({ id, bytes }: { id: number; bytes: number }): void {
  undropped.delete(id);
  helpers.forEach((helper, i) => {
    if (!helper?.programs.delete(id)) return;
    helper.worker.postMessage({ id, isDropped: true });
    helper.droppedBytes += Math.max(bytes, LEAST_DROPPED_BYTES);
    if (helper.droppedBytes < MOST_DROPPED_BYTES) return;
    helpers[i] = undefined;
    // It leaves once it has read its messages, and so never in the middle of a task.
    helper.worker.postMessage({ isRetired: true });
  });
}

const forgotten = new FinalizationRegistry(drop);

/** What a worker needs to run a program. */
export interface SharedProgram {
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  readonly nativeEntry?: NativeEntry["portable"] | undefined;
}

/** Starts workers, so that they are ready sooner, and returns the means to put them on a program. */
export async function hireCrew(threads: number): Promise<(program: SharedProgram) => Crew> {
  const { Worker: spawn } = await import("node:worker_threads");
  const hire = (): Helper[] =>
    Array.from({ length: threads - 1 }, (_, i) => {
      helpers[i] ??= start(spawn, i + 1);
      return helpers[i];
    });
  hire();
  return (program) => new Crew(hire, program);
}

/** The workers, as one program sees them. */
export class Crew {
  private readonly ticket: { id: number; bytes: number };
  private readonly words: Int32Array;
  /**
   * V8 does not count shared memory when it decides to collect garbage. It counts this, whose pages are never touched.
   * It is empty while no other program could be garbage, since collecting takes time.
   */
  readonly ballast: ArrayBuffer;

  constructor(
    private readonly hire: () => Helper[],
    private readonly program: SharedProgram,
  ) {
    const { memory } = program;
    this.ticket = { id: nextId++, bytes: memory.buffer.byteLength };
    this.words = new Int32Array(memory.buffer, 0, CONTROL.end / 4);
    this.ballast = new ArrayBuffer(undropped.size > 0 ? Math.min(this.ticket.bytes, MOST_DROPPED_BYTES) : 0);
    undropped.add(this.ticket.id);
    forgotten.register(this, this.ticket);
  }

  /** Calls `main` with the workers standing by. If it throws, they have all stopped by the time this does. */
  helpWith(main: () => void): void {
    const { words, program } = this;
    const { id } = this.ticket;
    Atomics.store(words, CONTROL.isRunning / 4, 1);
    try {
      this.hire().forEach(({ worker, programs, failure }, i) => {
        if (failure) {
          helpers[i] = undefined;
          throw new Error(`a worker thread failed: ${failure.message}`, { cause: failure });
        }
        if (!programs.has(id)) worker.postMessage({ id, ...program });
        programs.add(id);
        worker.postMessage({ id });
      });
      main();
      this.check();
    } catch (error) {
      this.abandon();
      throw error;
    }
    this.dismiss();
  }

  /** Throws if a worker has failed. */
  check(): void {
    const length = Atomics.load(this.words, CONTROL.failure / 4);
    if (length === 0) return;
    const message = new TextDecoder().decode(
      new Uint8Array(this.program.memory.buffer, CONTROL.message, length).slice(),
    );
    throw new Error(`a worker thread failed: ${message}`);
  }

  dispose(): void {
    drop(this.ticket);
  }

  private dismiss(): void {
    Atomics.store(this.words, CONTROL.isRunning / 4, 0);
    Atomics.add(this.words, CONTROL.epoch / 4, 1);
    Atomics.notify(this.words, CONTROL.epoch / 4);
    // Node aborts if the process ends while a worker is loading an add-on.
    this.awaitZero(CONTROL.settingUp);
  }

  private awaitZero(address: number): void {
    const load = (): number => Atomics.load(this.words, address / 4);
    for (let count = load(); count > 0; count = load()) Atomics.wait(this.words, address / 4, count);
  }

  private abandon(): void {
    const { words } = this;
    Atomics.store(new BigInt64Array(this.program.memory.buffer, CONTROL.offer, 1), 0, 0n);
    this.dismiss();
    this.awaitZero(CONTROL.serving);
    Atomics.store(words, CONTROL.failure / 4, 0);
  }
}
