import { expect, test } from "vitest";
import { compareResults, evaluate, parseLiteral, parseModule, precisionReport } from "../../src/index.js";
import { randomArguments } from "../../src/interp/index.js";
import { example } from "../support/modules.js";

const report = (text, ...args) =>
  precisionReport(
    parseModule(text),
    args.map((arg) => parseLiteral(arg)),
  );

test("the roundings before a subtraction that cancels are blamed, and not the subtraction", () => {
  const module = parseModule(example("bf16-loss"));
  const { lines, instructions, error, unlisted } = precisionReport(module, randomArguments(module));
  expect(lines.map(({ sources }) => sources.map(({ line }) => line))).toEqual([[9], [8]]);
  expect(instructions.map(({ opcode }) => opcode)).toEqual(["convert", "multiply", "convert"]);
  expect(instructions[0].removed).toBeGreaterThan(0.9);
  expect(unlisted).toBeLessThan(error / 100);
});

test("an error that reaches no output that counts is not blamed", () => {
  const module = parseModule(`x = bf16[8] parameter(0)\n big = bf16[8] broadcast(bf16[] constant(512)), dimensions={}
    up = bf16[8] add(x, big)\n down = bf16[8] subtract(bf16[8] abs(up), big)\n square = bf16[8] multiply(x, x)
    t = (bf16[8], bf16[8]) tuple(down, square)`);
  const ranking = (outputs) => precisionReport(module, randomArguments(module), { outputs }).instructions;
  expect(ranking([0])).toMatchObject([{ name: "up", removed: expect.closeTo(1, 2) }]);
  expect(ranking([1])).toMatchObject([{ name: "square", removed: 1 }]);
});

test("the outputs' error is that against the same program written in f64", () => {
  const text = example("cancellation");
  const values = `[8,16] {${Array.from({ length: 8 }, (_, i) => `{${Array.from({ length: 16 }, (_, j) => (i * j) / 32).join()}}`).join()}}`;
  const run = (type) => evaluate(parseModule(text.replaceAll("bf16", type)), [parseLiteral(type + values)]);
  expect(report(text, `bf16${values}`).outputs).toMatchObject(compareResults(run("bf16"), run("f64")));
});

test("an overflow causes infinite error, and what follows it none", () => {
  const text = "ENTRY e { x = f16[] parameter(0)\n big = f16[] multiply(x, x)\n back = f16[] sqrt(big) }";
  expect(report(text, "f16[] 300").instructions).toMatchObject([{ name: "big", alone: Infinity, removed: 1 }]);
});

test("the twin keeps its own value through a loop", () => {
  const text = `
    more { s = (s32[], bf16[]) parameter(0)\n i = s32[] get-tuple-element(s), index=0\n n = s32[] constant(300)
      ROOT c = pred[] compare(i, n), direction=LT }
    step { s = (s32[], bf16[]) parameter(0)\n i = s32[] get-tuple-element(s), index=0\n x = bf16[] get-tuple-element(s), index=1
      one = s32[] constant(1)\n unit = bf16[] constant(1)\n j = s32[] add(i, one)\n total = bf16[] add(x, unit)
      ROOT t = (s32[], bf16[]) tuple(j, total) }
    ENTRY e { s = (s32[], bf16[]) parameter(0)\n ROOT w = (s32[], bf16[]) while(s), condition=more, body=step }`;
  const { outputs, instructions } = report(text, "(s32[] 0, bf16[] 0)");
  // Counting by one in bf16 sticks at 256.
  expect(outputs.map(({ maxAbsoluteError }) => maxAbsoluteError)).toEqual([0, 44]);
  expect(instructions).toMatchObject([{ name: "total", removed: 1 }]);
});

test("random numbers and reinterpreted bits are the module's own", () => {
  const text = `ENTRY e { lo = bf16[] constant(0)\n hi = bf16[] constant(1)\n r = bf16[9] rng(lo, hi), distribution=rng_uniform
    bits = u16[9] bitcast-convert(r)\n ROOT back = bf16[9] bitcast-convert(bits) }`;
  expect(report(text)).toMatchObject({ outputs: [{ mismatches: 0 }], instructions: [] });
});

test("complex numbers have a twin too", () => {
  const { outputs } = report("ENTRY e { x = c64[] parameter(0)\n y = c64[] multiply(x, x) }", "c64[] (4097, 0)");
  expect(outputs).toMatchObject([{ shape: "c64[]", maxAbsoluteError: 1 }]);
});

test("results of different shapes are not compared", () => {
  expect(() => compareResults(parseLiteral("f32[1] {1}"), parseLiteral("s32[1] {1}"))).toThrow(
    "f32[1] cannot be compared with one of s32[1]",
  );
});

test("a library's call has the twin of the HLO that it stands for", () => {
  const operands = "x = bf16[1,2] constant({{256, 1}})\n y = bf16[2,1] constant({{1}, {1}})";
  const dimensions = '{"lhs_contracting_dimensions":["1"],"rhs_contracting_dimensions":["0"]}';
  const { outputs, instructions } = report(`${operands}
    ROOT g = bf16[1,1] custom-call(x, y), custom_call_target="__cublas$gemm",
      backend_config={"alpha_real":1,"dot_dimension_numbers":${dimensions}}`);
  expect(outputs).toMatchObject([{ maxAbsoluteError: 1 }]);
  expect(instructions).toMatchObject([{ name: "g" }]);
});

test.each([
  ["f32", "{{2}}", '"lapack_spotrf_ffi", backend_config={uplo = 76 : ui8}'],
  ["c64", "{{(2, 0)}}", '"lapack_cpotrf_ffi", backend_config={uplo = 76 : ui8}'],
  ["f32", "{{2}}", '"cusolver_potrf_ffi", backend_config={lower = true}'],
])("a decomposition of %s %s by %s is done again in double precision", (type, value, target) => {
  const { outputs } = report(`x = ${type}[1,1] constant(${value})
    ROOT l = (${type}[1,1]{0,1}, s32[]) custom-call(x), operand_layout_constraints={${type}[1,1]{0,1}},
      custom_call_target=${target}`);
  expect(outputs.map(({ maxAbsoluteError }) => maxAbsoluteError)).toEqual([Math.SQRT2 - Math.fround(Math.SQRT2), 0]);
});

test("a kernel of the user's, or a made-up value, is the module's own", () => {
  const module = parseModule('ROOT k = f32[] custom-call(), custom_call_target="mine"');
  for (const options of [{ customCalls: { mine: () => parseLiteral("f32[] 0.1") } }, { fillUnknown: true }])
    expect(precisionReport(module, [], options)).toMatchObject({ outputs: [{ mismatches: 0 }], instructions: [] });
});

test("the twin's eigenvectors have the module's signs", () => {
  const module = parseModule(`x = f32[40,5,5] parameter(0)
    ROOT e = (f32[40,5,5], f32[40,5]) custom-call(x), custom_call_target="Eigh", backend_config="1,1,100,1e-6"`);
  const [vectors] = precisionReport(module, randomArguments(module)).outputs;
  expect(vectors.maxAbsoluteError).toBeGreaterThan(0);
  expect(vectors.maxAbsoluteError).toBeLessThan(1e-7);
});

test("an output that is NaN in the twin is left out of the mean, and is not all that is measured", () => {
  const text = "x = bf16[] parameter(0)\n square = bf16[] multiply(x, x)\n root = bf16[] sqrt(x)";
  expect(() => report(text, "bf16[] -19")).toThrow("NaN even in f64");
  const { error } = report(`${text}\n t = (bf16[], bf16[]) tuple(square, root)`, "bf16[] -19");
  expect(error).toBeCloseTo(1 / 361, 9);
});
