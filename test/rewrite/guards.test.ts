// The driver, not each rule, knows what may not be touched.
import { describe, expect, test } from "vitest";
import { checkPasses, parseModule, printModule, runPasses, verifyModule } from "../../src/index.js";
import {
  anyOp,
  applyRules,
  defineExpander,
  definePass,
  dependsOn,
  inlineAt,
  op,
  option,
  rule,
} from "../../src/toolkit/index.js";
import { opcodesOf } from "../support/modules.js";

const cancel = rule("cancel", op("subtract", op("add", "x", "y"), "y"), ({ x }) => x);
const subtractNegated = rule("subtract-negated", op("subtract", "x", op("negate", "y")), ({ x, y }, b) => b.add(x, y));

/** Applies the rules computation by computation, and says whether that changed the module, which must stay valid. */
function changes(text, ...rules) {
  const module = parseModule(text);
  const before = printModule(module);
  for (const graph of module.computations) applyRules(graph, rules);
  verifyModule(module);
  return printModule(module) !== before;
}

const fused = (
  kind,
) => `f { x = f32[2] parameter(0)  y = f32[2] parameter(1)  s = add(x, y)  d = subtract(s, y)  ROOT n = abs(d) }
  ENTRY e { x = f32[2] parameter(0)  y = f32[2] parameter(1)  ROOT r = f32[2] fusion(x, y), kind=${kind}, calls=f }`;

test("a fusion loses the parameter that a rule leaves unused, and a custom one is left alone", () => {
  expect(changes(fused("kLoop"), cancel)).toBe(true);
  expect(changes(fused("kCustom"), cancel)).toBe(false);
});

test("a fusion that a pass edits or copies by hand is valid afterwards", () => {
  const byHand = definePass({
    name: "by-hand",
    summary: "Edits with no driver.",
    run({ entry }) {
      const { root } = entry;
      const { calls } = root.attrs;
      calls.setOperand(calls.root, 0, calls.parameters[0]);
      entry.setRoot(entry.emit("add", [root, entry.clone(root)]));
    },
  });
  const module = parseModule(fused("kLoop"));
  runPasses(module, [byHand()]);
  verifyModule(module);
  expect(module.entry.root.operands.map(({ operands }) => operands.length)).toEqual([1, 1]);
});

describe("a rule does not match", () => {
  const negated = (type, tail = "") => `x = f32[2] parameter(0)  y = f32[2] parameter(1)  first = abs(x)
    n = ${type}[2] negate(y)${tail}  d = f32[2] subtract(x, n)  ROOT t = tuple(d, first)`;

  test("across mixed precision, unless it asks to", () => {
    expect(changes(negated("f32"), subtractNegated)).toBe(true);
    expect(changes(negated("bf16"), subtractNegated)).toBe(false);
    const rounding = rule("any", op("subtract", "x", op("negate", "y")), ({ x, y }, b) => b.add(x, y), {
      mixedPrecision: true,
    });
    expect(changes(negated("bf16"), rounding)).toBe(true);
  });

  test("through a control edge", () => {
    expect(changes(negated("f32", ", control-predecessors={first}"), subtractNegated)).toBe(false);
  });

  test("where `only` forbids", () => {
    expect(
      changes(
        negated("f32"),
        subtractNegated.only(({ opcode }) => opcode !== "negate"),
      ),
    ).toBe(false);
  });

  test.each([anyOp("call"), anyOp().where(({ opcode }) => opcode === "call")])("a call that must stay", (pattern) => {
    const bypass = rule("bypass", pattern, ({ root }) => root.operands[0]);
    const calling = (mark) =>
      `f { ROOT x = f32[] parameter(0) }  ENTRY e { x = f32[] parameter(0)  ROOT c = call(x), to_apply=f${mark} }`;
    expect(changes(calling(""), bypass)).toBe(true);
    expect(changes(calling(', frontend_attributes={inlineable="xla_late"}'), bypass)).toBe(false);
  });

  test("in the reducer of a collective", () => {
    const viaSubtract = rule("via-subtract", op("add", "x", "y"), ({ x, y }, b) => b.sub(x, b.neg(y)));
    const text = `sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT s = add(a, b) }
      ENTRY e { x = f32[2] parameter(0)  ROOT r = all-reduce(x), to_apply=sum }`;
    expect(changes(text, viaSubtract)).toBe(false);
  });
});

test("applyRules stops only when no rule fires, however deep the patterns look", () => {
  const chain = (depth) => (depth === 0 ? anyOp("cosine") : op("negate", chain(depth - 1)));
  const rules = [
    rule("deep", op("abs", chain(4).as("x")), ({ x }) => x),
    // These two fire only once the user after the abs has gone.
    rule(
      "lone-sine",
      op("sine", "x").where((instr) => instr.hasOneUse),
      ({ x }, b) => b.cos(x),
    ),
    rule("drop-tanh", op("add", "x", op("tanh", "y")), ({ x }) => x),
  ];
  const module =
    parseModule(`x = f32[] parameter(0)  s = sine(x)  a = negate(s)  b = negate(a)  c = negate(b)  d = negate(c)
    m = abs(d)  t = tanh(s)  ROOT r = add(m, t)`);
  applyRules(module, rules);
  expect(opcodesOf(module)).toEqual(["parameter", "cosine", "negate", "negate", "negate", "negate"]);
});

describe("a loop with a side effect", () => {
  const text = `test { i = s32[] parameter(0)  one = s32[] constant(1)  ROOT l = compare(i, one), direction=LT }
    body { i = s32[] parameter(0)  print = () custom-call(i), custom_call_target="print", custom_call_has_side_effect=true
      one = s32[] constant(1)  ROOT j = add(i, one) }
    ENTRY e { zero = s32[] constant(0)  ROOT w = while(zero), condition=test, body=body }`;

  test("cannot be replaced by a copy of its body with no heir", () => {
    const unroll = rule("unroll", op("while", "x"), ({ root, x }, b) => b.call([x], root.attrs.body));
    expect(() => changes(text, unroll)).toThrow(/while %w has a side effect.*heir/);
  });

  test("prints once when its body is spliced in", () => {
    const module = parseModule(text);
    const { root } = module.entry;
    inlineAt(root, root.attrs.body, root.operands);
    module.removeUnreachable();
    expect(opcodesOf(module).filter((opcode) => opcode === "custom-call" || opcode === "while")).toEqual([
      "custom-call",
    ]);
  });
});

test("optimize says when it runs out of rounds", () => {
  const text = `n { x = f32[] parameter(0)  a = negate(x)  ROOT b = negate(a) }
    inner { x = f32[] parameter(0)  no = pred[] constant(false)  p = not(no)
      ROOT c = conditional(p, x, x), true_computation=n, false_computation=n }
    ENTRY e { x = f32[] parameter(0)  ROOT c = call(x), to_apply=inner }`;
  const warningsOf = (pipeline) => {
    const warnings = [];
    runPasses(parseModule(text), pipeline, { warn: (message) => warnings.push(message) });
    return warnings;
  };
  expect(warningsOf("optimize{rounds=0}")).toEqual([expect.stringContaining("optimize used up")]);
  expect(warningsOf("optimize")).toEqual([]);
});

test("an expander reaches into async ops, keeps control edges, and gets its settings", () => {
  const expander = defineExpander({
    name: "abs-expander",
    summary: "Write |x| as max(x, -x).",
    exact: false,
    options: { scope: option.string("a name for the result") },
    pattern: op("abs", "x"),
    expand: ({ x }, b, { scope }) => Object.assign(b.max(x, b.neg(x)), { name: scope }),
  });
  const module = parseModule(`x = f32[2] parameter(0)  first = sine(x)  a = abs(x), control-predecessors={first}
    start = ((f32[2]), f32[2]) abs-start(a)  done = f32[2] abs-done(start)  ROOT t = tuple(done, first)`);
  const verdicts = checkPasses(module, "abs-expander{scope=magnitude}", { plugins: [expander] });
  expect(verdicts.map(({ status }) => status)).toEqual(["passed"]);
  expect(opcodesOf(module)).not.toContain("abs");
  const named = (name) => module.entry.instructions().find((instr) => instr.name.startsWith(name));
  expect(dependsOn(named("magnitude"), named("first"))).toBe(true);
  expect(dependsOn(named("first"), named("magnitude"))).toBe(false);
  expect(dependsOn(named("done"), named("x"))).toBe(true);
});
