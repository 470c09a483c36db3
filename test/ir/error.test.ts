import { expect, test } from "vitest";
import {
  compile,
  evaluate,
  evaluateOnDevices,
  parseLiteral,
  parseModule,
  runPasses,
  verifyModule,
} from "../../src/index.js";
import { HloError, restated, resultOrFault } from "../../src/ir/error.js";
import { exhaustionOf } from "../../src/ir/exhaustion.js";

const entry = (...lines) => `ENTRY e {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
const ELIDED = entry("ROOT c = f32[99] constant({...})");
const IOTA = entry("ROOT i = f32[9999] iota(), iota_dimension=0");
const ENDLESS = `c { p = s32[] parameter(0) ROOT t = pred[] constant(true) }
b { p = s32[] parameter(0) ROOT n = s32[] negate(p) }
${entry("z = s32[] constant(0)", "ROOT w = s32[] while(z), condition=c, body=b")}`;
const run = (text, options) => () => evaluate(parseModule(text), [], options);

test.each([
  ["syntax", () => parseModule(entry("x = f32[ parameter(0)"))],
  ["unknown-op", () => parseModule(entry("x = f32[] frobnicate()"))],
  ["unknown-op", () => parseModule(entry("x = f32[] parameter(0), colour=red"))],
  ["several-modules", () => parseModule(`HloModule a\n${IOTA}HloModule b\n${IOTA}`)],
  ["invalid", () => verifyModule(parseModule(entry("x = f32[] parameter(0)", "y = s32[] negate(x)")))],
  ["pipeline", () => runPasses(parseModule(IOTA), "cse,(")],
  ["unknown-target", run(entry('x = f32[] custom-call(), custom_call_target="mine"'))],
  ["elided-constant", run(ELIDED)],
  ["elided-constant", () => evaluateOnDevices(parseModule(ELIDED), [[], []], { replicas: 2 })],
  ["memory-limit", run(IOTA, { maxMemory: 100 })],
  ["timeout", run(ENDLESS, { timeout: 0.01 })],
])("a fault of kind %s has a place, and names no flag", (kind, action) => {
  const fault = resultOrFault(action);
  expect(fault).toMatchObject({ kind, span: { line: fault.line, column: fault.column, sourceLine: fault.sourceLine } });
  expect(fault.message).not.toContain("--");
});

test("the engine tells its own limit from the caller's", async () => {
  await expect(compile(parseModule(IOTA), { maxMemory: 100 })).rejects.toMatchObject({ kind: "memory-limit" });
  const huge = parseModule(IOTA.replace("9999", "2000000000"));
  await expect(compile(huge)).rejects.toMatchObject({ kind: "address-space" });
});

test("a fault names its own text, whatever was read since", () => {
  const first = parseModule(ELIDED, { sourceName: "first.hlo", firstLine: 11 });
  parseModule(IOTA, { sourceName: "second.hlo" });
  expect(resultOrFault(() => evaluate(first, [])).span).toMatchObject({ sourceName: "first.hlo", line: 12 });
  expect(resultOrFault(() => parseLiteral("f32[] one", undefined, { sourceName: "x.txt" })).span).toEqual({
    sourceName: "x.txt",
    line: 1,
    column: 7,
    length: 3,
    sourceLine: "f32[] one",
  });
  expect(resultOrFault(() => runPasses(first, "cse,\ndec", { sourceName: "passes.txt" })).span).toEqual({
    sourceName: "passes.txt",
    line: 2,
    column: 1,
    length: 3,
    sourceLine: "dec",
  });
});

test.each([
  ["a name", entry("x = f32[] constant(0)", "y = f32[] negate(x)", "x = f32[] negate(y)"), 4, [2]],
  ["a ROOT", entry("ROOT x = f32[] constant(0)", "ROOT y = f32[] negate(x)"), 3, [2]],
  ["a computation", `f { x = f32[] constant(0) }\nf { x = f32[] constant(1) }\n${IOTA}`, 2, [1]],
  ["an ENTRY", IOTA + IOTA.replace("ENTRY e", "ENTRY f"), 4, [1]],
  [
    "a loop's sharding",
    ENDLESS.replace("body=b", "body=b, sharding={replicated}").replace(
      "negate(p)",
      "negate(p), sharding={maximal device=0}",
    ),
    5,
    [5, 2],
  ],
])("%s that clashes with another shows where that is", (_, text, line, noted) => {
  const fault = resultOrFault(() => verifyModule(parseModule(text)));
  expect(fault.line).toBe(line);
  expect(fault.notes.map(({ span }) => span.line)).toEqual(noted);
});

test("a fault keeps its kind, its notes and its others when it is moved or reworded", () => {
  const module = parseModule(IOTA);
  const notes = [{ message: "see" }];
  const fault = new HloError("late", { kind: "timeout", notes, others: [new HloError("too")] });
  const moved = restated(module.errorAt(module.entry.root, fault), { reword: (message) => `${message}!` });
  expect(moved).toMatchObject({ message: "iota %i: late!", kind: "timeout", notes, line: 2 });
  expect(moved.others).toHaveLength(1);
});

function thrownBy(action) {
  try {
    return action();
  } catch (error) {
    return error;
  }
}

test("what outgrows the JavaScript engine is told from a bug", () => {
  const recurse = () => recurse() + 1;
  expect(exhaustionOf(thrownBy(recurse)).message).toContain("stack");
  expect(exhaustionOf(thrownBy(() => "x".repeat(2 ** 30))).message).toContain("512 MB");
  expect(exhaustionOf(thrownBy(() => new Float64Array(2 ** 50))).kind).toBe("out-of-memory");
  expect(exhaustionOf(thrownBy(() => new Float64Array(-1)))).toBeUndefined();
  expect(exhaustionOf(new Error("allocation failed"))).toBeUndefined();
});
