import { describe, expect, test } from "vitest";
import { evaluate, literalOf, valuesOf } from "../../../src/index.js";
import { dependencyOrder } from "../../../src/ir/traversal.js";
import { opcodesOf } from "../../support/modules.js";
import { expectExpanded, transformed } from "./harness.js";

describe("rng-bit-generator-expander", () => {
  const generator = (state, bits, algorithm) => `ENTRY e {
    state = ${state} parameter(0)
    ROOT r = (${state}, ${bits}) rng-bit-generator(state), algorithm=${algorithm}
  }`;
  const expectSameBits = (text, args) =>
    expectExpanded(text, "rng-bit-generator-expander", "rng-bit-generator", { args });
  const SHAPES = [
    "u32[]",
    "u32[0,3]",
    "u32[7]",
    "u32[3,4,2]",
    "u32[3,5,1]",
    "u64[]",
    "s64[3,3]",
    "u8[9]",
    "s16[2,5]",
    "f32[6]",
    "bf16[3]",
  ];

  describe.each(["rng_three_fry", "rng_philox", "rng_default"])("with %s", (algorithm) => {
    test.each(SHAPES)("gives the same %s, also as the counter wraps", (bits) => {
      for (const length of [2, 3, 5]) {
        const state = [0x0123456789abcdefn, 2n ** 64n - 2n, 5n, 6n, 7n].slice(0, length);
        expectSameBits(generator(`u64[${length}]`, bits, algorithm), [literalOf("u64", [length], state)]);
      }
    });

    test("reads a state of 32-bit words", () => {
      expectSameBits(generator("u32[4]", "u32[5]", algorithm), [literalOf("u32", [4], [1, 2, 3, 4])]);
    });
  });

  test("points at a state that is too small", () => {
    expect(() => transformed(generator("u64[1]", "u32[5]", "rng_philox"), "rng-bit-generator-expander")).toThrow(
      expect.objectContaining({ line: 3, message: expect.stringContaining("%r: the state must be u64[2] or u64[3]") }),
    );
  });
});

describe("rng-expander", () => {
  const COUNT = 20_000;
  function draw(type, distribution, a, b) {
    const module = transformed(
      `ENTRY e {
        a = ${type}[] parameter(0)
        b = ${type}[] parameter(1)
        ROOT r = ${type}[100,${COUNT / 100}] rng(a, b), distribution=${distribution}
      }`,
      "rng-expander",
    );
    expect(opcodesOf(module)).not.toContain("rng");
    return valuesOf(evaluate(module, [literalOf(type, [], [a]), literalOf(type, [], [b])]));
  }
  const mean = (values) => values.reduce((total, x) => total + x, 0) / values.length;
  const moment = (values, power) => mean(values.map((x) => x ** power));

  test.each(["f16", "bf16", "f32", "f64"])("draws uniform %s in [a, b) with the right moments", (type) => {
    const values = draw(type, "rng_uniform", -2, 6);
    expect(values.filter((x) => !(x >= -2 && x < 6))).toEqual([]);
    const unit = values.map((x) => (x + 2) / 8);
    expect(Math.abs(mean(unit) - 1 / 2)).toBeLessThan(0.01);
    expect(Math.abs(moment(unit, 2) - 1 / 3)).toBeLessThan(0.01);
  });

  test("spreads evenly over the few floats of a narrow range, and never reaches its end", () => {
    const values = draw("bf16", "rng_uniform", 128, 132);
    expect(new Set(values)).toEqual(new Set([128, 129, 130, 131]));
    for (const x of [128, 129, 130, 131])
      expect(Math.abs(mean(values.map((y) => Number(x === y))) - 1 / 4)).toBeLessThan(0.015);
  });

  test("covers the widest range of floats", () => {
    const unit = draw("f32", "rng_uniform", -3e38, 3e38).map((x) => x / 3e38);
    expect(Math.abs(moment(unit, 2) - 1 / 3)).toBeLessThan(0.01);
  });

  test.each([
    ["s8", -128, 127],
    ["u8", 250, 255],
    ["s32", -3, 4],
    ["s64", -(2n ** 63n), 3n - 2n ** 63n],
    ["u64", 2n ** 64n - 4n, 2n ** 64n - 1n],
  ])("draws each %s from %s up to %s", (type, a, b) => {
    const offsets = draw(type, "rng_uniform", a, b).map((x) => Number(x - a));
    const span = Number(b - a);
    expect(new Set(offsets)).toEqual(new Set(Array(span).keys()));
    expect(Math.abs(mean(offsets) - (span - 1) / 2)).toBeLessThan(span / 100);
  });

  test("gives a for an empty range, and both preds", () => {
    expect(new Set(draw("s32", "rng_uniform", 5, 5))).toEqual(new Set([5]));
    expect(new Set(draw("f32", "rng_uniform", 5, 5))).toEqual(new Set([5]));
    expect(new Set(draw("pred", "rng_uniform", 0, 1))).toEqual(new Set([0, 1]));
  });

  test.each(["f16", "f32", "f64"])("draws normal %s with the right moments", (type) => {
    const standard = draw(type, "rng_normal", 3, 2).map((x) => (x - 3) / 2);
    expect(Math.abs(mean(standard))).toBeLessThan(0.03);
    expect(Math.abs(moment(standard, 2) - 1)).toBeLessThan(0.04);
    expect(Math.abs(moment(standard, 3))).toBeLessThan(0.1);
    expect(Math.abs(moment(standard, 4) - 3)).toBeLessThan(0.25);
  });

  test("draws anew at each instruction and in each call, even after optimizing", () => {
    const text = `
      draw {
        zero = f64[] constant(0)
        one = f64[] constant(1)
        a = f64[4] rng(zero, one), distribution=rng_uniform
        b = f64[4] rng(zero, one), distribution=rng_uniform
        ROOT both = f64[8] concatenate(a, b), dimensions={0}
      }
      ENTRY e {
        first = f64[8] call(), to_apply=draw
        second = f64[8] call(), to_apply=draw
        ROOT all = f64[16] concatenate(first, second), dimensions={0}
      }`;
    const values = (passes) => valuesOf(evaluate(transformed(text, passes), []));
    expect(new Set(values("rng-expander,rng-bit-generator-expander,cse,dce")).size).toBe(16);
    expect(new Set([...values("rng-expander"), ...values("rng-expander{key=1}")]).size).toBe(32);
  });

  test("keeps the order of side effects, by control edges and by data", () => {
    const { entry } = transformed(
      `ENTRY e {
        zero = f32[] constant(0)
        one = f32[] constant(1)
        a = f32[] rng(zero, one), distribution=rng_uniform
        b = f32[2] rng(zero, a), distribution=rng_uniform
        unused = f32[3] rng(zero, one), distribution=rng_uniform, control-predecessors={b}
        t = token[] after-all()
        ROOT out = token[] outfeed(zero, t), outfeed_shape=f32[], control-predecessors={unused}
      }`,
      "rng-expander",
    );
    const effectsUpTo = (instr) => dependencyOrder([instr]).filter((each) => each.hasSideEffect);
    const effects = effectsUpTo(entry.root);
    expect(effects.map(({ opcode, attrs }) => attrs.delta ?? opcode)).toEqual([1n, 2n, 3n, "outfeed"]);
    expect(effects.map((effect) => effectsUpTo(effect).length)).toEqual([1, 2, 3, 4]);
  });
});
