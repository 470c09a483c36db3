import { expect, test } from "vitest";
import { anyOp, applyRules, op, parseModule, rule } from "../../src/index.js";

const entry = (lines) => parseModule(`ENTRY e { x = f32[2] parameter(0)  y = f32[2] parameter(1)  ${lines} }`).entry;

test("a commutative op matches both ways, and no other does", () => {
  const negated = (opcode) => op(opcode, "a", op("negate", "b"));
  const captures = negated("add").capturesOf(entry("n = negate(x)  r = add(n, y)").root);
  expect([captures.a.name, captures.b.name]).toEqual(["y", "x"]);
  expect(negated("subtract").capturesOf(entry("n = negate(x)  r = subtract(n, y)").root)).toBeUndefined();
});

test("a repeated name is the same instruction, found by backtracking", () => {
  const pattern = op("subtract", op("add", "a", "b"), "a");
  expect(pattern.capturesOf(entry("s = add(x, y)  r = subtract(s, y)").root).b.name).toBe("x");
  expect(pattern.capturesOf(entry("s = add(x, x)  r = subtract(s, y)").root)).toBeUndefined();
});

test("where guards and as captures", () => {
  const second = anyOp("parameter").where((instr) => instr.attrs.number === 1);
  expect(op("add", second.as("p"), "other").capturesOf(entry("r = add(x, y)").root).p.name).toBe("y");
});

test("the driver revisits what a rewrite makes possible", () => {
  const graph = entry("a = negate(y)  b = subtract(x, a)  r = abs(b)");
  applyRules(graph, [
    rule("abs-of-sum", op("abs", op("add", "a", "b")), ({ a, b }, emit) => emit("maximum", [a, b])),
    rule("subtract-negated", op("subtract", "a", op("negate", "b")), ({ a, b }, emit) => emit("add", [a, b])),
  ]);
  expect(graph.instructions().map((instr) => instr.opcode)).toEqual(["parameter", "parameter", "maximum"]);
});

test("rules that never settle are named", () => {
  const swap = rule("swap", op("add", "a", "b"), ({ a, b }, emit) => emit("add", [b, a]));
  expect(() => applyRules(entry("r = add(x, y)"), [swap])).toThrow(/do not converge.*swap/);
});
