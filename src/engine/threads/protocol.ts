// How threads share a stage. All of it happens in the program's memory, inside WebAssembly.
//
// The main thread posts a stage's tasks and takes them like any worker, so it never waits for a worker that has not
// begun one: a pool that is still starting, or busy, only means less help.
import {
  type Assembler,
  type Block,
  FRAME_BYTES,
  type Func,
  type I32,
  type I64,
  call,
  drop,
  i32,
  i64,
  memory,
  plus,
  select,
} from "../wasm/index.js";

/** Byte addresses of the control words, each on a cache line of its own. */
export const CONTROL = {
  /** 64 bits: the stage's slot in the table, and the first and the end of the tasks not yet taken. */
  offer: 0,
  unfinished: 64,
  /** Rises whenever there is news for the workers. */
  epoch: 128,
  isRunning: 192,
  /** The workers now inside the program. */
  serving: 256,
  /** The workers now making their instance of it, which they begin only during a run. */
  settingUp: 320,
  /** The length of the message of a worker that failed. */
  failure: 384,
  message: 448,
  end: 1024,
} as const;

/** After the control words comes a frame for each thread. */
export const frameOf = (thread: number): number => CONTROL.end + thread * FRAME_BYTES;

const TASK_BITS = 20;
/** About 100 µs. Stages follow each other faster than a sleeping thread wakes. */
const SPINS = 150_000;
const NAP_NANOSECONDS = 10_000_000n;

const at = (word: keyof typeof CONTROL): I32 => i32.const(CONTROL[word]);

/** Returns once the word differs from `value`, or after a nap. */
function awaitChange(block: Block, word: I32, value: I32): void {
  const isSame = i32.eq(i32.atomicLoad(word), value);
  const spins = block.let(i32.const(SPINS));
  block.while([isSame, spins], (spin) => spin.set(spins, plus(spins, -1)));
  block.if(isSame, (sleep) => sleep.do(drop(memory.atomicWait32(word, value, i64.const(NAP_NANOSECONDS)))));
}

/** `(thread)` runs tasks while any are on offer. Threads take from opposite ends, so each tends to keep its rows. */
function takeTasks(assembler: Assembler, poll: Func | undefined): Func {
  return assembler.function((body) => {
    const thread = body.parameter("i32");
    const offer = body.let(i64.atomicLoad(at("offer")));
    const field = (i: number): I32 => i32.wrapI64(i64.shrU(offer, i64.const(BigInt(i * TASK_BITS))));
    const taskIn = (i: number): I32 => i32.and(field(i), i32.const(2 ** TASK_BITS - 1));
    const first = taskIn(0);
    const end = taskIn(1);
    const takesLast = i32.and(thread, i32.const(1));
    body.while([i32.ltU(first, end)], (attempt) => {
      const rest = i64.add(offer, select(takesLast, i64.const(-(1n << BigInt(TASK_BITS))), i64.const(1n)));
      attempt.if(i64.eq(i64.atomicRmwCmpxchg(at("offer"), offer, rest), offer), (taken) => {
        taken.do(assembler.callSlot(field(2), select(takesLast, plus(end, -1), first), thread));
        const wasLast = taken.let(i32.eq(i32.atomicRmwAdd(at("unfinished"), i32.const(-1)), i32.const(1)));
        taken.if(select(thread, wasLast, i32.const(0)), (last) =>
          last.do(drop(memory.atomicNotify(at("unfinished"), i32.const(1)))),
        );
        if (poll) taken.do(call(poll));
      });
      attempt.set(offer, i64.atomicLoad(at("offer")));
    });
  });
}

/**
 * Exports `serve(thread)` for the workers, and returns `(slot, tasks)`, which runs a stage on all threads.
 * `poll` must throw if a worker has failed; it is also called between tasks if the run `isTimed`.
 */
export function sharedDispatch(assembler: Assembler, poll: Func, isTimed: boolean): Func {
  const work = takeTasks(assembler, isTimed ? poll : undefined);
  const serve = assembler.function((body) => {
    const thread = body.parameter("i32");
    const epoch = body.let(i32.atomicLoad(at("epoch")));
    body.while([i32.atomicLoad(at("isRunning"))], (round) => {
      round.do(call(work, thread));
      awaitChange(round, at("epoch"), epoch);
      round.set(epoch, i32.atomicLoad(at("epoch")));
    });
  });
  assembler.export("serve", serve);
  return assembler.function((body) => {
    const slot = body.parameter("i32");
    const tasks = body.parameter("i32");
    const shifted = (value: I32, i: number): I64 => i64.shl(i64.extendI32U(value), i64.const(BigInt(i * TASK_BITS)));
    body.do(i32.atomicStore(at("unfinished"), tasks));
    body.do(i64.atomicStore(at("offer"), i64.or(shifted(slot, 2), shifted(tasks, 1))));
    body.do(drop(i32.atomicRmwAdd(at("epoch"), i32.const(1))));
    body.do(drop(memory.atomicNotify(at("epoch"), i32.const(-1))));
    body.do(call(work, i32.const(0)));
    const unfinished = body.let(i32.atomicLoad(at("unfinished")));
    body.while([unfinished], (wait) => {
      awaitChange(wait, at("unfinished"), unfinished);
      wait.if(i32.atomicLoad(at("failure")), (failed) => failed.do(call(poll)));
      wait.set(unfinished, i32.atomicLoad(at("unfinished")));
    });
  });
}

/** `(slot, tasks)` runs a stage on this thread. It is still cut into tasks, for the cache and for V8's optimizer. */
export function soloDispatch(assembler: Assembler, poll: Func | undefined): Func {
  return assembler.function((body) => {
    const slot = body.parameter("i32");
    const tasks = body.parameter("i32");
    body.for(i32.const(0), tasks, 1, (step, task) => {
      step.do(assembler.callSlot(slot, task, i32.const(0)));
      if (poll) step.do(call(poll));
    });
  });
}
