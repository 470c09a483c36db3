import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { evaluate, literalOf, parseLiteral } from "../../src/index.js";
import { randomArguments } from "../../src/interp/index.js";
import { functions } from "../../src/interp/scalar/functions.js";
import { ELEMENT_TYPES, isInteger, isSigned, typeInfo } from "../../src/ir/element-type.js";
import { apply, compute, distance, elements, moduleOf } from "./harness.js";

const vector = (type, values) => literalOf(type, [values.length], values);
const on = (opcode, type, ...lists) =>
  compute(
    `${type}[${lists[0].length}] ${opcode}($)`,
    lists.map((values) => vector(type, values)),
  );
const convert = (from, to, values) => compute(`${to}[${values.length}] convert($)`, [vector(from, values)]);

describe("integers", () => {
  /** Each op on unbounded integers; the test wraps the result. */
  const exact = {
    add: (x, y) => x + y,
    subtract: (x, y) => x - y,
    multiply: (x, y) => x * y,
    divide: (x, y) => (y === 0n ? -1n : x / y),
    remainder: (x, y) => (y === 0n ? x : x % y),
    maximum: (x, y) => (x > y ? x : y),
    xor: (x, y) => x ^ y,
    mulhi: (x, y, bits) => (x * y) >> BigInt(bits),
    "shift-left": (x, y, bits) => (y < 0 || y >= bits ? 0n : x << y),
    "shift-right-logical": (x, y, bits) => (y < 0 || y >= bits ? 0n : BigInt.asUintN(bits, x) >> y),
    "shift-right-arithmetic": (x, y, bits) => BigInt.asIntN(bits, x) >> (y < 0 || y >= bits ? 64n : y),
  };

  test.each(ELEMENT_TYPES.filter(isInteger))("%s wraps as exact arithmetic says", (type) => {
    const { bits } = typeInfo[type];
    const wrap = (x) => (isSigned(type) ? BigInt.asIntN(bits, x) : BigInt.asUintN(bits, x));
    const edges = [
      0n,
      1n,
      -1n,
      3n,
      BigInt(bits),
      BigInt(bits - 1),
      1n << BigInt(bits - 1),
      (1n << BigInt(bits - 1)) - 1n,
    ];
    const values = [...edges, ...fc.sample(fc.bigInt(0n, 2n ** 64n), { seed: 1, numRuns: 6 })].map(wrap);
    const [xs, ys] = [values.flatMap((x) => values.map(() => x)), values.flatMap(() => values)];
    for (const [opcode, f] of Object.entries(exact)) {
      expect({ [opcode]: on(opcode, type, xs, ys).map(BigInt) }).toEqual({
        [opcode]: xs.map((x, i) => wrap(f(x, ys[i], bits))),
      });
    }
  });

  test("bits are counted within the type's width", () => {
    expect(on("popcnt", "s4", [-1, -8, 5])).toEqual([4, 1, 2]);
    expect(on("popcnt", "s64", [-1n, 1n << 40n])).toEqual([64n, 1n]);
    expect(on("count-leading-zeros", "u16", [0, 1, 0x8000])).toEqual([16, 15, 0]);
    expect(on("count-leading-zeros", "s64", [0n, 1n << 32n, -1n])).toEqual([64n, 31n, 0n]);
  });

  test("a power wraps, and a negative exponent truncates", () => {
    expect(on("power", "s32", [3, 2, 1, -1, 0], [21, -1, -5, -3, 0])).toEqual([
      Number(BigInt.asIntN(32, 3n ** 21n)),
      0,
      1,
      -1,
      1,
    ]);
    expect(on("power", "u64", [3n], [50n])).toEqual([BigInt.asUintN(64, 3n ** 50n)]);
  });

  test("64-bit comparisons see every bit", () => {
    const operands = [
      vector("s64", [2n ** 62n, -1n, -(2n ** 32n)]),
      vector("s64", [2n ** 62n + 1n, 0n, -(2n ** 32n) - 1n]),
    ];
    expect(compute("pred[3] compare($), direction=LT", operands)).toEqual([1, 1, 0]);
  });
});

describe("floats", () => {
  test("every result is rounded to its type", () => {
    expect(on("add", "bf16", [256, 256], [1, 3])).toEqual([256, 260]);
    expect(on("multiply", "f16", [300], [300])).toEqual([Infinity]);
    expect(on("add", "f8e4m3fn", [448], [448])).toEqual([NaN]);
    expect(on("add", "f4e2m1fn", [6], [6])).toEqual([6]);
  });

  test("subnormals are kept, in arrays of any length", () => {
    const tiny = Array.from({ length: 3000 }, () => 2 ** -149);
    expect(new Set(on("add", "f32", tiny, tiny))).toEqual(new Set([2 ** -148]));
  });

  test("special values", () => {
    expect(on("maximum", "f32", [NaN, 1, -0], [1, NaN, 0])).toEqual([NaN, NaN, 0]);
    expect(on("power", "f32", [1, -1, NaN, -8], [NaN, Infinity, 0, 0.5])).toEqual([1, 1, 1, NaN]);
    expect(on("sign", "f64", [-0, NaN, -3])).toEqual([-0, NaN, -1]);
    expect(on("round-nearest-even", "f32", [0.5, 1.5, 2.5, -0.5, -1.5])).toEqual([0, 2, 2, -0, -2]);
    expect(on("round-nearest-afz", "f64", [0.5, -2.5, 0.49999999999999994, -0.2])).toEqual([1, -3, 0, -0]);
    expect(on("logistic", "f64", [-800, 0, 800])).toEqual([0, 0.5, 1]);
  });

  test("erf is accurate on both sides of its change of method", () => {
    const want = [
      0, 0.5204998778130465, 0.8385080695553698, 0.8427007929497149, -0.9837904585907745, 0.9994300558734257,
      0.9999999845827421, 0.9999999999999998, 1,
    ];
    expect(distance(on("erf", "f64", [0, 0.5, 0.99, 1, -1.7, 2.436356478645142, 4, 5.8, Infinity]), want)).toBeLessThan(
      3e-16,
    );
  });

  test.each(["f16", "bf16", "f32", "f64"])("the total order of %s ranks NaNs and zeros by sign", (type) => {
    const [lower, upper] = ["-nan, -inf, -0, 0, inf", "-inf, -0, 0, inf, nan"].map((list) => `${type}[5] {${list}}`);
    expect(compute("pred[5] compare($), direction=LT, type=TOTALORDER", [lower, upper])).toEqual([1, 1, 1, 1, 1]);
    expect(compute("pred[5] compare($), direction=LT", [lower, upper])).toEqual([0, 1, 0, 1, 0]);
  });

  test("operands of mixed precision are used as they are", () => {
    expect(compute("f32[] add($)", ["f32[] 0.0009765625", "bf16[] 1"])).toEqual([1.0009765625]);
    expect(compute("bf16[2] select($)", ["pred[2] {true, false}", "f32[2] {257, 0}", "f16[2] {0, 259}"])).toEqual([
      256, 260,
    ]);
    expect(compute("bf16[1] reshape($)", ["f32[] 257"])).toEqual([256]);
  });

  test("select keeps a signalling NaN's bits", () => {
    const nan = apply("f32[2] bitcast-convert($)", ["u32[2] {2139095041, 0}"]);
    const chosen = apply("f32[2] select($)", ["pred[2] {true, false}", nan, "f32[2] {1, 0}"]);
    expect(compute("u32[2] bitcast-convert($)", [chosen])).toEqual([2139095041, 0]);
  });

  test("scalar bounds clamp a long array", () => {
    const values = Array.from({ length: 2049 }, (_, i) => i % 5);
    const got = compute("f32[2049] clamp($)", ["f32[] 1", vector("f32", values), "f32[] 3"]);
    expect(got).toEqual(values.map((x) => Math.min(Math.max(x, 1), 3)));
  });
});

describe("complex numbers", () => {
  const of = (opcode, z) => compute(`c128[] ${opcode}($)`, [literalOf("c128", [], z)]);

  test.each([
    ["log", "exponential"],
    ["log-plus-one", "exponential-minus-one"],
    ["asin", "sine"],
    ["acos", "cosine"],
    ["asinh", "sinh"],
    ["acosh", "cosh"],
    ["atanh", "tanh"],
  ])("%s is undone by %s in every quadrant", (inverse, forward) => {
    for (const z of [
      [0.3, 0.2],
      [-2, 1.5],
      [-0.1, -3],
      [4, -0.5],
    ])
      expect(distance(of(forward, of(inverse, z)), z)).toBeLessThan(1e-13);
  });

  test("the sign of a zero chooses the side of a branch cut", () => {
    expect([of("sqrt", [-4, 0]), of("sqrt", [-4, -0])]).toEqual([
      [0, 2],
      [0, -2],
    ]);
    expect(of("log", [-1, -0])).toEqual([0, -Math.PI]);
  });

  test("division neither overflows on the way nor loses an infinity", () => {
    expect(compute("c128[] divide($)", ["c128[] (1e300, 1e300)", "c128[] (1e300, -1e300)"])).toEqual([0, 1]);
    expect(compute("c64[] divide($)", ["c64[] (nan, inf)", "c64[] (1, 1)"])).toEqual([Infinity, Infinity]);
  });

  test("parts", () => {
    expect(compute("f32[] abs($)", ["c64[] (3, -4)"])).toEqual([5]);
    expect(compute("f32[2] imag($)", ["c64[2] {(3, -4), (1, 2)}"])).toEqual([-4, 2]);
    expect(compute("c64[2] complex($)", ["f32[2] {1, 2}", "f32[2] {3, 4}"])).toEqual([1, 3, 2, 4]);
  });
});

describe("conversions", () => {
  test("floats saturate to integers, and NaN becomes 0", () => {
    expect(convert("f32", "s8", [-1.9, 300, -Infinity, NaN])).toEqual([-1, 127, -128, 0]);
    expect(convert("f64", "u64", [-1, 2 ** 63, 2 ** 64])).toEqual([0n, 2n ** 63n, 2n ** 64n - 1n]);
  });

  test("integers wrap and extend", () => {
    expect(convert("s8", "u64", [-1])).toEqual([2n ** 64n - 1n]);
    expect(convert("s64", "s4", [2n ** 60n + 9n])).toEqual([-7]);
    expect(convert("s64", "pred", [2n ** 32n, 0n])).toEqual([1, 0]);
  });

  test("a 64-bit integer is rounded to f32 once", () => {
    const justOverHalfway = 2n ** 60n + 2n ** 36n + 1n;
    expect(convert("s64", "f32", [justOverHalfway, -justOverHalfway])).toEqual([
      2 ** 60 + 2 ** 37,
      -(2 ** 60) - 2 ** 37,
    ]);
  });

  test("an integer reaches bf16 through f32, as in XLA", () => {
    expect(convert("u32", "bf16", [2 ** 24 + 2 ** 16 + 1])).toEqual([2 ** 24]);
  });

  test("every type holds a 1 from every other", () => {
    const types = ELEMENT_TYPES.filter((type) => type !== "s1");
    for (const from of types) {
      const one = apply(`${from}[] convert($)`, ["s32[] 1"]);
      for (const to of types)
        expect([from, to, Number(compute(`${to}[] convert($)`, [one])[0])]).toEqual([from, to, 1]);
    }
  });

  test("reduce-precision rounds to even, overflows and flushes", () => {
    const input = "f32[5] {1.00048828125, 1.00146484375, 65520, -1e-5, nan}";
    expect(compute("f32[5] reduce-precision($), exponent_bits=5, mantissa_bits=10", [input])).toEqual([
      1,
      1.001953125,
      Infinity,
      -0,
      NaN,
    ]);
    expect(compute("f32[] reduce-precision($), exponent_bits=5, mantissa_bits=0", ["f32[] nan"])).toEqual([Infinity]);
  });

  test("stochastic-convert rounds away from zero when the bits are below the fraction", () => {
    const operands = ["f32[4] {1.25, 1.25, -1.25, 1e9}", `u32[4] {${2 ** 30 - 1}, ${2 ** 30}, 0, 0}`];
    expect(compute("s8[4] stochastic-convert($)", operands)).toEqual([2, 1, -2, 127]);
    expect(compute("bf16[2] stochastic-convert($)", ["f32[2] {257, 257}", `u32[2] {0, ${2 ** 31}}`])).toEqual([
      258, 256,
    ]);
  });
});

test("each op gives the same in a map's body as on whole arrays, for every type that it takes", () => {
  let checked = 0;
  for (const opcode of Object.keys(functions)) {
    for (const type of ["pred", "s4", "u32", "s64", "f8e5m2", "bf16", "f32", "f64", "c64"]) {
      for (const operands of ["x", "x, y"]) {
        const code = (dims) => `x = ${type}[${dims}] parameter(0)\ny = ${type}[${dims}] parameter(1)\n`;
        let module;
        try {
          module = moduleOf(
            `${code(70)} a = ${type}[70] ${opcode}(${operands})
             b = ${type}[70] map(x, y), dimensions={0}, to_apply=body
             ROOT t = (${type}[70], ${type}[70]) tuple(a, b)`,
            `body {\n${code("")} ROOT r = ${type}[] ${opcode}(${operands})\n}`.replaceAll(/\b([xy])\b/g, "$1.1"),
          );
          evaluate(module, randomArguments(module));
        } catch (error) {
          expect(error.name).toBe("HloError");
          continue;
        }
        const [whole, mapped] = elements(evaluate(module, randomArguments(module, 3, { awkward: true })));
        expect([opcode, type, mapped]).toEqual([opcode, type, whole]);
        checked++;
      }
    }
  }
  expect(checked).toBeGreaterThan(200);
});

test("an op on a type that it has no meaning for is a located error", () => {
  expect(() => apply("f32[] shift-left($)", [parseLiteral("f32[] 1"), "f32[] 1"])).toThrow(/shift-left/);
});
