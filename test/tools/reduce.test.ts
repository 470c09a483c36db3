import { expect, test } from "vitest";
import {
  definePass,
  evaluate,
  parseLiteral,
  parseModule,
  printModule,
  reduceModule,
  valuesOf,
  verifyModule,
} from "../../src/index.js";
import { failingPasses } from "../../src/tools/reduce/pass-failure.js";
import { example, opcodesOf } from "../support/modules.js";

const passOver = (name, visit) =>
  definePass({
    name,
    summary: "",
    run: (module) => module.computations.forEach((graph) => graph.instructions().forEach(visit)),
  })();

test("digs an instruction out of a call in a loop, through candidates that all verify", async () => {
  const module = parseModule(example("nan-in-scan"));
  const before = printModule(module);
  const reduced = await reduceModule(module, (text) => {
    verifyModule(parseModule(text));
    return text.includes(" log(");
  });
  expect(opcodesOf(reduced)).toEqual(["parameter", "log"]);
  expect(printModule(reduced)).not.toMatch(/metadata|FileNames/);
  expect(printModule(module)).toBe(before);
});

test("keeps two instructions that lie far apart, and nothing between them", async () => {
  const reduced = await reduceModule(
    parseModule(example("transformer-block")),
    (text) => / rsqrt\(/.test(text) && / tanh\(/.test(text),
  );
  expect(opcodesOf(reduced).toSorted()).toEqual(["parameter", "parameter", "rsqrt", "tanh", "tuple"]);
});

test("keeps the signature, and the values, for a test that has its own arguments", async () => {
  const args = [parseLiteral("f32[2] {10, 5}"), parseLiteral("f32[4] {1, 2, 3, 1}")];
  const makesNaN = (text) => {
    try {
      return valuesOf(evaluate(parseModule(text), args, { maxSteps: 1000 })).some(Number.isNaN);
    } catch {
      return false;
    }
  };
  const module = parseModule(example("nan-in-scan"));
  const reduced = await reduceModule(module, makesNaN);
  expect(makesNaN(printModule(reduced))).toBe(true);
  expect(reduced.instructionCount).toBeLessThan(module.instructionCount);
});

test("keeps metadata that the failure needs", async () => {
  const reduced = await reduceModule(parseModule(example("nan-in-scan")), (text) => text.includes('op_name="log"'));
  expect(opcodesOf(reduced)).toEqual(["parameter", "log"]);
});

test("refuses a module that does not fail", async () => {
  await expect(reduceModule(parseModule(example("scale-and-add")), () => false)).rejects.toThrow("does not fail");
});

test("holds on to the pass that crashed first", async () => {
  const crashingOn = (name, opcode) =>
    passOver(name, (instr) => {
      if (instr.opcode === opcode) throw new TypeError("oops");
    });
  const failures = [];
  const fails = failingPasses([crashingOn("first", "tanh"), crashingOn("second", "parameter")], {}, (each) =>
    failures.push(each),
  );
  expect(opcodesOf(await reduceModule(parseModule(example("transformer-block")), fails))).toEqual([
    "parameter",
    "tanh",
  ]);
  expect(failures.at(-1)).toEqual({ kind: "crash", pass: "first", message: "first crashed: TypeError: oops" });
});

test("reduces a module that a pass breaks", async () => {
  const breaking = passOver("breaking", (instr) => {
    if (instr.opcode === "transpose") instr.parent.rebuild(instr, { attrs: { dimensions: [] } });
  });
  const reduced = await reduceModule(parseModule(example("transformer-block")), failingPasses([breaking], {}));
  expect(opcodesOf(reduced)).toEqual(["parameter", "transpose"]);
});

test("enters a computation that has the name of an instruction", async () => {
  const module = parseModule(`
    sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }
    ENTRY e {
      x = f32[4] parameter(0)
      zero = f32[] constant(0)
      ROOT sum = f32[] reduce(x, zero), dimensions={0}, to_apply=sum
    }`);
  const reduced = await reduceModule(module, (text) => text.includes(" add("));
  expect(opcodesOf(reduced)).not.toContain("reduce");
});
