import { describe, expect, test } from "vitest";
import { compile } from "../../src/engine/index.js";
import { assignGuardedAddresses } from "../../src/engine/plan/addresses.js";
import { Place } from "../../src/engine/plan/buffers.js";
import { Heap } from "../../src/engine/program/heap.js";
import { HloError, literalOf, parseModule, printModule, runPasses, valuesOf } from "../../src/index.js";
import { evaluate, randomArguments } from "../../src/interp/index.js";
import { expectAgreement, expectSame, kernelsIn, parsed, run } from "./harness.js";

const vector = (...values) => literalOf("f32", [values.length], values);
const DOUBLE = "ENTRY main { x = f32[3] parameter(0)  ROOT y = f32[3] add(x, x) }";

const counting = (state, count, body) => `
  more { s = ${state} parameter(0)  i = s32[] get-tuple-element(s), index=0  ROOT r = pred[] compare(i, s32[] constant(${count})), direction=LT }
  step { s = ${state} parameter(0)  i = s32[] get-tuple-element(s), index=0  next = s32[] add(i, s32[] constant(1))  ${body} }`;

describe("arguments and results", () => {
  test("a result outlives later runs", async () => {
    const executable = await compile(parsed(DOUBLE));
    const first = executable.run([vector(1, 2, 3)]);
    executable.run([vector(7, 8, 9)]);
    expect(valuesOf(first)).toEqual([2, 4, 6]);
  });

  test("bindings keep their arguments through other runs, and compute afresh", async () => {
    const executable = await compile(parsed(DOUBLE));
    const given = vector(1, 2, 3);
    const [a, b] = [executable.bind([given]), executable.bind([vector(4, 5, 6)])];
    given.data.fill(0);
    a.run().data.fill(-1);
    expect(valuesOf(a.run())).toEqual([2, 4, 6]);
    expect(valuesOf(executable.run([b.run()]))).toEqual([16, 20, 24]);
    expect(valuesOf(b.run())).toEqual([8, 10, 12]);
    expect(valuesOf(a.run())).toEqual([2, 4, 6]);
    expect(a.run().data.buffer).toBe(b.run().data.buffer);
  });

  test("an update in place changes neither an argument nor a literal", async () => {
    const executable = await compile(
      parsed(`ENTRY main {
      x = f32[3] parameter(0)
      c = f32[3] constant({4, 5, 6})
      first = f32[1] slice(x), slice={[0:1]}
      last = f32[1] slice(c), slice={[2:3]}
      sum = f32[1] add(first, last)
      a = f32[3] dynamic-update-slice(x, sum, s32[] constant(0))
      b = f32[3] dynamic-update-slice(c, sum, s32[] constant(2))
      ROOT r = (f32[3], f32[3], f32[3]) tuple(a, b, x)
    }`),
    );
    const bound = executable.bind([vector(1, 2, 3)]);
    bound.run().elements[2].data.fill(0);
    expect(bound.run().elements.map(valuesOf)).toEqual([
      [7, 2, 3],
      [4, 5, 7],
      [1, 2, 3],
    ]);
  });

  test("wrong arguments, a wrong thread count and a disposed executable are errors", async () => {
    const executable = await compile(parsed(DOUBLE));
    expect(() => executable.run([vector(1)])).toThrow("parameter 0 (%x): expected f32[3], but got f32[1]");
    const bound = executable.bind([vector(1, 2, 3)]);
    executable.dispose();
    expect(() => bound.run()).toThrow("disposed");
    await expect(compile(parsed(DOUBLE), { threads: 0 })).rejects.toThrow("threads must be a whole number");
  });

  test("an ill-shaped module is refused at its line", async () => {
    const module = parseModule("ENTRY main { x = f32[3] parameter(0)\nROOT y = f32[2,4] reshape(x) }");
    await expect(compile(module)).rejects.toMatchObject({ name: "HloError", line: 2 });
  });

  test("the module is left as it was, and may change afterwards", async () => {
    const module = parsed("ENTRY main { x = bf16[2,2] parameter(0)  ROOT r = bf16[2,2] cholesky(x), lower=true }");
    const [before, args] = [printModule(module), [literalOf("bf16", [2, 2], [4, 0, 0, 9])]];
    const executable = await compile(module);
    expect(printModule(module)).toBe(before);
    expect(runPasses(module, "element_type_converter")).toBe(true);
    expect(valuesOf(executable.run(args))).toEqual([2, 0, 0, 3]);
  });
});

describe("memory", () => {
  test("a plan over 4 GiB is refused with its size", async () => {
    const module = parsed("ENTRY main {\nx = f32[40000,20000] parameter(0)\nROOT y = f32[40000,20000] negate(x) }");
    await expect(compile(module)).rejects.toThrow(/needs 6400\d{6} bytes \(6\.0 GiB\), which is over the 4 GiB/);
    await expect(compile(module, { maxMemory: 1000 })).rejects.toMatchObject({
      line: 2,
      message: expect.stringContaining("limit of 1000 bytes"),
    });
  });

  test("buffers are reused: twenty products need room for a few", async () => {
    const products = Array.from(
      { length: 20 },
      (_, i) => `x${i + 1} = f32[1024,1024] dot(x${i}, x0), lhs_contracting_dims={1}, rhs_contracting_dims={0}`,
    );
    const module = parsed(`ENTRY main { x0 = f32[1024,1024] parameter(0)\n${products.join("\n")} }`);
    await expect(compile(module, { threads: 1, maxMemory: 14 * 2 ** 20 })).resolves.toBeDefined();
  });

  test.each([
    [-1, "before"],
    [5, "after"],
  ])("the guard notices a write at offset %i of five bytes", (offset, side) => {
    const places = ["a", "b"].map((name) => new Place({ source: { name } }, 5, 0, 1));
    const heap = new Heap(new ArrayBuffer(assignGuardedAddresses(places, 0)));
    expect(places.map(({ address }) => address % 2)).toEqual([1, 1]);
    heap.setCanaries(places);
    heap.bytesAt(places[1].address, 5).fill(0);
    heap.checkCanaries(places);
    heap.bytesAt(places[1].address + offset, 1).fill(0);
    expect(() => heap.checkCanaries(places)).toThrow(`just ${side} the buffer of %b`);
  });
});

describe("control flow", () => {
  test("a scalar loop is one function", async () => {
    const profile = await expectAgreement(`${counting(
      "(s32[], f64[], s64[])",
      100_000,
      `
      x = f64[] get-tuple-element(s), index=1
      n = s64[] get-tuple-element(s), index=2
      ROOT r = (s32[], f64[], s64[]) tuple(next, f64[] add(x, f64[] convert(n)), s64[] add(n, s64[] convert(i)))`,
    )}
      ENTRY main { s = (s32[], f64[], s64[]) parameter(0)  ROOT r = (s32[], f64[], s64[]) while(s), condition=more, body=step }`);
    expect(kernelsIn(profile)).toEqual(["while"]);
  });

  test("a loop that swaps rows updates its state in place", async () => {
    const profile = await expectAgreement(`${counting(
      "(s32[], f32[50,9])",
      49,
      `
      x = f32[50,9] get-tuple-element(s), index=1
      zero = s32[] constant(0)
      a = f32[1,9] dynamic-slice(x, i, zero), dynamic_slice_sizes={1,9}
      b = f32[1,9] dynamic-slice(x, next, zero), dynamic_slice_sizes={1,9}
      y = f32[50,9] dynamic-update-slice(x, b, i, zero)
      z = f32[50,9] dynamic-update-slice(y, a, next, zero)
      ROOT r = (s32[], f32[50,9]) tuple(next, z)`,
    )}
      ENTRY main { s = (s32[], f32[50,9]) parameter(0)  ROOT r = (s32[], f32[50,9]) while(s), condition=more, body=step }`);
    expect(profile.filter(({ kernel }) => kernel === "copy")).toMatchObject([{ calls: 1 }]);
  });

  test("an endless loop ends at the timeout, each time", async () => {
    const executable = await compile(
      parsed(`
      always { x = f32[] parameter(0)  ROOT r = pred[] constant(true) }
      same { ROOT x = f32[] parameter(0) }
      ENTRY main { ROOT r = f32[] while(f32[] constant(0)), condition=always, body=same }`),
      { timeout: 0.02 },
    );
    expect(() => executable.run([])).toThrow(HloError);
    expect(() => executable.run([])).toThrow("the run timed out after 0.02 s");
  });

  test("calls nested thousands deep need no stack", () => {
    const calls = Array.from(
      { length: 5000 },
      (_, i) => `f${i + 1} { x = s32[] parameter(0)  y = s32[] add(x, x)  ROOT r = s32[] call(y), to_apply=f${i} }`,
    );
    return expectAgreement(`f0 { ROOT x = s32[] parameter(0) }\n${calls.join("\n")}`, { mayFallBack: true });
  });
});

describe("the interpreter", () => {
  test("takes only what has no kernel, and the profile says so", async () => {
    const profile = await expectAgreement(
      `ENTRY main {
      x = f32[8] parameter(0)
      y = f32[8] negate(x)
      spectrum = c64[5] fft(y), fft_type=RFFT, fft_length={8}
      size = f32[5] abs(spectrum)
      ROOT r = f32[5] add(size, size)
    }`,
      { mayFallBack: true },
    );
    expect(profile.map(({ instructions, fellBack }) => [instructions, fellBack])).toEqual([
      [["y"], false],
      [["spectrum"], true],
      [["size"], true],
      [["r"], false],
    ]);
  });

  test("gets the seed, custom calls and feeds, from inside a loop too", async () => {
    const module = parsed(`${counting(
      "(s32[], token[])",
      3,
      `
      before = token[] get-tuple-element(s), index=1
      noise = f32[2] rng(f32[] constant(0), f32[] convert(next)), distribution=rng_uniform
      turned = f32[2] custom-call(noise), custom_call_target="turn"
      after = token[] outfeed(turned, before), outfeed_shape=f32[2]
      ROOT r = (s32[], token[]) tuple(next, after)`,
    )}
      ENTRY main { ROOT r = (s32[], token[]) while((s32[], token[]) tuple(s32[] constant(0), token[] after-all())), condition=more, body=step }`);
    const options = () => ({
      seed: 7,
      outfeed: [],
      customCalls: { turn: ([x]) => vector(...valuesOf(x).toReversed()) },
    });
    const [want, got] = [options(), options()];
    evaluate(module, [], want);
    await run(module, [], got);
    expect(got.outfeed).toHaveLength(3);
    expect(got.outfeed.map(valuesOf)).toEqual(want.outfeed.map(valuesOf));
  });

  test("reports its errors at their line", async () => {
    const module = parsed('ENTRY main {\nROOT r = f32[] custom-call(), custom_call_target="missing" }');
    await expect(run(module, [])).rejects.toMatchObject({ name: "HloError", line: 2 });
  });

  test("runs all of a module with dynamic shapes", async () => {
    const module = parsed(
      "ENTRY main { x = f32[4] parameter(0)  ROOT r = f32[<=4] set-dimension-size(x, s32[] constant(2)), dimensions={0} }",
    );
    const args = randomArguments(module);
    const { result, profile } = await run(module, args);
    expectSame(result, evaluate(module, args));
    expect(kernelsIn(profile)).toEqual(["interpreter"]);
  });
});
