import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { applyRules, checkPasses, definePass, op, parseModule, rule } from "../../src/index.js";
import { cloneModule } from "../../src/ir/copy.js";

const passOf = (rules, exact = true) =>
  definePass({ name: "mine", summary: "", exact: () => exact, run: ({ entry }) => applyRules(entry, rules) })();
const check = (lines, pass, options) => checkPasses(parseModule(`x = f32[64] parameter(0)\n${lines}`), [pass], options);

const doubleNegate = rule("double-negate", op("negate", op("negate", "x")), ({ x }) => x);
const dropAbs = rule("drop-abs", op("abs", "x"), ({ x }) => x);
const subtractSelf = rule("subtract-self", op("subtract", "x", "x"), ({ x }, emit) => emit.splat(x.shape, 0));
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

test("an unknown custom call stops no check, unless it is what changes", () => {
  const lines = 'c = f32[64] custom-call(x), custom_call_target="mystery"  a = abs(c)';
  expect(check(lines, passOf([dropAbs]))).toMatchObject([{ status: "failed", rule: "drop-abs" }]);
  const [verdict] = check(lines, passOf([rule("drop-call", op("custom-call", "x"), ({ x }) => x)]));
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

describe("the default tolerance", () => {
  const dropNegate = passOf([rule("drop-negate", op("negate", "x"), ({ x }) => x)], false);
  const splatOf = (name, value) =>
    `${name}0 = f32[] constant(${value})  ${name} = f32[64] broadcast(${name}0), dimensions={}`;
  const keeping = (count) => `m = pred[64] constant({${Array.from({ length: 64 }, (_, i) => i < count).join()}})`;

  test.each([63, 16, 1])("sees a fault in %i values beside a mask", (count) => {
    const lines = `n = negate(x)  ${keeping(count)}  ${splatOf("big", -1e9)}`;
    expect(check(`${lines}  r = select(m, n, big)`, dropNegate)[0].status).toBe("failed");
    expect(check(`${lines}  huge = multiply(x, big)  r = select(m, n, huge)`, dropNegate)[0].status).toBe("failed");
  });

  test("sees a fault in small values", () => {
    expect(check(`n = negate(x)  ${splatOf("tiny", 1e-12)}  r = multiply(n, tiny)`, dropNegate)[0].status).toBe(
      "failed",
    );
  });

  test("allows a residual to lose its rounding noise", () => {
    const cancel = rule("cancel", op("subtract", op("add", "x", "y"), "y"), ({ x }) => x);
    const lines = "y = f32[64] parameter(1)  s = add(x, y)  d = subtract(s, y)  r = subtract(d, x)";
    expect(check(lines, passOf([cancel], false))[0].status).toBe("passed");
    expect(check(lines, passOf([cancel], false), { atol: 0 })[0].status).toBe("failed");
  });

  test("finds the noise of a module that takes no floats", () => {
    const cancel = rule("cancel", op("multiply", op("divide", "x", "y"), "y"), ({ x }) => x);
    const module = parseModule(`i = f32[64] iota(), iota_dimension=0  ${splatOf("k", 41)}
      d = divide(i, k)  m = multiply(d, k)  r = subtract(m, i)`);
    expect(checkPasses(cloneModule(module), [passOf([cancel], false)], { atol: 0 })[0].status).toBe("failed");
    expect(checkPasses(module, [passOf([cancel], false)])[0].status).toBe("passed");
  });

  test("does not let one output vouch for another that is all NaNs", () => {
    const lines = `${splatOf("nan", "nan")}  n = negate(x)  r = add(n, nan)  t = tuple(x, r)`;
    expect(check(lines, dropNegate)[0].status).toBe("failed");
  });

  test("blames no pass for a result that is all rounding error", () => {
    const module = parseModule(readFileSync("examples/cancellation.hlo", "utf8"));
    const verdicts = checkPasses(module, "element_type_converter,simplify-fp-conversions");
    expect(verdicts.map(({ status }) => status)).toEqual(["passed", "passed"]);
  });

  test("finds arguments on which a factorization has a value", () => {
    const lines = "a = f32[8,8] parameter(1)  n = negate(a)  b = negate(n)  c = cholesky(b), lower=true  l = sqrt(c)";
    const corner = "r = f32[1,1] slice(l), slice={[7:8], [7:8]}";
    expect(check(`${lines}  ${corner}`, passOf([doubleNegate], false))[0].status).toBe("passed");
  });

  test("raises no alarm when a bf16 model's gradient is computed in f32", () => {
    const text = gunzipSync(readFileSync("test/tools/fixtures/gpt-block-grad.hlo.gz")).toString();
    const module = parseModule(text.replaceAll("f32[", "bf16[").replaceAll("-3.40282347e+38", "-1e38"));
    expect(checkPasses(module, "element_type_converter")).toMatchObject([{ status: "passed" }]);
  });
});

describe("elided constants", () => {
  const ELIDED = "a = f32[64] constant({...})  b = f32[64] constant({...})";

  test("each get values of their own", () => {
    const first = rule("first", op("maximum", "x", "y"), ({ x }) => x);
    expect(check(`${ELIDED}  r = maximum(a, b)`, passOf([first]))[0].status).toBe("failed");
  });

  test("keep them when they are copied, renamed or dropped", () => {
    const module = parseModule(`f { unused = f32[64] constant({...})  ${ELIDED}  ROOT d = f32[64] subtract(a, b) }
      ENTRY e { ${ELIDED}  p = f32[64] call(), to_apply=f  q = f32[64] call(), to_apply=f  ROOT t = tuple(b, p, q) }`);
    expect(checkPasses(module, "dce,call-inliner").map(({ status }) => status)).toEqual(["passed", "passed"]);
  });
});
