import { expect, test } from "vitest";
import { applyRules, checkPasses, definePass, op, parseModule, rule } from "../../src/index.js";
import { splat } from "../../src/ir/emit.js";

const passOf = (rules, exact = true) =>
  definePass({ name: "mine", summary: "", exact: () => exact, run: ({ entry }) => applyRules(entry, rules) })();
const check = (lines, pass, options) => checkPasses(parseModule(`x = f32[64] parameter(0)\n${lines}`), [pass], options);

const doubleNegate = rule("double-negate", op("negate", op("negate", "x")), ({ x }) => x);
const dropAbs = rule("drop-abs", op("abs", "x"), ({ x }) => x);
const subtractSelf = rule("subtract-self", op("subtract", "x", "x"), ({ x }, emit) => splat(emit, x.shape, 0));
const expOfLog = rule("exp-of-log", op("exponential", op("log", "x")), ({ x }) => x);

test("a right rule passes, and a pass that changes nothing gets no verdict", () => {
  expect(check("a = negate(x)  b = negate(a)", passOf([doubleNegate]))).toMatchObject([{ status: "passed" }]);
  expect(check("a = negate(x)", passOf([doubleNegate]))).toEqual([]);
});

test("the wrong rule among right ones is blamed, with the element and both values", () => {
  const lines = "a = negate(x)  b = negate(a)  c = abs(b)  d = negate(c)  e = negate(d)  t = tuple(x, e)";
  const [verdict] = check(lines, passOf([doubleNegate, dropAbs]));
  expect(verdict).toMatchObject({ pass: "mine", status: "failed", rule: "drop-abs" });
  expect(verdict.message).toMatch(/result\{1\}\[\d+\] is -(0\.\d+), expected \1/);
});

test("only an exact pass must get awkward values right", () => {
  expect(check("d = subtract(x, x)", passOf([subtractSelf]))[0].message).toMatch(/awkward.*is 0, expected NaN/);
  expect(check("d = subtract(x, x)", passOf([subtractSelf], false))[0].status).toBe("passed");
});

test("an inexact rule may change what follows from a NaN, but not a finite result", () => {
  const lines = "l = log(x)  e = exponential(l)  f = is-finite(e)";
  expect(check(lines, passOf([expOfLog], false))[0].status).toBe("passed");
  expect(check("a = abs(x)", passOf([dropAbs], false))[0].status).toBe("failed");
  expect(check("a = abs(x)", passOf([dropAbs], false), { atol: 2 })[0].status).toBe("passed");
});

test("a module that cannot run is unchecked", () => {
  const [verdict] = check('c = f32[64] custom-call(x), custom_call_target="mystery"  a = abs(c)', passOf([dropAbs]));
  expect(verdict).toMatchObject({ status: "unchecked", message: expect.stringContaining("mystery") });
});

test("a lost side effect and an invalid module are failures", () => {
  const editing = (edit) =>
    definePass({ name: "mine", summary: "", run: ({ entry }) => edit(entry, entry.instructions()) })();
  const lines = "t = token[] after-all()  o = token[] outfeed(x, t)  n = negate(x)";
  expect(
    check(
      lines,
      editing((graph, [, , o]) => graph.remove(o)),
    )[0].message,
  ).toContain("outfeed 0 is missing");
  expect(
    check(
      lines,
      editing((graph, [, t, , n]) => graph.setOperand(n, 0, t)),
    )[0].message,
  ).toContain("broke the module");
});

test("a multi-device module is checked on every device", () => {
  const dropPermute = rule("drop-permute", op("collective-permute", "x"), ({ x }) => x);
  const module = parseModule(`HloModule m, replica_count=2
    ENTRY e { x = f32[2] parameter(0)  p = f32[2] collective-permute(x), source_target_pairs={{0,0}} }`);
  expect(checkPasses(module, [passOf([dropPermute])])[0].message).toMatch(/device 1's result\[0\] is .*, expected 0/);
});
