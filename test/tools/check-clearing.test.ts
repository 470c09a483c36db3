// A difference may be cleared by a wider region, a later user or a whole run. None of those may hide a fault.
import { describe, expect, test } from "vitest";
import { op, parseModule, rule } from "../../src/index.js";
import { splice } from "../../src/toolkit/index.js";
import { applying, editing, large, loop, named, verdictOn } from "../support/large.js";

const all = (name, value, dims = "32768,49152") =>
  `${name} = f32[${dims}] broadcast(f32[] constant(${value})), dimensions={}\n`;
const rowSums = (name) => `f32[32768] reduce(${name}, zero), dimensions={1}, to_apply=adds`;
const DROPS = [rule("drop-abs", op("abs", "x"), ({ x }) => x), rule("drop-min", op("minimum", "x", "k"), ({ x }) => x)];
const rowAt = (k) => `step = f32[1,49152] dynamic-slice(table, ${k}, origin), dynamic_slice_sizes={1,49152}`;

describe("a wrong assumption is not cleared", () => {
  test.each([
    ["by sums that are NaN on signed inputs", `l = log(x)\n v = ${rowSums("l")}\n r = abs(v)`, true],
    [
      "by a mask of equal floats",
      `${all("k", 0)} e = compare(x, y), direction=EQ\n v = select(e, x, k)\n r = abs(v)`,
      false,
    ],
    ["by an offset", `${all("k", 1e6)} v = add(x, k)\n r = abs(v)`, false],
    ["by a small scale", `${all("k", 0.01)} ${all("m", 6)} v = multiply(x, k)\n r = minimum(v, m)`, false],
    [
      "by a shortened sum",
      `l = logistic(x)\n v = ${rowSums("l")}\n ${all("k", 1000, "32768")} r = minimum(v, k)`,
      true,
    ],
  ])("%s", (_, lines, exact) => {
    expect(verdictOn(large(lines), applying(DROPS, exact)).status).toBe("failed");
  });

  test("by inputs that are NaN on every trial", () => {
    const lines = `e = exponential(x)\n ${all("k", -1)} d = subtract(k, e)\n l = log(d)\n v = ${rowSums("l")}\n r = abs(v)`;
    expect(verdictOn(large(lines), applying(DROPS)).status).not.toBe("passed");
  });

  test("by the trips that were not tried", () => {
    const body = `o = multiply(n, n)\n c = compare(o, s32[] constant(251001)), direction=EQ\n k = s32[] convert(c)\n ${rowAt("k")}`;
    const never = rule(
      "never",
      op("compare", "a", "b").as("c"),
      ({ a, c }, b) => c.attrs.direction === "EQ" && b.lt(a, 0),
    );
    expect(verdictOn(loop(body), applying([never])).status).toBe("failed");
    expect(verdictOn(loop(body, 500), applying([never])).status).toBe("passed");
  });

  test("by a wrong index that finds an equal value", () => {
    const body = `o = s32[] constant(0)\n k = abs(j)\n r = f32[1,49152] dynamic-slice(x, k, o), dynamic_slice_sizes={1,49152}`;
    expect(verdictOn(large(body), applying(DROPS)).status).toBe("failed");
  });
});

test.each([
  ["s8", "failed"],
  ["u16", "passed"],
])("a long count in %s is %s", (type, status) => {
  const module = large(
    "c = compare(x, y), direction=LT\n n = s32[32768,49152] convert(c)\n r = s32[32768] reduce(n, s32[] constant(0)), dimensions={1}, to_apply=count",
    "count { a = s32[] parameter(0)\n b = s32[] parameter(1)\n ROOT c = add(a, b) }",
  );
  const narrow = rule("narrow", op("reduce", op("convert", "p"), "init"), ({ p, init }, b) => {
    if (init.type === "s32")
      return b.convert(
        b.reduce(b.convert(p, type), 0, [1], (c, u, v) => c.add(u, v)),
        "s32",
      );
  });
  expect(verdictOn(module, applying([narrow])).status).toBe(status);
});

describe("a loop's counter", () => {
  const withLimit = (condition) => (module) => {
    splice(named(module, "goes"), (b) => condition(b, named(module, "count"), module));
    return module;
  };
  const isSmall = (b, _, module) => {
    const sum = b.getTupleElement(named(module, "p"), 1);
    return b.lt(b.reshape(b.slice(sum, [0, 0], [1, 1]), []), 9);
  };

  test("has its real values in the condition too", () => {
    const unequal = (limit) => editing((module) => void withLimit((b, count) => b.ne(count, limit))(module));
    expect(verdictOn(loop(), unequal(1000)).status).toBe("passed");
    expect(verdictOn(loop(), unequal(1001)).status).toBe("failed");
  });

  test.each([
    ["may also end early", (b, count, module) => b.and(isSmall(b, count, module), b.lt(count, 100)), "passed"],
    ["has no known end", isSmall, "unchecked"],
  ])("in a loop that %s", (_, condition, status) => {
    const module = withLimit(condition)(loop(`k = abs(n)\n ${rowAt("k")}`));
    expect(verdictOn(module, applying(DROPS)).status).toBe(status);
  });
});

test("a change to what was dead counts once that is used", () => {
  const reviving = editing((module) => {
    const kernel = module.entry.emit(
      "custom-call",
      [named(module, "x")],
      { custom_call_target: "k" },
      named(module, "x").shape,
    );
    module.entry.setOperand(named(module, "e"), 0, kernel);
    module.entry.setOperand(named(module, "r"), 0, named(module, "e"));
  });
  expect(verdictOn(large("d = negate(x)\n e = negate(d)\n r = tanh(x)"), reviving).status).toBe("unchecked");
});

test("the edge of a shard_map that cuts another way is another op", () => {
  const edge = (
    devices,
  ) => `a = f32[32768,49152] custom-call(x), custom_call_target="Sharding", sharding={devices=[2,1]${devices}}
    r = f32[16384,49152] custom-call(a), custom_call_target="SPMDFullToShardShape", sharding={manual}`;
  const swapping = editing((module) => module.entry.annotate(named(module, "a"), { sharding: "{devices=[2,1]1,0}" }));
  expect(verdictOn(large(edge("0,1")), swapping).status).toBe("unchecked");
});

test("the size of a large array is compared", () => {
  const folding = (d) =>
    applying([rule("size", op("get-dimension-size", "x"), ({ x }, b) => b.scalar("s32", x.dims[d]))]);
  const lines = "r = s32[] get-dimension-size(x), dimensions={1}";
  expect([1, 0].map((d) => verdictOn(large(lines), folding(d)).status)).toEqual(["passed", "failed"]);
});

test("a state whose arrays each feed the next is followed", () => {
  const places = Array.from({ length: 40 }, (_, i) => i);
  const state = `(${places.map(() => "f32[32768,49152]").join(", ")})`;
  const module = () =>
    large(
      `t = tuple(${places.map(() => "x").join(", ")})\n w = ${state} while(t), condition=more, body=trip\n r = get-tuple-element(w), index=39`,
      `more { p = ${state} parameter(0)\n ROOT goes = pred[] custom-call(p), custom_call_target="more" }
      trip { q = ${state} parameter(0)\n ${places.map((i) => `g${i} = get-tuple-element(q), index=${i}`).join("\n")}
        ${places.map((i) => `n${i} = negate(${i ? `g${i - 1}` : "tanh(g0)"})`).join("\n")}
        ROOT next = tuple(${places.map((i) => `n${i}`).join(", ")}) }`,
    );
  const reading = (make) =>
    editing((m) => void splice(named(m, "n39"), (b) => make(b, named(m, "g38"), named(m, "g30"))));
  expect(
    verdictOn(
      module(),
      reading((b, right) => b.mul(right, -1)),
    ).status,
  ).toBe("passed");
  expect(
    verdictOn(
      module(),
      reading((b, _, wrong) => b.neg(wrong)),
    ).status,
  ).toBe("failed");
});

describe("a whole run does not clear", () => {
  const print = (value) =>
    `() custom-call(${value}), custom_call_target="xla_ffi_python_cpu_callback", custom_call_has_side_effect=true`;
  const printing = () =>
    parseModule(`x = f32[4] parameter(0)\n n = negate(x)\n p = ${print("x")}\n q = ${print("n")}\n ROOT r = tanh(x)`);

  test("a print that goes, or shows another value; but prints with no token may change places", () => {
    const show = (module, print, value) => module.entry.setOperand(named(module, print), 0, named(module, value));
    const statusAfter = (edit) => verdictOn(printing(), editing(edit)).status;
    expect(statusAfter((module) => module.entry.remove(named(module, "p")))).toBe("failed");
    expect(statusAfter((module) => show(module, "p", "n"))).toBe("failed");
    expect(
      statusAfter((module) => {
        show(module, "p", "n");
        show(module, "q", "x");
      }),
    ).toBe("passed");
  });

  test("an edit that differs only at a constant", () => {
    const module = parseModule(
      "x = s32[4] parameter(0)\n k = s32[4] broadcast(s32[] constant(37)), dimensions={}\n r = compare(x, k), direction=LT",
    );
    const edit = editing(({ entry: { root } }) => void splice(root, (b) => b.le(...root.operands)));
    expect(verdictOn(module, edit).status).toBe("failed");
  });

  test("an edit in a branch that it does not take", () => {
    const module = parseModule(`rare { u = f32[4] parameter(0)\n ROOT n = negate(u) }
      usual { u = f32[4] parameter(0)\n ROOT e = exponential(u) }
      ENTRY main { x = f32[4] parameter(0)\n i = s32[] parameter(1)
        p = compare(multiply(i, i), s32[] constant(1522756)), direction=EQ
        ROOT c = f32[4] conditional(p, x, x), true_computation=rare, false_computation=usual }`);
    const edit = editing((m) => void splice(named(m, "n"), (b) => b.abs(named(m, "n").operands[0])));
    expect(verdictOn(module, edit)).toMatchObject({
      status: "unchecked",
      message: expect.stringContaining("equality"),
    });
  });
});

describe("a rule that builds on what earlier ones found out", () => {
  const negations = Array.from({ length: 30 }, (_, k) => `v${k + 1} = negate(v${k})`).join("\n");
  const zeros = (tail) =>
    large(
      `o = s32[32768,49152] broadcast(s32[] constant(0)), dimensions={}\n v0 = multiply(i, o)\n${negations}\n${tail}`,
    );
  const isZero = ({ opcode }) => opcode === "broadcast";
  const spreading = [
    rule("times-zero", op("multiply", "x", "z"), ({ z }) => isZero(z) && z),
    rule("negate-zero", op("negate", "z"), ({ z }) => isZero(z) && z),
  ];

  test("is judged on the module that it met", () => {
    expect(verdictOn(zeros("r = add(v30, i)"), applying(spreading)).status).toBe("passed");
  });

  test("does not hide a later rule that is wrong", () => {
    const wrong = rule("zero-minus", op("subtract", "z", "x"), ({ z, x }) => isZero(z) && x);
    const verdict = verdictOn(zeros("d = add(v30, i)\n r = subtract(v30, d)"), applying([...spreading, wrong]));
    expect(verdict).toMatchObject({ status: "failed", rule: "zero-minus" });
  });
});

describe("a small result that moves by much of its size", () => {
  const module = () =>
    parseModule(
      `x = f32[8] parameter(0)\n a = abs(x)\n ${all("k", -95, "8")} d = subtract(k, a)\n l = logistic(d)\n r = sqrt(l)`,
    );

  test("is no fault if an underflow is the cause", () => {
    expect(verdictOn(module(), "logistic-expander").status).toBe("passed");
  });

  test("is one if it also moves in f64", () => {
    const floored = rule("floor", op("logistic", "x"), ({ x }, b) => b.div(1, b.add(1, b.exp(b.min(b.neg(x), 80)))));
    expect(verdictOn(module(), applying([floored], false)).status).toBe("failed");
  });
});

test.each([
  ["a sum of squares", `q = multiply(x, x)\n v = ${rowSums("q")}`, "failed"],
  ["a number above 1", `q = abs(x)\n m = ${rowSums("q")}\n v = exponential(m)`, "passed"],
])("an epsilon is dropped from %s", (_, lines, status) => {
  const module = large(`${lines}\n ${all("k", 1e-6, "32768")} e = add(v, k)\n r = rsqrt(e)`);
  const dropping = rule("drop-epsilon", op("add", "x", op("broadcast", "k")), ({ x }) => x);
  expect(verdictOn(module, applying([dropping], false)).status).toBe(status);
});
