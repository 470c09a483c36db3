import { expect, test } from "vitest";
import {
  anyOp,
  evaluate,
  op,
  parseModule,
  printModule,
  printShape,
  runPasses,
  valuesOf,
  verifyModule,
} from "../../../src/index.js";
import { expectMatch } from "../../../src/testing/match.js";

function convert(text, pipeline = "element_type_converter") {
  const module = parseModule(text);
  const changed = runPasses(module, pipeline);
  const all = module.computations.flatMap((computation) => computation.instructions());
  const withOpcode = (opcode) => all.filter((instr) => instr.opcode === opcode);
  return { module, changed, root: module.entry.root, withOpcode };
}
const converted = (operand) => op("convert", operand);
const typed = (pattern, type) => pattern.where((instr) => instr.type === type);

test("an op gets converts around it, and the shapes seen from outside stay", () => {
  const { module, root } = convert("x = bf16[2,3]{0,1} parameter(0)  r = bf16[2,3]{0,1} tanh(x)");
  expectMatch(root, typed(converted(typed(op("tanh", converted("x")), "f32")), "bf16"));
  expect(printModule(module)).toContain("entry_computation_layout={(bf16[2,3]{0,1})->bf16[2,3]{0,1}}");
  verifyModule(module);
});

test("any two float types work", () => {
  const { root } = convert("x = f32[2] parameter(0)  r = f32[2] tanh(x)", "element_type_converter{from=f32,to=f64}");
  expectMatch(root, converted(typed(op("tanh", converted("x")), "f64")));
  expect(() => convert("x = f32[2] parameter(0)", "element_type_converter{to=s32}")).toThrow('got "s32"');
});

test("a module of ops that compute nothing is unchanged", () => {
  const { changed } = convert(`ENTRY e {
    p = bf16[2] parameter(0)
    c = bf16[2] constant({1, 2})
    t = (bf16[2], bf16[2]) tuple(p, c)
    g = bf16[2] get-tuple-element(t), index=1
    wide = f32[2] convert(g)
    b = bf16[1,2] bitcast(g)
    bits = u16[2] bitcast-convert(g)
    start = token[] after-all()
    in = (bf16[2], token[]) infeed(start)
    out = token[] outfeed(g, start)
    ROOT call = bf16[2] custom-call(b), custom_call_target="f"
  }`);
  expect(changed).toBe(false);
});

test("ops that call computations are converted inside them", () => {
  const { module, withOpcode } = convert(`
    plus { a = bf16[] parameter(0)  b = bf16[] parameter(1)  ROOT s = bf16[] add(a, b) }
    less { a = bf16[] parameter(0)  b = bf16[] parameter(1)  ROOT l = pred[] compare(a, b), direction=LT }
    flip { a = bf16[4] parameter(0)  ROOT n = bf16[4] negate(a) }
    fused { a = bf16[4] parameter(0)  ROOT n = bf16[4] negate(a) }
    never { a = bf16[4] parameter(0)  ROOT no = pred[] constant(false) }
    ENTRY e {
      x = bf16[4] parameter(0)  p = pred[] parameter(1)  i = s32[4,1] parameter(2)  zero = bf16[] constant(0)
      loop = while(x), condition=never, body=flip
      called = call(x), to_apply=flip
      fusion = bf16[4] fusion(x), kind=kLoop, calls=fused
      sum = reduce(x, zero), dimensions={0}, to_apply=plus
      mapped = map(x, x), dimensions={0}, to_apply=plus
      sorted = sort(x), dimensions={0}, to_apply=less
      scattered = scatter(x, i, x), update_window_dims={}, inserted_window_dims={0},
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=plus
      chosen = conditional(p, x, x), true_computation=flip, false_computation=flip
    }`);
  verifyModule(module);
  expect(module.entry.instructions().map((instr) => instr.opcode)).not.toContain("convert");
  const inside = ["add", "compare", "negate"].flatMap(withOpcode);
  expect(inside.map((instr) => instr.operands[0].type)).toEqual(["f32", "f32", "f32", "f32"]);
});

test("a tuple result is converted element by element", () => {
  const { module, root } = convert(`x = bf16[2,3] parameter(0)  v = bf16[3] parameter(1)
    g = (bf16[2,3], bf16[3], bf16[3]) batch-norm-grad(x, v, v, v, x), epsilon=0.001, feature_index=1`);
  const part = (index) => converted(op("get-tuple-element", "grad").where((instr) => instr.attrs.index === index));
  const { grad } = expectMatch(root, op("tuple", part(0), part(1), part(2)));
  expect([grad.opcode, printShape(grad.shape)]).toEqual(["batch-norm-grad", "(f32[2,3], f32[3], f32[3])"]);
  verifyModule(module);
});

test("an op under nested tuples is converted in place, even if it is ill-shaped", () => {
  const { root } = convert(`a = f32[2] parameter(0)  b = bf16[3] parameter(1)
    sum = bf16[2] add(a, b)  inner = tuple(sum, a)  outer = tuple(inner, b)`);
  expectMatch(root, op("tuple", op("tuple", converted(op("add", "a", converted("b"))), "a"), "b"));
});

test("no bf16 rng is left, not even an unused one", () => {
  const { withOpcode } = convert(`low = bf16[] constant(0)  high = bf16[] constant(1)
    unused = bf16[4] rng(low, high), distribution=rng_uniform
    ROOT used = bf16[2] rng(low, high), distribution=rng_uniform`);
  expect(withOpcode("rng").map((rng) => printShape(rng.shape))).toEqual(["f32[4]", "f32[2]"]);
});

test.each([
  ["bf16", "f32", 6, 24],
  ["bf16", "f32", 0.5, 1],
  ["bf16", "f32", 250, 255],
  ["bf16", "f32", -1.25, -1],
  ["bf16", "f32", 3, 3],
  ["f16", "f32", -(2 ** -22), 0],
  ["f8e4m3fn", "f32", 0, 1],
  ["f32", "f64", 2 ** 23, 2 ** 23 + 4],
])("a uniform %s drawn in %s from %d to %d is not rounded up to its bound", (from, to, low, high) => {
  const text = `low = ${from}[] constant(${low})  high = ${from}[] constant(${high})
    ROOT r = ${from}[2000] rng(low, high), distribution=rng_uniform`;
  const { module, withOpcode } = convert(text, `element_type_converter{from=${from},to=${to}}`);
  expect(withOpcode("rng").map(({ type }) => type)).toEqual([to]);
  const distinct = (drawn) => new Set(valuesOf(evaluate(drawn, [])));
  expect(distinct(module)).toEqual(distinct(parseModule(text)));
  expect(distinct(module).has(high)).toBe(low === high);
});

test("the new rngs keep the control edge, and nothing else gets it", () => {
  const { withOpcode } = convert(`low = bf16[] constant(0)  high = bf16[] constant(1)
    rng0 = bf16[4] rng(low, high), distribution=rng_uniform
    ROOT rng1 = bf16[2] rng(low, high), distribution=rng_uniform, control-predecessors={rng0}`);
  const [first, second] = withOpcode("rng");
  expect([first.name, first.type, second.name, second.type]).toEqual(["rng0", "f32", "rng1", "f32"]);
  expect([first.controlPredecessors, first.controlSuccessors]).toEqual([[], [second]]);
  expect([second.controlPredecessors, second.controlSuccessors]).toEqual([[first], []]);
});

test("a bf16 result of other operands, or of none, is converted", () => {
  const dot = convert(
    "x = s8[2] parameter(0)  d = bf16[] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}",
  );
  expectMatch(dot.root, converted(typed(op("dot", "x", "x"), "f32")));
  expectMatch(convert("i = bf16[4] iota(), iota_dimension=0").root, converted(typed(anyOp("iota"), "f32")));
});

test("a nested tuple result is rebuilt level by level", () => {
  const { module, root, withOpcode } = convert("t = (s32[], (bf16[2], f32[])) parameter(0)  c = copy(t)");
  expect(printShape(withOpcode("copy")[0].shape)).toBe("(s32[], (f32[2], f32[]))");
  expectMatch(root, op("tuple", "count", op("tuple", converted("value"), "other")));
  verifyModule(module);
});

test("a scheduled module keeps its order", () => {
  const { module } = convert(`HloModule m, is_scheduled=true ENTRY e {
    x = bf16[2] parameter(0)  a = bf16[2] abs(x)  b = bf16[2] negate(x)  ROOT t = tuple(b, a) }`);
  const reparsed = parseModule(printModule(module));
  verifyModule(reparsed);
  const order = reparsed.entry.instructions().map((instr) => instr.opcode);
  expect(order).toEqual(["parameter", "convert", "abs", "convert", "convert", "negate", "convert", "tuple"]);
});

test("a computation is converted even if only dead code calls it", () => {
  const { withOpcode } = convert(`flip { a = bf16[] parameter(0)  ROOT n = bf16[] negate(a) }
    ENTRY e { x = bf16[] parameter(0)  c = call(x), to_apply=flip  unused = abs(c)  ROOT t = tuple(x) }`);
  expect(withOpcode("negate").map((instr) => instr.type)).toEqual(["f32"]);
});
