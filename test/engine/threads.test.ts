import { expect, test } from "vitest";
import { compile } from "../../src/engine/index.js";
import { hireCrew } from "../../src/engine/threads/pool.js";
import { sharedDispatch } from "../../src/engine/threads/protocol.js";
import { Assembler, call, exportedFunction, i32, times } from "../../src/engine/wasm/index.js";
import { randomArguments } from "../../src/interp/index.js";
import { expectSame, parsed, reducer, run } from "./harness.js";

const FLAG = i32.const(2048);
const RAN = 4096;

/** Runs one stage. The main thread's tasks wait for a worker to begin one, so that a worker surely takes part. */
async function runStage(tasks, onWorker) {
  const assembler = new Assembler();
  const dispatch = sharedDispatch(assembler, assembler.import("host", "poll", []), false);
  const stage = assembler.function((body) => {
    const [task, thread] = [body.parameter("i32"), body.parameter("i32")];
    body.if(thread, (worker) => {
      worker.do(i32.atomicStore(FLAG, i32.const(1)));
      onWorker(worker);
    });
    body.while([i32.eqz(i32.atomicLoad(FLAG))], () => {});
    body.do(i32.store(times(task, 4), i32.add(i32.load(times(task, 4), RAN), i32.const(1)), RAN));
  });
  assembler.export(
    "main",
    assembler.function((body) => body.do(call(dispatch, i32.const(assembler.addToTable(stage)), i32.const(tasks)))),
  );
  const module = new WebAssembly.Module(assembler.encode({ pages: 1, shared: true }));
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  const crew = (await hireCrew(3))({ module, memory });
  try {
    crew.helpWith(
      exportedFunction(
        new WebAssembly.Instance(module, { env: { memory }, host: { poll: () => crew.check() } }),
        "main",
      ),
    );
  } finally {
    crew.dispose();
  }
  return new Int32Array(memory.buffer, RAN, tasks + 1);
}

test("a worker's trap is an error, and the pool goes on working", async () => {
  await expect(runStage(100, (worker) => worker.do(i32.store(i32.const(-4), FLAG)))).rejects.toThrow(
    /a worker thread failed: .*out of bounds/,
  );
  expect([...(await runStage(5000, () => {}))]).toEqual([...Array.from({ length: 5000 }, () => 1), 0]);
});

test("workers that are replaced, to free dropped memory, leave no gap", async () => {
  for (let i = 0; i < 70; i++) expect([...(await runStage(3, () => {}))]).toEqual([1, 1, 1, 0]);
});

test("float sums do not depend on the number of threads", async () => {
  const module = parsed(`${reducer("sum", "add")} ENTRY main {
    x = f32[301,515] parameter(0)
    d = f32[515,515] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    s = f32[515,515] sine(d)
    zero = f32[] constant(0)
    all = f32[] reduce(s, zero), dimensions={0,1}, to_apply=sum
    columns = f32[515] reduce(s, zero), dimensions={0}, to_apply=sum
    ROOT r = (f32[515,515], f32[], f32[515]) tuple(d, all, columns)
  }`);
  const args = randomArguments(module);
  const { result } = await run(module, args, { threads: 1 });
  for (const threads of [2, 3, 5]) expectSame((await run(module, args, { threads })).result, result);
});

test("a timeout stops a parallel loop, and the executable can run again", async () => {
  const module = parsed(`
    more { s = (pred[], f32[400000]) parameter(0)  ROOT r = pred[] get-tuple-element(s), index=0 }
    step {
      s = (pred[], f32[400000]) parameter(0)
      x = f32[400000] get-tuple-element(s), index=1
      p = pred[] get-tuple-element(s), index=0
      ROOT r = (pred[], f32[400000]) tuple(p, f32[400000] cosine(x))
    }
    ENTRY main { s = (pred[], f32[400000]) parameter(0)  ROOT r = (pred[], f32[400000]) while(s), condition=more, body=step }`);
  const executable = await compile(module, { threads: 2, timeout: 0.5 });
  const args = randomArguments(module);
  args[0].elements[0].data[0] = 1;
  expect(() => executable.run(args)).toThrow("timed out");
  args[0].elements[0].data[0] = 0;
  expectSame(executable.run(args), args[0]);
});
