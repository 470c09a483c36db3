import { describe, expect, test } from "vitest";
import { HloError, parseModule, runPasses } from "../../../src/index.js";
import { builtInPasses } from "../../../src/passes/registry.js";
import { allInstructions, calleesFirst, defineExpander, op, resultOrFault } from "../../../src/toolkit/index.js";
import { opcodesOf } from "../../support/modules.js";
import { runsOr, seedsFor } from "../../support/tally.js";
import { randomModuleFor } from "../random-ingredients.js";
import { expectExpanded, transformed } from "./harness.js";

const BASIC = "ops=elementwise+data-movement+dot+convolution+reduce+sort+while";

const POOL_GRADIENT = `ge { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = compare(a, b), direction=GE }
  sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = add(a, b) }
  ENTRY e { x = f32[6] parameter(0)  g = f32[3] parameter(1)  zero = f32[] constant(0)
    ROOT r = select-and-scatter(x, g, zero), window={size=3 stride=2 pad=1_0}, select=ge, scatter=sum }`;

function notesOf(text, passes, options) {
  const error = resultOrFault(() => runPasses(parseModule(text), passes, options));
  expect(error).toBeInstanceOf(HloError);
  expect(error.kind).toBe("unsupported");
  return error.notes.map(({ message, span }) => `${span?.line}: ${message}`);
}

test("it follows a chain of expansions to the end", () => {
  const module = expectExpanded(POOL_GRADIENT, `legalize{${BASIC}}`, "select-and-scatter");
  for (const opcode of ["reduce-window", "scatter", "map", "call"]) expect(opcodesOf(module)).not.toContain(opcode);
});

test("it stops at ops that the backend has", () => {
  const module = transformed(POOL_GRADIENT, `legalize{${BASIC}+scatter+reduce-window}`);
  expect(opcodesOf(module)).toEqual(expect.arrayContaining(["scatter", "reduce-window"]));
});

test("a conditional with an effect becomes loops, and any other selects", () => {
  const text = (effect) => `yes { ROOT x = f32[] parameter(0) ${effect} }  no { ROOT x = f32[] parameter(0) }
    ENTRY e { p = pred[] parameter(0)  x = f32[] parameter(1)
      ROOT y = conditional(p, x, negate(x)), true_computation=yes, false_computation=no }`;
  const hasLoop = (effect) => opcodesOf(transformed(text(effect), "legalize{except=conditional}")).includes("while");
  expect(hasLoop("t = after-all() o = token[] outfeed(x, t), outfeed_shape=f32[]")).toBe(true);
  expect(hasLoop("")).toBe(false);
});

test("a scatter of two arrays loses its maps too", () => {
  const text = `both { a = s32[] parameter(0) b = s32[] parameter(1) c = s32[] parameter(2) d = s32[] parameter(3)
      ROOT r = tuple(add(a, c), maximum(b, d)) }
    ENTRY e { x = s32[4] parameter(0)  i = s32[3] parameter(1)  u = s32[3] parameter(2)
      ROOT r = scatter(x, x, i, u, u), update_window_dims={}, inserted_window_dims={0},
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=both }`;
  expectExpanded(text, `legalize{${BASIC}}`, "map");
});

test("it names each instruction that is left, and why", () => {
  const text = `x = c64[4] parameter(0)
    f = fft(x), fft_type=FFT, fft_length={4}
    a = f32[2,2] parameter(1)
    l = cholesky(a), lower=true
    k = f32[2,2] custom-call(a), custom_call_target="mine"
    d = f64[] parameter(2)
    n = negate(d)
    i = s64[] parameter(3)
    m = negate(i)
    ROOT all = tuple(f, l, k, n, m)`;
  expect(notesOf(text, `legalize{${BASIC},except=while+sqrt,types=f32}`)).toEqual([
    "2: fft %f: no pass removes fft",
    "4: cholesky %l: cholesky_expander would need while, sqrt",
    "5: custom-call %k: no pass removes this call of mine",
    "7: negate %n: it computes in f64, and no listed type can stand for that",
    "9: negate %m: it computes in s64, and only floats are widened",
  ]);
});

test("it names the pass that has declined", () => {
  const text = "a = f32[<=3,2,2] parameter(0) ROOT l = f32[<=3,2,2] cholesky(a), lower=true";
  expect(notesOf(text, `legalize{${BASIC}}`)).toEqual(["1: cholesky %l: cholesky_expander cannot remove this one"]);
});

test.each([
  ["f16+f32+f64", "f32"],
  ["f16", "f16"],
])("with types=%s, f8 is computed in %s", (types, wide) => {
  const module = transformed("x = f8e4m3fn[2] parameter(0) ROOT y = add(x, x)", `legalize{types=${types}}`);
  expect(allInstructions(module).find(({ opcode }) => opcode === "add").type).toBe(wide);
});

test("a misspelt opcode is refused with the pipeline", () => {
  expect(() => runPasses(parseModule("ROOT x = f32[] parameter(0)"), "legalize{ops=dot+whle}")).toThrow(
    /"whle" is no opcode.*while/,
  );
});

describe("a plugin's expanders", () => {
  const tanh = defineExpander({
    name: "tanh-expander",
    summary: "",
    exact: false,
    pattern: op("tanh", "x"),
    emits: ["logistic", "multiply", "subtract"],
    expand: ({ x }, b) => b.sub(b.mul(2, b.logistic(b.mul(2, x))), 1),
  });
  const logistic = defineExpander({
    name: "logistic-expander",
    summary: "",
    pattern: op("logistic", "x"),
    emits: ["tanh"],
    expand: ({ x }, b) => b.tanh(x),
  });
  const text = "x = f32[] parameter(0) ROOT t = tanh(x)";

  test("join the plan", () => {
    const opcodes = opcodesOf(transformed(text, "legalize{except=tanh+logistic}", { plugins: [tanh] }));
    expect(opcodes.filter((opcode) => ["tanh", "logistic", "exponential"].includes(opcode))).toEqual(["exponential"]);
  });

  test("are not run in a circle", () => {
    expect(notesOf(text, "legalize{except=tanh+logistic}", { plugins: [tanh, logistic] })).toEqual([
      "1: tanh %t: tanh-expander would need logistic",
    ]);
  });
});

const UNDECLARED =
  "parameter constant tuple get-tuple-element convert copy get-dimension-size set-dimension-size real imag complex".split(
    " ",
  );
const lowering = builtInPasses.filter(({ definition }) => definition.lowers).map(({ definition }) => definition.name);

test.each(lowering)("%s emits only what it declares", (name) => {
  const factory = builtInPasses.find(({ definition }) => definition.name === name);
  const { removes, emits, settings } = factory.definition.lowers;
  const pass = factory(settings);
  const changes = seedsFor(runsOr(12)).filter((seed) => {
    const module = randomModuleFor(pass, seed);
    const old = new Set(allInstructions(module));
    const callees = calleesFirst([...old].flatMap((instr) => (removes.capturesOf(instr) ? instr.callees : [])));
    const allowed = [
      ...emits,
      ...UNDECLARED,
      ...callees.flatMap((graph) => graph.instructions().map(({ opcode }) => opcode)),
    ];
    const isChanged = runPasses(module, [pass]);
    const added = allInstructions(module).filter((instr) => !old.has(instr));
    expect(added.map(({ opcode }) => opcode).filter((opcode) => !allowed.includes(opcode))).toEqual([]);
    return isChanged;
  });
  expect(changes.length).toBeGreaterThan(0);
});
