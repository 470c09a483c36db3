import { expect, test } from "vitest";
import { evaluate } from "../../src/interp/index.js";
import { range } from "../../src/ir/lists.js";
import { literalOf, parseLiteral, valuesOf } from "../../src/index.js";
import { defineCustomCall } from "../../src/toolkit/index.js";
import { expectAgreement, parsed, reducer, run } from "./harness.js";

const BITS = { f32: "u32", f64: "u64", bf16: "u16", f16: "u16" };
const SPECIALS = ["nan", "-nan", "inf", "-inf", "0", "-0", "-2.5", "1"];

/** Lines that give the bits of each NaN in `r`, and 0 for its other elements. */
const bitsOfNaNs = (type, dims) => `
  isNaN = pred[${dims}] compare(r, r), direction=NE
  bits = ${BITS[type]}[${dims}] bitcast-convert(r)
  none = ${BITS[type]}[] constant(0)
  nones = ${BITS[type]}[${dims}] broadcast(none), dimensions={}
  ROOT result = ${BITS[type]}[${dims}] select(isNaN, bits, nones)`;

/** `x` and `y` are 8 × 8, and hold every pair of special values. */
const withPairs = (type, lines, dims = "8,8", computations = "") => `${computations} ENTRY main {
  specials = ${type}[8] constant({${SPECIALS.join()}})
  x = ${type}[8,8] broadcast(specials), dimensions={0}
  y = ${type}[8,8] broadcast(specials), dimensions={1}
  zero = ${type}[] constant(0)
  zeros = ${type}[8,8] broadcast(zero), dimensions={}
  ${lines.replaceAll("T[", `${type}[`)}
  ${bitsOfNaNs(type, dims)}
}`;

test("top-k of a maximum puts its NaN first", async () => {
  const module = parsed(`${reducer("max", "maximum")} ENTRY main {
    x = f32[4,2] parameter(0)
    least = f32[] constant(-inf)
    most = f32[4] reduce(x, least), dimensions={1}, to_apply=max
    ROOT top = (f32[2], s32[2]) topk(most), k=2, largest=true
  }`);
  const { result } = await run(module, [literalOf("f32", [4, 2], [1, 0, NaN, 0, 3, 0, 2, 0])]);
  expect(result.elements.map(valuesOf)).toEqual([[NaN, 3], [1, 2]]); // prettier-ignore
});

test("a NaN keeps its operand's sign, a positive one wins, and a new one is negative", () => {
  const module = parsed(`
    x = f32[5] constant({nan, -nan, -nan, nan, inf})
    y = f32[5] constant({1, 1, nan, -nan, -inf})
    r = f32[5] add(x, y)
    ROOT bits = u32[5] bitcast-convert(r)`);
  expect(valuesOf(evaluate(module, []))).toEqual([0x7fc00000, 0xffc00000, 0x7fc00000, 0x7fc00000, 0xffc00000]);
});

const UNARY = `abs negate sign ceil floor round-nearest-even round-nearest-afz sqrt rsqrt cbrt exponential
  exponential-minus-one log log-plus-one tanh logistic erf sine cosine tan acos acosh asin asinh atanh cosh sinh`;
const BINARY = "add subtract multiply divide remainder maximum minimum power atan2";

test.each(Object.keys(BITS))("the engines agree on the NaNs of every elementwise op on %s", async (type) => {
  const calls = [
    ...UNARY.split(/\s+/).map((opcode) => `${opcode}(x)`),
    ...BINARY.split(" ").flatMap((opcode) => [`${opcode}(x, y)`, `${opcode}(x, zeros)`]),
    "clamp(zeros, x, y)",
    ...Object.keys(BITS).map((other) => `convert(as_${other})`),
  ];
  const lines = [
    ...Object.keys(BITS).map((other) => `as_${other} = ${other}[8,8] convert(x)`),
    ...calls.map((call, i) => `v${i} = T[8,8] ${call}`),
    `r = T[${8 * calls.length},8] concatenate(${calls.map((_, i) => `v${i}`).join()}), dimensions={0}`,
  ];
  await expectAgreement(withPairs(type, lines.join("\n"), `${8 * calls.length},8`), { mayFallBack: type === "f64" });
});

test.each(["add", "multiply", "maximum", "minimum"])(
  "the engines agree on the NaNs of a reduction by %s",
  async (op) => {
    const rows = `
    left = T[8,8,5] broadcast(x), dimensions={0,1}
    right = T[8,8,6] broadcast(y), dimensions={0,1}
    rows = T[8,8,11] concatenate(left, right), dimensions={2}`;
    const agree = (line, dims) => expectAgreement(withPairs("f32", `${rows}\n${line}`, dims, reducer("f", op)));
    await agree("r = T[8,8] reduce(rows, zero), dimensions={2}, to_apply=f", "8,8");
    await agree("r = T[8,8,9] reduce-window(rows, zero), window={size=1x1x3}, to_apply=f", "8,8,9");
    await agree("r = T[8,8,11] reduce-window(rows, zero), window={size=1x1x11 pad=0_0x0_0x10_0}, to_apply=f", "8,8,11");
  },
);

test.each([2, 300])("the engines agree on the NaNs of a dot of depth 2 × %d", async (half) => {
  const lines = `
    left = T[8,8,${half}] broadcast(x), dimensions={0,1}
    right = T[8,8,${half}] broadcast(y), dimensions={0,1}
    rows = T[8,8,${2 * half}] concatenate(left, right), dimensions={2}
    r = T[8,8,8,8] dot(rows, rows), lhs_contracting_dims={2}, rhs_contracting_dims={2}`;
  await expectAgreement(withPairs("f32", lines, "8,8,8,8"));
  const thin = lines.replace(
    /r = .*/,
    `weights = T[${2 * half}] iota(), iota_dimension=0
    r = T[8,8] dot(rows, weights), lhs_contracting_dims={2}, rhs_contracting_dims={0}`,
  );
  await expectAgreement(withPairs("f32", thin));
});

test("a NaN's sign is followed through calls and loops", async () => {
  const computations = `
    more { s = (s32[], f32[8,8], f32[8,8]) parameter(0)  i = s32[] get-tuple-element(s), index=0  n = s32[] constant(2)
      ROOT r = pred[] compare(i, n), direction=LT }
    step { s = (s32[], f32[8,8], f32[8,8]) parameter(0)  i = s32[] get-tuple-element(s), index=0  one = s32[] constant(1)
      j = s32[] add(i, one)  a = f32[8,8] get-tuple-element(s), index=1  b = f32[8,8] get-tuple-element(s), index=2
      m = f32[8,8] maximum(a, b)  ROOT r = (s32[], f32[8,8], f32[8,8]) tuple(j, b, m) }`;
  const lines = `
    first = s32[] constant(0)
    l = T[8,8] log(y)
    s = (s32[], T[8,8], T[8,8]) tuple(first, x, l)
    w = (s32[], T[8,8], T[8,8]) while(s), condition=more, body=step
    r = T[8,8] get-tuple-element(w), index=1`;
  await expectAgreement(withPairs("f32", lines, "8,8", computations));
});

test.each(["LT", "GT, type=TOTALORDER"])("the engines sort NaNs alike by %s", async (direction) => {
  await expectAgreement(`
    order { a = f32[] parameter(0)  b = f32[] parameter(1)  i = s32[] parameter(2)  j = s32[] parameter(3)
      ROOT r = pred[] compare(a, b), direction=${direction} }
    ENTRY main {
      x = f32[9] constant({4, nan, -1, 9, 1, -nan, 0, -4, 16})
      keys = f32[9] sqrt(x)
      places = s32[9] iota(), iota_dimension=0
      ROOT r = (f32[9], s32[9]) sort(keys, places), dimensions={0}, to_apply=order
    }`);
});

test("a convolution skips its padding, whatever the weight", async () => {
  const text = `
    x = f32[1,3,1] constant({{{1},{2},{3}}})
    k = f32[3,1,1] constant({{{inf}},{{1}},{{1}}})
    ROOT c = f32[1,3,1] convolution(x, k), window={size=3 pad=1_1}, dim_labels=b0f_0io->b0f`;
  expect(valuesOf(evaluate(parsed(text), []))).toEqual([3, Infinity, Infinity]);
  await expectAgreement(text);
});

test.each([
  ["stored padding", "f32", 3, 9, 1, "pad=1_1", 40, "b0f"],
  ["masked padding", "f32", 16, 9, 1, "pad=2_2", 42, "b0f"],
  ["features first", "f64", 16, 9, 1, "pad=1_1", 40, "bf0"],
  ["narrow floats", "bf16", 3, 9, 1, "pad=1_1", 40, "bf0"],
  ["depthwise", "f32", 1, 16, 16, "pad=1_1", 40, "b0f"],
  ["dilation by phases", "f32", 16, 9, 1, "pad=1_1 lhs_dilate=2", 79, "b0f"],
  ["dilation with a stride", "f32", 16, 9, 1, "stride=3 lhs_dilate=2", 26, "b0f"],
])(
  "holes meet weights that are not finite: %s",
  async (_, type, channels, features, groups, window, length, output) => {
    const dims = output === "b0f" ? [2, length, features] : [2, features, length];
    const inputDims = [2, 40, channels * groups];
    const kernelDims = [3, channels, features];
    const text = `
    x = ${type}[${inputDims.join()}] parameter(0)
    k = ${type}[${kernelDims.join()}] parameter(1)
    ROOT c = ${type}[${dims.join()}] convolution(x, k), window={size=3 ${window}}, dim_labels=b0f_0io->${output},
      feature_group_count=${groups}`;
    const elements = range(80 * channels * groups).map((i) => [1, -0, 2, 0, -1, 1, 3][i % 7]);
    const weights = range(3 * channels * features).map((i) => (i % 3) - 1);
    weights[0] = Infinity;
    weights[weights.length - 1] = NaN;
    const args = [literalOf(type, inputDims, elements), literalOf(type, kernelDims, weights)];
    await expectAgreement(text, { args, tolerance: {} });
    const values = valuesOf(evaluate(parsed(text), args));
    const lastFeature = values.filter(
      (_value, i) => (output === "b0f" ? i : Math.floor(i / length)) % features === features - 1,
    );
    expect(new Set(lastFeature.map(Number.isNaN))).toEqual(new Set([true, false]));
  },
);

test.each([
  ["before", "add(x, y)", (b, x) => x],
  ["inside", "copy(x)", (b, x, y) => b.add(x, y)],
])("a NaN that arises %s a plugin's target keeps its sign for the top-k in its expansion", async (_, given, keysOf) => {
  const module = parsed(`ENTRY main {
    x = f32[8] parameter(0)
    y = f32[8] parameter(1)
    given = f32[8] ${given}
    ROOT top = (f32[2], s32[2]) custom-call(given, y), custom_call_target="best"
  }`);
  const expand = ([x, y], __, b) => b.emit("topk", [keysOf(b, x, y)], { k: 2 });
  module.declare(defineCustomCall({ targets: ["best"], expand }));
  // Of two NaNs the positive one wins, whichever comes first.
  const args = ["f32[8] {1, 4, nan, 9, 0, 16, -nan, 1}", "f32[8] {1, 1, -nan, 1, 1, 1, nan, 1}"].map((text) =>
    parseLiteral(text),
  );
  const { result } = await run(module, args);
  expect(valuesOf(result.elements[1])).toEqual([2, 6]);
});

const PAYLOADS = {
  f32: [0x7f800001, 0x7fffffff, 0xffa12345, 0xff800000],
  f16: [0x7c01, 0x7fff, 0xfd23, 0xfc00],
  bf16: [0x7f81, 0x7fff, 0xffa3, 0xff80],
};

test.each([
  ["f32", "f16"],
  ["f32", "bf16"],
  ["f32", "f16", "f32"],
  ["f32", "bf16", "f64"],
  ["f16", "f32"],
  ["f16", "bf16"],
  ["bf16", "f32"],
  ["bf16", "f64", "f16"],
])("a payload fares as in the interpreter from %s to %s", (...types) => {
  const steps = types.map((type, i) => `v${i + 1} = ${type}[4] ${i === 0 ? "bitcast-convert" : "convert"}(v${i})`);
  const last = `ROOT r = ${BITS[types.at(-1)]}[4] bitcast-convert(v${types.length})`;
  const args = [literalOf(BITS[types[0]], [4], PAYLOADS[types[0]])];
  return expectAgreement([`v0 = ${BITS[types[0]]}[4] parameter(0)`, ...steps, last].join("\n"), { args });
});

test.each([
  ["f16", "abs"],
  ["bf16", "negate"],
])("a NaN of %s becomes quiet where %s widens it", (type, opcode) =>
  expectAgreement(
    `x = u16[4] parameter(0)  h = ${type}[4] bitcast-convert(x)
    f = f32[4] ${opcode}(h)  ROOT r = u32[4] bitcast-convert(f)`,
    { args: [literalOf("u16", [4], PAYLOADS[type])] },
  ),
);

test("reduce-precision makes a NaN quiet", () =>
  expectAgreement(
    `x = u32[4] parameter(0)  f = f32[4] bitcast-convert(x)
    p = f32[4] reduce-precision(f), exponent_bits=5, mantissa_bits=10  ROOT r = u32[4] bitcast-convert(p)`,
    { args: [literalOf("u32", [4], PAYLOADS.f32)] },
  ));

test.each([
  ["f16", [0x7c00, 0x7c40, 0x7e00, 0xfe00, 0xfc40]],
  ["f32", [0x7f800000, 0x7f800040, 0x7fc00000, 0xffc00000, 0xff800040]],
  ["f64", [0x7ff0n << 48n, (0x7ff0n << 48n) + 1n, 0x7ff8n << 48n, 0xfff8n << 48n, (0xfff0n << 48n) + 1n]],
])("a signalling NaN of %s lies between infinity and the quiet ones, in both engines", async (type, bits) => {
  const text = `a = ${BITS[type]}[4] parameter(0)  b = ${BITS[type]}[4] parameter(1)
    x = ${type}[4] bitcast-convert(a)  y = ${type}[4] bitcast-convert(b)
    ROOT r = pred[4] compare(x, y), direction=LT, type=TOTALORDER`;
  const args = [bits.slice(0, -1), bits.slice(1)].map((column) => literalOf(BITS[type], [4], column));
  expect([...evaluate(parsed(text), args).data]).toEqual([1, 1, 0, 1]);
  await expectAgreement(text, { args });
});
