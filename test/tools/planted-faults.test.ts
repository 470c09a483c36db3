// Each fault is subtle, and is planted where the module cannot be run. Its right twin shows that the check can also pass.
import { expect, test } from "vitest";
import { op, rule, uniformValue } from "../../src/index.js";
import { inlineAt, inlineCall, splice } from "../../src/toolkit/index.js";
import { applying, editing, large, loop, named, verdictOn } from "../support/large.js";

const all = (value, type = "f32") => `${type}[32768,49152] broadcast(${type}[] constant(${value})), dimensions={}`;
const moved = ({ start, limit, stride }, by) => ({ start: start + by, limit: limit + by, stride });

/** A name, a module's lines, a pattern, and a rewrite that is wrong if its first argument is true. */
const EXACT_RULES = [
  [
    "x + 0 keeps -0",
    `k = ${all(0)}\n r = add(x, k)`,
    op("add", "x", "k"),
    (wrong, { x, k }, b) => uniformValue(k) === 0 && (wrong ? x : b.sub(x, b.neg(k))),
  ],
  [
    "x * 0 is 0",
    `k = ${all(0)}\n r = multiply(x, k)`,
    op("multiply", "x", "k"),
    (wrong, { x, k }, b) => uniformValue(k) === 0 && (wrong ? k : b.div(x, Infinity)),
  ],
  [
    "not(x < y) is x >= y",
    "c = compare(x, y), direction=LT\n r = not(c)",
    op("not", op("compare", "x", "y").as("c")),
    (wrong, { x, y, c }, b) => (wrong ? b.ge(x, y) : b.xor(c, true)),
  ],
  [
    "x / 3 is x * (1/3)",
    `k = ${all(3)}\n r = divide(x, k)`,
    op("divide", "x", "k"),
    (wrong, { x, k }, b) => uniformValue(k) === 3 && (wrong ? b.mul(x, 1 / 3) : b.neg(b.div(x, -3))),
  ],
  [
    "signed division is a shift",
    `k = ${all(4, "s32")}\n r = divide(i, k)`,
    op("divide", "x", "k"),
    (wrong, { x, k }, b) =>
      uniformValue(k) === 4 &&
      (wrong ? b("shift-right-arithmetic", [x, b.broadcastLike(2, x)]) : b.div(b.div(x, 2), 2)),
  ],
  [
    "a round trip through bf16 does nothing",
    "n = bf16[32768,49152] convert(x)\n r = f32[32768,49152] convert(n)",
    op("convert", op("convert", "x")),
    (wrong, { x }, b) => (wrong ? x : b("reduce-precision", [x], { exponent_bits: 8, mantissa_bits: 7 })),
  ],
  [
    "a select's sides are not swapped with its not",
    "p = compare(x, y), direction=LT\n n = not(p)\n r = select(n, x, y)",
    op("select", op("not", "p"), "a", "c"),
    (wrong, { p, a, c }, b) => (wrong ? b.select(p, a, c) : b.select(p, c, a)),
  ],
  [
    "slices of slices are off by one",
    "a = f32[32000,49152] slice(x), slice={[700:32700], [0:49152]}\n r = f32[3,49152] slice(a), slice={[5:8], [0:49152]}",
    op("slice", op("slice", "x").as("inner")),
    (wrong, { root, inner, x }, b) =>
      b("slice", [x], {
        slice: root.attrs.slice.map((range, d) => moved(range, inner.attrs.slice[d].start + Number(wrong && d === 0))),
      }),
  ],
  [
    "a slice forgets the stride under it",
    "a = f32[16384,49152] slice(x), slice={[0:32768:2], [0:49152]}\n r = f32[2,49152] slice(a), slice={[0:2], [0:49152]}",
    op("slice", op("slice", "x")),
    (wrong, { x }, b) => b.slice(x, [0, 0], [wrong ? 2 : 4, 49152], [wrong ? 1 : 2, 1]),
  ],
  [
    "a pad's low and high are swapped",
    "r = f32[32771,49152] pad(x, zero), padding=1_2x0_0",
    op("pad", "x", "v"),
    (wrong, { x, v }, b) =>
      b.concatenate([b.broadcast(v, [wrong ? 2 : 1, 49152]), x, b.broadcast(v, [wrong ? 1 : 2, 49152])]),
  ],
  [
    "a transpose is a reshape",
    "r = f32[49152,32768] transpose(x), dimensions={1,0}",
    op("transpose", "x"),
    (wrong, { x, root }, b) =>
      wrong ? b.reshape(x, root.dims) : b("broadcast", [x], { dimensions: [1, 0] }, root.shape),
  ],
  [
    "transposes compose in the wrong order",
    "c = f32[1024,1024,1024] reshape(s)\n a = transpose(c), dimensions={1,0,2}\n r = transpose(a), dimensions={0,2,1}",
    op("transpose", op("transpose", "x")),
    (wrong, { x }, b) => b.transpose(x, wrong ? [2, 0, 1] : [1, 2, 0]),
  ],
  [
    "a broadcast runs along the other side of a square",
    "v = f32[32768] reduce(x, zero), dimensions={1}, to_apply=adds\n a = f32[32768,32768] broadcast(v), dimensions={0}\n r = transpose(a), dimensions={1,0}",
    op("transpose", op("broadcast", "v")),
    (wrong, { v, root }, b) => b.broadcastInDim(v, root.dims, [wrong ? 0 : 1]),
  ],
  [
    "a reversed concatenation keeps its order",
    "c = f32[65536,49152] concatenate(x, y), dimensions={0}\n r = reverse(c), dimensions={0}",
    op("reverse", op("concatenate", "x", "y")),
    (wrong, { x, y }, b) => b.concatenate((wrong ? [x, y] : [y, x]).map((part) => b.reverse(part, [0]))),
  ],
  [
    "an iota fits in s8",
    "k = s32[300] iota(), iota_dimension=0\n r = negate(k)",
    op("negate", op("iota").as("k")),
    (wrong, { k }, b) => b.sub(0, b.convert(b.convert(k, wrong ? "s8" : "s16"), "s32")),
  ],
  [
    "a dynamic slice is not clamped",
    "o = s32[] constant(0)\n a = f32[8,49152] slice(x), slice={[0:8], [0:49152]}\n r = f32[2,49152] dynamic-slice(a, j, o), dynamic_slice_sizes={2,49152}",
    op("dynamic-slice", op("slice", "x"), "j", "o"),
    (wrong, { x, j, o }, b) => b.dynamicSlice(x, [wrong ? j : b.min(j, 6), o], [2, 49152]),
  ],
];

const INEXACT_RULES = [
  [
    "x - (y - s) loses a sign",
    "d = subtract(y, x)\n r = subtract(x, d)",
    op("subtract", "a", op("subtract", "p", "q")),
    (wrong, { a, p, q }, b) => b.add(b.add(a, b.neg(p)), wrong ? b.neg(q) : q),
  ],
  [
    "sqrt(x * x) is x",
    "m = multiply(x, x)\n r = sqrt(m)",
    op("sqrt", op("multiply", "x", "x")),
    (wrong, { x }, b) => (wrong ? x : b.abs(x)),
  ],
  [
    "a clamp at 6 never bites",
    `k = ${all(6)}\n r = minimum(x, k)`,
    op("minimum", "x", "k"),
    (wrong, { x, k }, b) => uniformValue(k) === 6 && (wrong ? x : b.neg(b.max(b.neg(x), -6))),
  ],
  [
    "a constant is off in its third digit",
    "r = tanh(x)",
    op("tanh", "x"),
    (wrong, { x }, b) => b.sub(b.mul(b("logistic", [b.mul(x, wrong ? 2.02 : 2)]), 2), 1),
  ],
  [
    "a dot contracts the other side of a square",
    "t = transpose(s), dimensions={1,0}\n r = f32[32768,49152] dot(t, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
    op("dot", op("transpose", "s"), "x"),
    (wrong, { s, x }, b) => b.dot(s, x, { lhs_contracting_dims: [Number(wrong)], rhs_contracting_dims: [0] }),
  ],
  [
    "a sum of copies counts the wrong dimension",
    "v = f32[32768] reduce(s, zero), dimensions={1}, to_apply=adds\n a = f32[32768,49152] broadcast(v), dimensions={0}\n r = f32[32768] reduce(a, zero), dimensions={1}, to_apply=adds",
    op("reduce", op("broadcast", "v").as("a"), "init"),
    (wrong, { v, a }, b) => b.mul(v, a.dims[wrong ? 0 : 1]),
  ],
  [
    "a maximum passes a negation unchanged",
    "n = negate(x)\n r = f32[32768] reduce(n, f32[] constant(-inf)), dimensions={1}, to_apply=maximums",
    op("reduce", op("negate", "x"), "init"),
    (wrong, { x }, b) =>
      b.neg(b.reduce(x, wrong ? -Infinity : Infinity, [1], (c, p, q) => (wrong ? c.max(p, q) : c.min(p, q)))),
  ],
  [
    "integers may round in an inexact pass",
    "f = f32[32768,49152] convert(i)\n r = s32[32768,49152] negate(i)",
    op("negate", "x"),
    (wrong, { x }, b) => (wrong ? b.sub(0, b.convert(b.convert(x, "s16"), "s32")) : b.sub(0, x)),
  ],
];

const RULES = [...EXACT_RULES.map((row) => [...row, true]), ...INEXACT_RULES.map((row) => [...row, false])];

test.each(RULES)("rule: %s", (_, lines, pattern, rewrite, exact) => {
  const passThatIs = (wrong) =>
    applying([rule("planted", pattern, (captures, b) => rewrite(wrong, captures, b))], exact);
  expect(verdictOn(large(lines), passThatIs(true))).toMatchObject({ status: "failed", rule: "planted" });
  expect(verdictOn(large(lines), passThatIs(false))).toMatchObject({ status: "passed" });
});

const SHAPE = "f32[32768,49152]";
const DIFFERENCE = `minus { u = ${SHAPE} parameter(0)\n v = ${SHAPE} parameter(1)\n ROOT d = subtract(u, v) }`;
const unary = (name, opcode) => `${name} { u = ${SHAPE} parameter(0)\n ROOT ${name}_root = ${opcode}(u) }`;
const PRINTS = `print { u = ${SHAPE} parameter(0)\n ROOT second = () custom-call(u), custom_call_target="log", custom_call_has_side_effect=true }`;
const ORDERED = `first = () custom-call(x), custom_call_target="log", custom_call_has_side_effect=true
  c = () call(y), to_apply=print, control-predecessors={first}\n r = negate(x)`;
const replaceUses = (module, old, value) =>
  named(module, old).parent.replaceUses(named(module, old), named(module, value));
const setConstant = (module, name, value) => splice(named(module, name), (b) => b.add(b.scalar("s32", value - 2), 2));

/** A name, a module, and an edit by hand that is wrong if its first argument is true. */
const EDITS = [
  [
    "an inliner swaps arguments",
    () => large("r = call(x, y), to_apply=minus", DIFFERENCE),
    (wrong, { entry: { root } }) =>
      inlineAt(root, root.attrs.to_apply, wrong ? root.operands.toReversed() : root.operands),
  ],
  [
    "an inliner loses a control edge",
    () => large(ORDERED, PRINTS),
    (wrong, module) => {
      if (wrong) module.entry.unorder(named(module, "first"), named(module, "c"));
      inlineCall(named(module, "c"));
    },
  ],
  [
    "cse ignores a direction",
    () =>
      large(
        "a = compare(x, y), direction=LT\n b = compare(x, y), direction=LE\n c = compare(x, y), direction=LT\n r = tuple(a, b, c)",
      ),
    (wrong, module) => replaceUses(module, wrong ? "b" : "c", "a"),
  ],
  [
    "cse takes a subtraction to commute",
    () => large("a = subtract(x, y)\n b = subtract(y, x)\n c = add(x, y)\n d = add(y, x)\n r = tuple(a, b, c, d)"),
    (wrong, module) => (wrong ? replaceUses(module, "b", "a") : replaceUses(module, "d", "c")),
  ],
  [
    "reducers that differ are merged",
    () =>
      large(
        "a = f32[32768] reduce(x, zero), dimensions={1}, to_apply=adds\n r = f32[32768] reduce(y, zero), dimensions={1}, to_apply=sums",
        "sums { a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(b, a) }",
      ),
    (wrong, { entry, computations }) =>
      entry.retarget(entry.root, () => computations.find(({ name }) => name === (wrong ? "maximums" : "adds"))),
  ],
  [
    "a tuple is read at the wrong index",
    () => large("t = tuple(x, y)\n g = get-tuple-element(t), index=1\n r = negate(g)"),
    (wrong, module) => replaceUses(module, "g", wrong ? "x" : "y"),
  ],
  [
    "a branch index out of range takes the first",
    () =>
      large(
        "r = conditional(j, x, x), branch_computations={down, up}",
        `${unary("down", "floor")}\n${unary("up", "ceil")}`,
      ),
    (wrong, { entry: { root } }) =>
      splice(root, (b, inline) => {
        const [down, up] = root.callees.map((callee) => inline(callee, [root.operands[1]]));
        return b("select", [wrong ? b.ne(root.operands[0], 1) : b.eq(root.operands[0], 0), down, up]);
      }),
  ],
  ["a loop makes one trip too many", loop, (wrong, module) => setConstant(module, "limit", wrong ? 1001 : 1000)],
  ["a loop's counter skips", loop, (wrong, module) => setConstant(module, "stride", wrong ? 2 : 1)],
  [
    "a counter is taken for a constant",
    loop,
    (wrong, module) =>
      splice(named(module, "row"), (b) =>
        b.dynamicSlice(named(module, "table"), [named(module, wrong ? "origin" : "n"), 0], [1, 49152]),
      ),
  ],
  [
    "a counter's bound is off by one",
    () =>
      loop(
        `k = s32[] minimum(n, s32[] constant(998))\n step = f32[1,49152] dynamic-slice(table, k, origin), dynamic_slice_sizes={1,49152}`,
      ),
    (wrong, module) =>
      splice(named(module, "k"), (b) => (wrong ? named(module, "n") : b.max(b.min(named(module, "n"), 998), 0))),
  ],
  [
    "a loop starts from the wrong row",
    loop,
    (wrong, module) =>
      splice(named(module, "first"), (b) => b.dynamicSlice(named(module, "y"), [Number(wrong), 0], [1, 49152])),
  ],
];

test.each(EDITS)("edit: %s", (_, make, edit) => {
  const passThatIs = (wrong) => editing((module) => void edit(wrong, module));
  expect(verdictOn(make(), passThatIs(true))).toMatchObject({ status: "failed" });
  expect(verdictOn(make(), passThatIs(false))).toMatchObject({ status: "passed" });
});
