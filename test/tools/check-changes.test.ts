import { describe, expect, test } from "vitest";
import { checkPasses, op, parseModule, rule } from "../../src/index.js";
import { splice } from "../../src/toolkit/index.js";
import { applying, editing, large, loop, named, verdictOn } from "../support/large.js";

const PROVED = { status: "passed", changes: { proved: 1, compared: 0, unchecked: 0 } };
const KERNEL = 'f32[32768,49152] custom-call(u), custom_call_target="kernel"';

describe("is proved with nothing run:", () => {
  const CALLS =
    "a = call(x), to_apply=f\n b = call(x), to_apply=g\n dead = negate(y)\n t = tuple(a, b)\n e = get-tuple-element(t), index=1\n r = add(a, e)";
  const twice = ["f", "g"].map(
    (name) =>
      `${name} { u = f32[32768,49152] parameter(0)\n k = ${KERNEL}\n ROOT sum = all-reduce(k), replica_groups={}, to_apply=adds }`,
  );

  test.each(["call-inliner", "dce", "computation-deduplicator", "call-inliner,cse", "tuple-simplifier"])(
    "%s, around unknown calls and collectives",
    (pass) => {
      expect(verdictOn(large(CALLS, twice.join("\n")), pass)).toMatchObject(PROVED);
    },
  );

  test("fusion, and its undoing", () => {
    expect(checkPasses(large("a = add(x, y)\n r = tanh(a)"), "fusion,defuser")).toMatchObject([PROVED, PROVED]);
  });

  test("hoisting out of a loop", () => {
    const body =
      "fixed = f32[1,49152] slice(table), slice={[7:8], [0:49152]}\n e = exponential(fixed)\n step = multiply(row, e)";
    expect(verdictOn(loop(body), "while-loop-invariant-code-motion")).toMatchObject(PROVED);
  });

  test.each([0, 1])("removing a loop of %d trips", (trips) => {
    const module = loop(undefined, trips);
    expect(verdictOn(module, "simplify-while-loops")).toMatchObject(PROVED);
    expect(named(module, "w")).toBeUndefined();
  });
});

describe("what a rule assumed raises no alarm, if it is so:", () => {
  const dropAbs = applying([rule("drop-abs", op("abs", "x"), ({ x }) => x)], false);

  test.each([
    ["e = exponential(x)", "passed"],
    ["e = sine(x)", "failed"],
    [
      "m = multiply(x, x)\n v = f32[32768] reduce(m, zero), dimensions={1}, to_apply=adds\n a = f32[32768,9] broadcast(v), dimensions={0}\n e = sqrt(a)",
      "passed",
    ],
    ["e = s32[5000,32768] iota(), iota_dimension=0", "passed"],
  ])("a sign, after %s", (lines, status) => {
    expect(verdictOn(large(`${lines}\n r = abs(e)`), dropAbs).status).toBe(status);
  });

  test("the range of a loop's counter", () => {
    const body =
      "k = s32[] abs(n)\n step = f32[1,49152] dynamic-slice(table, k, origin), dynamic_slice_sizes={1,49152}";
    expect(verdictOn(loop(body), dropAbs).status).toBe("passed");
  });

  test("but the condition sees one value more", () => {
    const always = editing((module) => void splice(named(module, "goes"), (b) => b.le(named(module, "count"), 1000)));
    expect(verdictOn(loop(), always).status).toBe("failed");
  });
});

test("an edit may change a value if a user near it makes up for that", () => {
  const negating = (names) =>
    editing((module) => {
      for (const name of names)
        module.entry.setOperand(named(module, name), 0, module.entry.emit("negate", [named(module, name).operands[0]]));
    }, false);
  const lines = "a = tanh(x)\n b = sine(y)\n m = multiply(a, b)\n r = exponential(m)";
  expect(verdictOn(large(lines), negating(["a", "b"])).status).toBe("passed");
  expect(verdictOn(large(lines), negating(["a"])).status).toBe("failed");
});

test("equal changes are each counted, and a wrong one that nothing needs is no fault", () => {
  const doubleNegate = rule("double-negate", op("negate", op("negate", "x")), ({ x }) => x);
  const layers = Array.from(
    { length: 50 },
    (_, i) => `a${i} = negate(${i ? `c${i - 1}` : "x"})\n b${i} = negate(a${i})\n c${i} = tanh(b${i})`,
  );
  expect(verdictOn(large(layers.join("\n")), applying([doubleNegate])).changes).toEqual({
    proved: 0,
    compared: 50,
    unchecked: 0,
  });
  const dropAbs = applying([rule("drop-abs", op("abs", "x"), ({ x }) => x)]);
  expect(verdictOn(large("a = abs(x)\n dead = tanh(a)\n r = negate(y)"), dropAbs)).toMatchObject(PROVED);
});

test("a change that feeds a library call is not confused by that call's two sums", () => {
  const config =
    '{"gemm_backend_config":{"alpha_real":1,"beta":1,"epilogue":"BIAS","dot_dimension_numbers":{"lhs_contracting_dimensions":["1"],"rhs_contracting_dimensions":["0"]}}}';
  const lines = `a = negate(s)\n b = negate(a)\n v = f32[49152] reduce(x, zero), dimensions={0}, to_apply=adds
    c = f32[32768,49152] custom-call(y), custom_call_target="kernel"
    g = f32[32768,49152] custom-call(b, x, c, v), custom_call_target="__cublas$lt$matmul", backend_config=${config}
    t = tanh(g)\n u = sine(t)\n r = cosine(u)`;
  const doubleNegate = rule("double-negate", op("negate", op("negate", "x")), ({ x }) => x);
  expect(verdictOn(large(lines), applying([doubleNegate])).status).toBe("passed");
});

test("a change may begin at the end of an async op", () => {
  const shape = "f32[32768,49152]";
  const lines = `a = ((${shape}), ${shape}, s32[]) exponential-start(x)\n d = ${shape} exponential-done(a)\n r = abs(d)`;
  const redoing = editing((module) => {
    const done = module.entry.emit("async-done", [named(module, "a")]);
    module.entry.setRoot(module.entry.emit("sqrt", [done]));
  });
  expect(verdictOn(large(lines), redoing).status).not.toBe("passed");
  const small = parseModule(`x = f32[4] parameter(0)\n${lines.replaceAll(shape, "f32[4]")}`);
  expect(verdictOn(small, applying([rule("drop-abs", op("abs", "x"), ({ x }) => x)])).status).toBe("passed");
});

test("a change of precision is followed through a loop", () => {
  expect(verdictOn(loop(), "element_type_converter{from=f32,to=f64,keep}")).toMatchObject({ status: "passed" });
});

test.each([
  [3, "passed"],
  [4, "failed"],
])("a change that cannot shrink is sampled, at its borders too: a pad of %d is %s", (low, status) => {
  const lines =
    "a = f32[1610612736] reshape(x)\n k = f32[1610612736] iota(), iota_dimension=0\n b = add(a, k)\n r = f32[1610612733] slice(b), slice={[3:1610612736]}\n p = f32[1610612736] pad(r, zero), padding=3_0";
  const joining = rule("join", op("pad", op("slice", "x"), "v"), ({ x, v }, b) =>
    b.concatenate([b.broadcast(v, [low]), b.sliceInDim(x, low, x.dims[0])]),
  );
  expect(verdictOn(large(lines), applying([joining])).status).toBe(status);
});

describe("is unchecked, and no pass:", () => {
  test("a change that can neither shrink nor be sampled", () => {
    const sorting =
      "a = f32[1610612736] reshape(x)\n b = sort(a), dimensions={0}, to_apply=less\n r = sort(b), dimensions={0}, to_apply=less";
    const less = "less { p = f32[] parameter(0)\n q = f32[] parameter(1)\n ROOT lt = compare(p, q), direction=LT }";
    const verdict = verdictOn(
      large(sorting, less),
      applying([rule("sort-once", op("sort", op("sort", "x").as("once")), ({ once }) => once)]),
    );
    expect(verdict).toMatchObject({ status: "unchecked", message: expect.stringContaining("too large") });
  });

  test("a side effect that goes", () => {
    const lines = 'p = () custom-call(x), custom_call_target="log", custom_call_has_side_effect=true\n r = negate(x)';
    const verdict = verdictOn(
      large(lines),
      editing((module) => module.entry.remove(named(module, "p"))),
    );
    expect(verdict).toMatchObject({ status: "unchecked", message: expect.stringContaining("%p is gone") });
  });

  test("a loop that is replaced by a formula", () => {
    expect(
      verdictOn(
        loop(),
        editing((module) => module.entry.setRoot(named(module, "first"))),
      ).status,
    ).toBe("unchecked");
  });
});

test("a small module is also run whole, which clears an edit that is made up for far away", () => {
  const chain = Array.from({ length: 12 }, (_, i) => `v${i + 1} = negate(v${i})`).join("\n");
  const scaling = (back) =>
    editing(({ entry }) => {
      const [first] = entry.parameters[0].users();
      splice(entry.root, (b) => b.mul(entry.root, back));
      entry.setOperand(first, 0, entry.emit("add", [first.operands[0], first.operands[0]]));
    }, false);
  expect(verdictOn(parseModule(`v0 = f32[8] parameter(0)\n${chain}`), scaling(0.5)).status).toBe("passed");
  expect(verdictOn(parseModule(`v0 = f32[8] parameter(0)\n${chain}`), scaling(0.6)).status).toBe("failed");
});

test("a factor may lose an upcast, also where the product is infinite", () => {
  const lines = `h = bf16[32768,49152] convert(x)\n w = f32[32768,49152] convert(h)\n v = reverse(w), dimensions={0}
    k = f32[49152] broadcast(f32[] constant(inf)), dimensions={}\n e = exponential(k)
    r = f32[32768] dot(v, e), lhs_contracting_dims={1}, rhs_contracting_dims={0}`;
  expect(verdictOn(large(lines), "convert_operand_folding").status).toBe("passed");
});

test.each([
  ["x", "passed"],
  ["y", "failed"],
])("the transpose of x times %s is dropped", (other, status) => {
  const lines = `d = f32[32768,32768] dot(x, ${other}), lhs_contracting_dims={1}, rhs_contracting_dims={1}
    r = transpose(d), dimensions={1,0}`;
  const dropping = rule("drop-transpose", op("transpose", "d"), ({ d }) => d);
  expect(verdictOn(large(lines), applying([dropping])).status).toBe(status);
});
