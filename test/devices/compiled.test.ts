// Devices that run compiled code between their collectives.
import { expect, test } from "vitest";
import { compileStretches } from "../../src/engine/stretches/compile.js";
import {
  DeviceRun,
  evaluateOnDevices,
  literalOf,
  parseModule,
  printModule,
  randomArguments,
  valuesOf,
} from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { scratch } from "../cli/harness.js";
import { example } from "../support/modules.js";
import { argumentsOf, deviceModule, diverging, ring } from "./harness.js";

const ADD = "add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT s = add(a, b) }";

const compiledAll = (module, options = {}) => compileStretches(module, 4, { compilesAll: true, ...options });

/** The opcodes in each piece that the plans call. */
const piecesIn = ({ plans }) =>
  plans
    .flatMap(({ steps }) => steps.filter(({ instr, kernel }) => kernel && instr.opcode === "call"))
    .map(({ instr }) => instr.callees[0].instructions().map(({ opcode }) => opcode));

function outcomeOf(module, args, options) {
  const run = DeviceRun.start(module, args, options);
  try {
    return { results: run.resume(), traffic: run.traffic, collectives: run.collectives };
  } catch (error) {
    return { message: error.message, span: error.span, traffic: run.traffic };
  }
}

const LOOP = `
  more { s = (s32[], s32[2]) parameter(0)  i = get-tuple-element(s), index=0  n = s32[] constant(5)
    ROOT c = compare(i, n), direction=LT }
  step { t = (s32[], s32[2]) parameter(0)  j = get-tuple-element(t), index=0  v = get-tuple-element(t), index=1
    one = s32[] constant(1)  next = add(j, one)  square = multiply(v, v)
    total = s32[2] all-reduce(square), to_apply=sum  less = subtract(total, v)  ROOT u = tuple(next, less) }`;
const looping = () =>
  deviceModule(
    `zero = s32[] constant(0)  start = tuple(zero, x)  w = while(start), condition=more, body=step
     ROOT r = get-tuple-element(w), index=1`,
    { computations: LOOP },
  );

test.each([
  ["a loop with a collective", looping, {}, "results"],
  ["a failed transfer", looping, { failAfter: 3 }, "message"],
  [
    "a device's number",
    () =>
      deviceModule(
        "i = replica-id()  s = s32[] convert(i)  b = s32[2] broadcast(s), dimensions={}  ROOT r = add(x, b)",
      ),
    {},
    "results",
  ],
  [
    "each device's random stream",
    () =>
      deviceModule(
        "lo = s32[] constant(0)  hi = s32[] constant(1000)  n = s32[2] rng(lo, hi), distribution=rng_uniform  ROOT r = add(x, n)",
      ),
    {},
    "results",
  ],
  [
    "a ring of sends",
    () => deviceModule(`y = negate(x)${ring("{{0,1},{1,2},{2,3},{3,0}}").replace("send(x", "send(y")}`),
    {},
    "results",
  ],
  [
    "a deadlock",
    () => diverging("ROOT r$ = negate(x$)", "n$ = negate(x$)\nROOT r$ = s32[2] all-reduce(n$), to_apply=sum"),
    {},
    "message",
  ],
  [
    "a mismatch",
    () => diverging("ROOT r$ = s32[2] all-reduce(x$), to_apply=most", "ROOT r$ = s32[2] all-reduce(x$), to_apply=plus"),
    {},
    "message",
  ],
])("%s ends as it does in the interpreter", async (_, make, options, ending) => {
  const module = make();
  const text = printModule(module);
  const compiled = await compiledAll(module);
  expect(piecesIn(compiled)).not.toEqual([]);
  const outcome = outcomeOf(module, argumentsOf(module), { ...options, plans: compiled.plans });
  expect(outcome).toHaveProperty(ending);
  expect(outcome).toEqual(outcomeOf(module, argumentsOf(module), options));
  expect(printModule(module)).toBe(text);
});

const layers = (count, size) =>
  parseModule(`HloModule m, replica_count=4  ${ADD}
    ENTRY e { w = f32[${size},${size}] parameter(0)  x0 = f32[${size},${size}] parameter(1)
      ${range(count)
        .map(
          (i) => `d${i} = dot(x${i}, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
            x${i + 1} = all-reduce(d${i}), to_apply=add`,
        )
        .join("\n")} }`);

test("only what repays compiling is compiled", async () => {
  expect((await compileStretches(parseModule(example("data-parallel")), 4)).plans).toEqual([]);
  expect(piecesIn(await compileStretches(layers(3, 16), 4))).toEqual([]);
  expect(piecesIn(await compileStretches(layers(3, 512), 4))).toHaveLength(3);
});

test("layers that are alike share one memory, and what has no room is interpreted", async () => {
  const module = layers(20, 256);
  expect(piecesIn(await compiledAll(module, { maxMemory: 2 ** 23 }))).toHaveLength(20);
  expect(piecesIn(await compiledAll(module, { maxMemory: 2 ** 19 }))).toEqual([]);
});

test("a scan's stacked arrays are not copied into compiled code", async () => {
  const state = "(s32[], f32[100,8])";
  const module = parseModule(`HloModule m, replica_count=4  ${ADD}
    more { s = ${state} parameter(0)  i = get-tuple-element(s), index=0  n = s32[] constant(100)
      ROOT c = compare(i, n), direction=LT }
    step { t = ${state} parameter(0)  j = get-tuple-element(t), index=0  all = get-tuple-element(t), index=1
      z = s32[] constant(0)  one = s32[] constant(1)  next = add(j, one)
      row = f32[1,8] dynamic-slice(all, j, z), dynamic_slice_sizes={1,8}  square = multiply(row, row)
      total = all-reduce(square), to_apply=add  new = dynamic-update-slice(all, total, j, z)  ROOT u = tuple(next, new) }
    ENTRY e { x = f32[100,8] parameter(0)  zero = s32[] constant(0)  start = tuple(zero, x)
      ROOT w = while(start), condition=more, body=step }`);
  const compiled = await compiledAll(module);
  const opcodes = piecesIn(compiled).flat();
  expect(opcodes).toContain("multiply");
  expect(opcodes.filter((opcode) => opcode.startsWith("dynamic"))).toEqual([]);
  const args = range(4).map((device) => randomArguments(module, device));
  expect(evaluateOnDevices(module, args, { plans: compiled.plans })).toEqual(evaluateOnDevices(module, args));
});

test("a NaN that is read as bits after a collective has the interpreter's sign", async () => {
  const module = parseModule(`HloModule m, replica_count=2
    ENTRY e { x = f32[4] parameter(0)  q = divide(x, x)  g = f32[8] all-gather(q), dimensions={0}
      ROOT b = u32[8] bitcast-convert(g) }`);
  const args = range(2).map(() => [literalOf("f32", [4], [0, 1, Infinity, 0])]);
  const bits = (options) => evaluateOnDevices(module, args, options).map(valuesOf);
  expect(bits({ plans: (await compiledAll(module)).plans })).toEqual(bits());
});

test("an endless compiled loop times out", async () => {
  const module = deviceModule("ROOT w = while(x), condition=always, body=flip", {
    computations:
      "always { a = s32[2] parameter(0)  ROOT t = pred[] constant(true) }  flip { b = s32[2] parameter(0)  ROOT n = negate(b) }",
  });
  const { plans } = await compiledAll(module, { timeout: 0.05 });
  expect(() => evaluateOnDevices(module, argumentsOf(module), { plans })).toThrow("timed out");
});

test("--against=interp sets the engine against the interpreter, however small the module", () => {
  const { run } = scratch({
    "m.hlo": `HloModule m, replica_count=2  ${ADD}
      ENTRY e { x = f32[256] parameter(0)  s = all-reduce(x), to_apply=add  ROOT t = tanh(s) }`,
  });
  expect(run("run", "m.hlo", "--against=interp").status).toBe(0);
  const exact = run("run", "m.hlo", "--against=interp", "--atol=0");
  expect([exact.status, exact.stdout]).toEqual([1, expect.stringMatching(/%t .*is the first to differ, on device/)]);
});
