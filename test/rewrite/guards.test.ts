// The driver, not each rule, knows what may not be touched.
import { describe, expect, test } from "vitest";
import { checkPasses, parseModule, printModule, runPasses, verifyModule } from "../../src/index.js";
import {
  anyOp,
  applyRules,
  defineExpander,
  definePass,
  dependsOn,
  dropDeadParameters,
  editComputations,
  editMatches,
  expandMatches,
  inlineAt,
  inlineCall,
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
        subtractNegated.limitedTo(({ opcode }) => opcode !== "negate"),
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

/** Runs `edit` as a pass, and gives the printed module, which must be valid when read again. */
function edited(text, edit) {
  const module = parseModule(text);
  runPasses(module, [definePass({ name: "edit", summary: "Edit.", run: edit })()]);
  const printed = printModule(module);
  verifyModule(parseModule(printed));
  return printed;
}
const untouched = (text) => printModule(parseModule(text));

test("a rule may not copy an operand that has a side effect", () => {
  const text = `x = f32[2] parameter(0)
    c = f32[2] custom-call(x), custom_call_target="print", custom_call_has_side_effect=true
    ROOT n = negate(c)`;
  const sink = rule("sink", op("negate", op("custom-call", "x").as("c")), ({ x, c }, b) =>
    b.emit("custom-call", [b.neg(x)], c.attrs, c.shape),
  );
  expect(() => changes(text, sink)).toThrow("the rule sink, at %n: its operand %c has a side effect");
});

test.each([
  ["a rounding", "n = bf16[2] negate(x)"],
  ["a control edge", "s = sine(x)  n = f32[2] negate(x), control-predecessors={s}"],
])("an expander does not look through %s", (_, inner) => {
  const cancelNegates = (module) => expandMatches(module, op("negate", op("negate", "x")), ({ x }) => x);
  const around = (middle) => `ENTRY e { x = f32[2] parameter(0)  ${middle}  ROOT r = f32[2] negate(n) }`;
  expect(edited(around(inner), cancelNegates)).toBe(untouched(around(inner)));
  expect(edited(around("n = negate(x)"), cancelNegates)).not.toContain("negate");
});

test("dead parameters stay where the signature is fixed", () => {
  const text = `second { a = f32[] parameter(0)  ROOT b = f32[] parameter(1) }
    kept { a = f32[] parameter(0)  ROOT b = f32[] parameter(1) }
    ENTRY e { x = f32[2] parameter(0)  unused = f32[] parameter(1)  z = f32[] constant(0)
      r = f32[] reduce(x, z), dimensions={0}, to_apply=second
      ROOT c = f32[] call(z, r), to_apply=kept, frontend_attributes={inlineable="false"} }`;
  expect(edited(text, (module) => editComputations(module, dropDeadParameters))).toBe(untouched(text));
});

test.each(["call(x), to_apply=f", "negate(n)"])("%s keeps a sharding in Shardy's form", (root) => {
  const module = parseModule(`f { p = f32[2] parameter(0)  ROOT t = tanh(p) }
    ENTRY e { x = f32[2] parameter(0)  n = negate(x)
      ROOT r = f32[2] ${root}, frontend_attributes={xla.sdy.sharding="#sdy.sharding_per_value<[<@mesh, [{}]>]>"} }`);
  runPasses(module, "optimize");
  expect(module.entry.root.frontendAttributes?.has("xla.sdy.sharding")).toBe(true);
});

describe("a computation whose last call is inlined", () => {
  const text = `fused { p = f32[2] parameter(0)  ROOT n = negate(p) }
    callee { a = f32[2] parameter(0)  e = exponential(a)  ROOT f = f32[2] fusion(e), kind=kLoop, calls=fused }
    ENTRY main { x = f32[2] parameter(0)  ROOT c = f32[2] call(x), to_apply=callee }`;

  test("leaves the module", () => {
    const printed = edited(text, (module) => editMatches(module, anyOp("call"), ({ root }) => inlineCall(root)));
    expect(printed).not.toContain("callee");
  });

  test("comes back whole if it is called again", () => {
    const printed = edited(text, ({ entry }) => {
      const { to_apply } = entry.root.attrs;
      inlineCall(entry.root);
      entry.setRoot(entry.emit("call", [entry.root], { to_apply }));
    });
    const names = parseModule(printed).computations.flatMap((graph) => graph.instructions().map(({ name }) => name));
    expect(printed.match(/ fusion\(/g)).toHaveLength(2);
    expect(printed.match(/%e = /g)).toHaveLength(1);
    expect(new Set(names).size).toBe(names.length);
  });
});

describe("rules that make computations", () => {
  const text = "x = f32[2] parameter(0)  ROOT a = abs(x)";
  const outlining = (body) =>
    rule("outline", op("abs", "x"), ({ x }, b) => b.call([x], b.computation("f", [x.shape], body)));

  test("are applied in those too", () => {
    const rules = [outlining((b, p) => b.sub(p, b.neg(p))), subtractNegated];
    expect(edited(text, (module) => applyRules(module, rules))).toContain(" add(");
  });

  test("are stopped if that never ends", () => {
    expect(() => applyRules(parseModule(text), [outlining((b, p) => b.abs(p))])).toThrow("do not converge");
  });
});

describe("a mistake in a rule", () => {
  const text = "x = f32[2] parameter(0)\nROOT a = abs(x)";

  test.each([
    [({ x }, b) => b.concatenate([x, x], 0), "cannot be replaced by f32[4]"],
    [() => 0.5, "a replacement must be an instruction"],
  ])("names the rule and the line", (rewrite, cause) => {
    const fault = { line: 2, message: expect.stringContaining(cause) };
    const apply = () => applyRules(parseModule(text), [rule("mine", op("abs", "x"), rewrite)]);
    expect(apply).toThrow(expect.objectContaining(fault));
    expect(apply).toThrow("the rule mine, at %a");
  });

  test("such as an unknown opcode shows at once", () => {
    expect(() => op("exp", "x")).toThrow('unknown opcode "exp"');
  });
});
