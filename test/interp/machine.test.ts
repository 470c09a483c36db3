import { describe, expect, test } from "vitest";
import { evaluate, HloError, parseLiteral, parseModule, tupleLiteral } from "../../src/index.js";
import { compareLiterals, createContext, evaluateInstruction, randomArguments } from "../../src/interp/index.js";
import { Computation } from "../../src/ir/computation.js";
import { range } from "../../src/ir/lists.js";
import { Module } from "../../src/ir/module.js";
import { arrayShape } from "../../src/ir/shape.js";
import { apply, compute, elements, moduleOf } from "./harness.js";

const S32 = arrayShape("s32");
const scalar = (value) => parseLiteral(`s32[] ${value}`);
const failure = (action) => {
  try {
    action();
  } catch (error) {
    return error;
  }
};

/** Doubles its argument until it is no longer below 100, which for 0 is never. */
const doubling = moduleOf(
  "x = s32[] parameter(0)\nROOT loop = s32[] while(x), condition=small, body=double",
  `small {
     a = s32[] parameter(0)
     limit = s32[] constant(100)
     ROOT lt = pred[] compare(a, limit), direction=LT
   }
   double {
     b = s32[] parameter(0)
     ROOT twice = s32[] add(b, b)
   }`,
);

describe("control flow", () => {
  const BRANCHES = ["negate", "not", "abs"]
    .map(
      (opcode) =>
        `${opcode}_it {\n${opcode}.x = s32[] parameter(0)\nROOT ${opcode}.r = s32[] ${opcode}(${opcode}.x)\n}`,
    )
    .join("\n");

  test("a loop runs while its condition holds", () => {
    expect([3, 100].map((start) => elements(evaluate(doubling, [scalar(start)])))).toEqual([[192], [100]]);
  });

  test.each([
    [0, -5],
    [1, -7],
    [2, 7],
    [3, 7],
    [-1, 7],
  ])("branch index %i gives %i", (index, want) => {
    const op = "s32[] conditional($), branch_computations={negate_it, not_it, abs_it}";
    expect(compute(op, [index, 5, 6, 7].map(scalar), BRANCHES)).toEqual([want]);
  });

  test("a true predicate takes the first branch", () => {
    const op = "s32[] conditional($), true_computation=negate_it, false_computation=not_it";
    expect(["true", "false"].map((flag) => compute(op, [`pred[] ${flag}`, scalar(5), scalar(6)], BRANCHES))).toEqual([
      [-5],
      [-7],
    ]);
  });

  test("fusions, async wrappers and copies", () => {
    const module = moduleOf(
      `x = s32[] parameter(0)
       f = s32[] fusion(x), kind=kLoop, calls=negate_it
       start = ((s32[]), s32[], u32[]) async-start(f), calls=not_it
       update = ((s32[]), s32[], u32[]) async-update(start)
       done = s32[] async-done(update)
       copying = (s32[], s32[], u32[]) copy-start(done)
       ROOT copied = s32[] copy-done(copying)`,
      BRANCHES,
    );
    expect(elements(evaluate(module, [scalar(5)]))).toEqual([4]);
  });

  test("a chain far deeper than the call stack runs", () => {
    const graph = new Computation("chain");
    const one = graph.emit("parameter", [], { number: 0 }, S32);
    graph.setRoot(range(200_000).reduce((total) => graph.emit("add", [total, one]), one));
    expect(elements(evaluate(new Module("m", graph), [scalar(1)]))).toEqual([200_001]);
  });

  test("calls nest 50,000 deep", () => {
    const entry = range(50_000).reduce((callee) => {
      const graph = new Computation("level");
      const x = graph.emit("parameter", [], { number: 0 }, S32);
      graph.setRoot(callee ? graph.emit("call", [x], { to_apply: callee }) : graph.emit("negate", [x]));
      return graph;
    }, undefined);
    expect(elements(evaluate(new Module("m", entry), [scalar(1)]))).toEqual([-1]);
  });
});

describe("faults and limits", () => {
  test.each([
    [[], "the module takes 1 argument, but got 0: parameter 0 (%x), s32[], is missing"],
    [[scalar(1), scalar(2)], "the module takes 1 argument, but got 2"],
    [[parseLiteral("u32[] 1")], "parameter 0 (%x): expected s32[], but got u32[]"],
    [[parseLiteral("s32[1] {1}")], "parameter 0 (%x): expected s32[], but got s32[1]"],
    [[5], "parameter 0 (%x): expected s32[], but got something that is not a well-formed literal"],
    [[{ kind: "array", shape: S32, data: new Float32Array(1) }], "not a well-formed literal"],
  ])("bad arguments %#", (args, message) => {
    const error = failure(() => evaluate(doubling, args));
    expect(error).toBeInstanceOf(HloError);
    expect(error.message).toContain(message);
  });

  test("an elided constant is an error at its line, unless it is to be filled", () => {
    const module = parseModule("HloModule m\nENTRY e {\n  ROOT c = f32[20] constant({...})\n}");
    expect(failure(() => evaluate(module, []))).toMatchObject({
      line: 3,
      kind: "elided-constant",
    });
    expect(new Set(elements(evaluate(module, [], { fillElided: true }))).size).toBe(20);
  });

  test("a timeout ends an endless loop", () => {
    expect(() => evaluate(doubling, [scalar(0)], { timeout: 0.01 })).toThrow("timed out after 0.01 s");
  });

  test("memory is refused before it is allocated", () => {
    const huge = ["f32[1000000,1000000] broadcast($), dimensions={}", ["f32[] 1"], ""];
    expect(() => apply(...huge, { maxMemory: 1e6 })).toThrow(
      "broadcast %r: needs 4000000000000 bytes while 4 are in use",
    );
    expect(() => apply(...huge)).toThrow("not enough memory to compute f32[1000000,1000000]");
  });

  test("values are freed after their last use, and shared storage counts once", () => {
    const links = range(50).map(
      (i) =>
        `t${i} = (f32[1000], f32[1000]) tuple(x${i}, x${i})\ng${i} = f32[1000] get-tuple-element(t${i}), index=1\nx${i + 1} = f32[1000] negate(g${i})`,
    );
    const module = moduleOf(`x0 = f32[1000] parameter(0)\n${links.join("\n")}`);
    const args = randomArguments(module);
    expect(evaluate(module, args, { maxMemory: 8000 }).data).toEqual(args[0].data);
    expect(() => evaluate(module, args, { maxMemory: 7999 })).toThrow("over the memory limit of 7999");
  });

  test("a loop's memory does not grow with its iterations", () => {
    expect(elements(evaluate(doubling, [scalar(1)], { maxMemory: 16 }))).toEqual([128]);
  });
});

test("an observer sees each value with its callers and their iterations", () => {
  const seen = [];
  const observe = (instr, operands, result, stack) => {
    if (instr.name === "twice")
      seen.push([
        elements(operands[0]),
        elements(result),
        stack.map((caller) => `${caller.instr.name}@${caller.iteration}`),
      ]);
  };
  evaluate(doubling, [scalar(30)], { observe });
  expect(seen).toEqual([
    [[30], [60], ["loop@0"]],
    [[60], [120], ["loop@1"]],
  ]);
});

describe("one instruction", () => {
  test("has a fresh budget of steps for each call", () => {
    const context = createContext(doubling, { maxSteps: 40 });
    const run = (start) => elements(evaluateInstruction(doubling.entry.root, [scalar(start)], context));
    expect(() => run(0)).toThrow("more than 40 steps");
    expect(range(5).map(() => run(30))).toEqual(range(5).map(() => [120]));
  });

  test("draws from its context's stream", () => {
    const module = moduleOf(
      "a = f32[] parameter(0)\nb = f32[] parameter(1)\nROOT r = f32[2] rng(a, b), distribution=rng_uniform",
    );
    const [context, bounds] = [createContext(module), ["f32[] 0", "f32[] 1"].map((text) => parseLiteral(text))];
    const [first, second] = range(2).map(() => elements(evaluateInstruction(module.entry.root, bounds, context)));
    expect(first).toEqual(elements(evaluate(module, bounds)));
    expect(second).not.toEqual(first);
  });
});

describe("random arguments", () => {
  const module = moduleOf("t = (f32[500], token[], (s8[500])) parameter(0)\nROOT p = pred[500] parameter(1)");
  const arrays = (...rest) => elements(tupleLiteral(randomArguments(module, ...rest)));

  test("are seeded, modest and of any signature", () => {
    const [floats, integers, flags] = arrays(1);
    expect(floats.every((x) => Math.abs(x) <= 1)).toBe(true);
    expect([new Set(integers), new Set(flags)]).toEqual([new Set(range(8)), new Set([0, 1])]);
    expect(arrays(1)).toEqual([floats, integers, flags]);
    expect(arrays(2)[0]).not.toEqual(floats);
  });

  test("never change, since stored expectations and checkpoints depend on them", () => {
    const [{ data }] = randomArguments(moduleOf("ROOT p = f32[140000] parameter(0)"), 7);
    expect([data[0], data[65536], data[139999]]).toEqual([
      0.42975476384162903, 0.13121633231639862, 0.24083614349365234,
    ]);
  });

  test("can be awkward", () => {
    const [floats, integers] = arrays(1, { awkward: true });
    expect(floats).toEqual(expect.arrayContaining([NaN, Infinity, -Infinity, -0, 2 ** -149]));
    expect(integers).toEqual(expect.arrayContaining([-128, 127, -1]));
  });
});

describe("comparing values", () => {
  const compare = (got, want, tolerance) => compareLiterals(parseLiteral(got), parseLiteral(want), tolerance);

  test("finds the first difference and the largest error", () => {
    const value = (last) => tupleLiteral([scalar(1), parseLiteral(`f32[2,2] {{1, nan}, ${last}}`)]);
    expect(compareLiterals(value("{2.5, 10}"), value("{2, 8}"), { atol: 0.25 })).toEqual({
      difference: { path: [1], index: [1, 0], got: 2.5, want: 2, message: "{1}[1,0] is 2.5, expected 2" },
      mismatches: 2,
      count: 5,
      maxAbsoluteError: 2,
      maxRelativeError: 0.25,
    });
  });

  test.each([
    ["f32[] 101", "f32[] 100", { rtol: 0.01 }, true],
    ["s32[] 101", "s32[] 100", { atol: 5 }, false],
    ["s64[] 9007199254740993", "s64[] 9007199254740992", {}, false],
    ["f32[] -0", "f32[] 0", {}, true],
    ["f32[] -0", "f32[] 0", { signedZeros: true }, false],
    ["f32[] 1", "f32[] inf", { rtol: 1 }, false],
    ["f32[] 1", "f32[] nan", { finiteOnly: true }, true],
    ["f32[] nan", "f32[] 1", { finiteOnly: true }, false],
    ["bf16[] 1", "f32[] 1", {}, false],
    ["bf16[] 1", "f32[] 1", { anyPrecision: true }, true],
  ])("%s against %s with %o", (got, want, tolerance, matches) => {
    expect(compare(got, want, tolerance).difference === undefined).toBe(matches);
  });
});

test("a map keeps the bits of a NaN that it only reinterprets", () => {
  const through = `through {
    a = s8[] parameter(0)  f = f8e4m3[] bitcast-convert(a)  ROOT r = s8[] bitcast-convert(f)
  }`;
  expect(compute("s8[3] map($), dimensions={0}, to_apply=through", ["s8[3] {121, 127, -1}"], through)).toEqual([
    121, 127, -1,
  ]);
});
