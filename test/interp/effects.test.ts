import { describe, expect, test } from "vitest";
import {
  evaluate,
  literalOf,
  parseLiteral,
  parseModule,
  printModule,
  runPasses,
  tupleLiteral,
} from "../../src/index.js";
import { sum } from "../../src/ir/lists.js";
import { apply, binaryComputation, compute, elements, moduleOf } from "./harness.js";

const COUNT = 20_000;
const mean = (values) => sum(values.map(Number)) / values.length;
const draw = (type, distribution, a, b, options = {}) =>
  compute(
    `${type}[${COUNT}] rng($), distribution=rng_${distribution}`,
    [`${type}[] ${a}`, `${type}[] ${b}`],
    "",
    options,
  );

describe("rng", () => {
  test.each(["f8e4m3fn", "bf16", "f16", "f32", "f64"])("uniform %s stays in [a, b) with the right mean", (type) => {
    for (const [a, b] of [
      [1, 2],
      [-4, -2],
      [-1, 0],
    ]) {
      const values = draw(type, "uniform", a, b);
      expect(values.every((x) => x >= a && x < b)).toBe(true);
      expect(Math.abs(mean(values) - (a + b) / 2)).toBeLessThan(0.03);
    }
  });

  test("uniform integers reach every value below b", () => {
    expect(new Set(draw("s8", "uniform", -2, 3))).toEqual(new Set([-2, -1, 0, 1, 2]));
    expect(mean(draw("u64", "uniform", 0, 2n ** 64n - 1n)) / 2 ** 63).toBeCloseTo(1, 1);
    expect(mean(draw("pred", "uniform", false, true))).toBeCloseTo(0.5, 1);
  });

  test("normal has the right first four moments", () => {
    const standard = draw("f32", "normal", 5, 2).map((x) => (x - 5) / 2);
    [0, 1, 0, 3].forEach((moment, i) =>
      expect(Math.abs(mean(standard.map((z) => z ** (i + 1))) - moment)).toBeLessThan(0.03 * (i + 1) ** 1.5),
    );
  });

  test("the seed decides the values", () => {
    const sample = (seed) => draw("f32", "uniform", 0, 1, { seed }).slice(0, 4);
    expect(sample(7)).toEqual(sample(7));
    expect(new Set([0, 1, 2 ** 32].map((seed) => sample(seed).join())).size).toBe(3);
  });

  const draws = (root) =>
    moduleOf(`
      lo = bf16[] constant(0)
      hi = bf16[] constant(1)
      a = bf16[8] rng(lo, hi), distribution=rng_normal
      b = bf16[8] rng(lo, hi), distribution=rng_normal
      c = bf16[3] rng(lo, hi), distribution=rng_normal
      ROOT t = ${root}`);

  test("draws differ from each other, and survive printing and a change of precision", () => {
    const module = draws("(bf16[8], bf16[8], bf16[3]) tuple(b, a, c)");
    const before = elements(evaluate(module, []));
    expect(before[0]).not.toEqual(before[1]);
    expect(elements(evaluate(parseModule(printModule(module)), []))).toEqual(before);
    runPasses(module, "element_type_converter");
    expect(elements(evaluate(module, []))).toEqual(before);
  });

  test("draws of different sizes do not depend on their order", () => {
    const [a, b, c] = elements(evaluate(draws("(bf16[8], bf16[8], bf16[3]) tuple(a, b, c)"), []));
    expect(elements(evaluate(draws("(bf16[3], bf16[8], bf16[8]) tuple(c, a, b)"), []))).toEqual([c, a, b]);
  });

  test("rng-get-and-update-state advances by its delta", () => {
    const [first, second] = elements(
      evaluate(
        moduleOf(`
        a = u64[2] rng-get-and-update-state(), delta=5
        b = u64[2] rng-get-and-update-state(), delta=1, control-predecessors={a}
        ROOT t = (u64[2], u64[2]) tuple(a, b)`),
        [],
      ),
    );
    expect(second).toEqual([first[0] + 5n, first[1]]);
  });
});

describe("rng-bit-generator", () => {
  const bits = (shape, algorithm, state) =>
    compute(`(u64[${state.length}], ${shape}) rng-bit-generator($), algorithm=rng_${algorithm}`, [
      literalOf("u64", [state.length], state),
    ]);
  const ONES = 2n ** 64n - 1n;

  test("gives the ciphers' published answers, and advances the counter", () => {
    expect(bits("u32[2]", "three_fry", [0n, 0n])).toEqual([
      [0n, 1n],
      [0x6b200159, 0x99ba4efe],
    ]);
    expect(bits("u64[]", "three_fry", [ONES, ONES])).toEqual([[ONES, 0n], [0xbb002be71cb996fcn]]);
    expect(bits("u32[4]", "philox", [0n, 0n, 0n])).toEqual([
      [0n, 1n, 0n],
      [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
    ]);
    expect(bits("u8[3]", "default", [0n, 0n])).toEqual([
      [0n, 1n],
      [0xd5, 0x8d, 0x4c],
    ]);
  });

  test("Philox carries into the counter's upper half", () => {
    expect(bits("u32[5]", "philox", [0n, ONES, 0n])[0]).toEqual([0n, 1n, 1n]);
  });

  test("Threefry pairs words along the first even dimension", () => {
    const [, [a, b, c, d, e, f]] = bits("u32[6]", "three_fry", [1n, 2n]);
    expect(bits("u32[2,3]", "three_fry", [1n, 2n])[1]).toEqual([a, c, e, b, d, f]);
  });
});

describe("feeds", () => {
  const module = moduleOf(`
    t0 = token[] after-all()
    first = ((s32[], f32[1]), token[]) infeed(t0)
    t1 = token[] get-tuple-element(first), index=1
    pair = (s32[], f32[1]) get-tuple-element(first), index=0
    t2 = token[] outfeed(pair, t1)
    second = (s32[], token[]) infeed(t2)
    t3 = token[] get-tuple-element(second), index=1
    n = s32[] get-tuple-element(second), index=0
    t4 = token[] outfeed(n, t3)
    ROOT r = s32[] negate(n)`);
  const pair = tupleLiteral([parseLiteral("s32[] 1"), parseLiteral("f32[1] {2}")]);

  test("are read and written in token order, used or not", () => {
    const outfeed = [];
    expect(elements(evaluate(module, [], { infeed: [pair, parseLiteral("s32[] 3")], outfeed }))).toEqual([-3]);
    expect(outfeed.map(elements)).toEqual([[[1], [2]], [3]]);
  });

  test("an empty queue or a wrong shape names the infeed", () => {
    expect(() => evaluate(module, [], { infeed: [pair] })).toThrow(
      "infeed %second: the infeed queue is empty after 1 value",
    );
    expect(() => evaluate(module, [], { infeed: [pair, pair] })).toThrow(
      "infeed value 1: expected s32[], but got (s32[], f32[1])",
    );
  });

  test.each([
    ["", 4, 0],
    [", is_host_transfer=true", 9, 1],
  ])("send and recv%s", (host, want, sentToHost) => {
    const transfers = moduleOf(`
      t = token[] after-all()
      r = (s32[], u32[], token[]) recv(t), channel_id=${host ? 2 : 1}${host}
      rd = (s32[], token[]) recv-done(r), channel_id=${host ? 2 : 1}${host}
      ROOT got = s32[] get-tuple-element(rd), index=0
      x = s32[] constant(4)
      s = (s32[], u32[], token[]) send(x, t), channel_id=1${host}
      sd = token[] send-done(s), channel_id=1${host}`);
    const outfeed = [];
    expect(elements(evaluate(transfers, [], { infeed: [parseLiteral("s32[] 9")], outfeed }))).toEqual([want]);
    expect(outfeed).toHaveLength(sentToHost);
  });
});

describe("custom calls", () => {
  const call = (target, options) =>
    compute(`f32[2] custom-call($), custom_call_target="${target}"`, ["f32[2] {1, 2}"], "", options);

  test("annotations pass their operand on", () => {
    expect(["Sharding", "LayoutConstraint", "SPMDFullToShardShape"].map((target) => call(target))).toEqual([
      [1, 2],
      [1, 2],
      [1, 2],
    ]);
  });

  test("a user's implementation runs, and its result is checked", () => {
    const customCalls = {
      flip: ([x]) => literalOf("f32", [2], elements(x).reverse()),
      wrong: () => parseLiteral("s32[] 0"),
      nothing() {},
    };
    expect(call("flip", { customCalls })).toEqual([2, 1]);
    expect(() => call("wrong", { customCalls })).toThrow('the result of "wrong": expected f32[2], but got s32[]');
    expect(() => call("nothing", { customCalls })).toThrow("not a well-formed literal");
  });

  test("an unknown target is named", () => {
    expect(() => call("toString")).toThrow('unknown custom call target "toString"');
    expect(() => call("Shardng")).toThrow('did you mean "Sharding"?');
    expect(() => call("lapack_sgehrd_ffi")).toThrow(/"lapack_sgehrd_ffi"$/m);
  });
});

test("alone, a device is a group of one", () => {
  const x = ["f32[2] {1, 2}"];
  expect(compute("f32[2] all-reduce($), to_apply=sum", x, binaryComputation("sum", "add"))).toEqual([1, 2]);
  expect(compute("f32[2] collective-permute($), source_target_pairs={{0,0}}", x)).toEqual([1, 2]);
  expect(compute("f32[2] collective-permute($), source_target_pairs={{0,1}}", x)).toEqual([0, 0]);
  expect(compute("u32[] replica-id()", [])).toEqual([0]);
  expect(() => apply("f32[4] all-gather($), dimensions={0}", x)).toThrow("a group of 1 device");
});
