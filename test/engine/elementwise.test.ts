import { describe, expect, test } from "vitest";
import { randomArguments } from "../../src/interp/index.js";
import { range } from "../../src/ir/lists.js";
import { arrayLiteral, literalOf } from "../../src/ir/literal.js";
import { arrayShape } from "../../src/ir/shape.js";
import { expectAgreement, kernelsIn, parsed } from "./harness.js";

const SIGNED = ["s8", "s16", "s32", "s64"];
const INTEGERS = [...SIGNED, "u8", "u16", "u32", "u64"];
const FLOATS = ["f16", "bf16", "f32", "f64"];
const ALL = ["pred", ...INTEGERS, ...FLOATS];
const COUNT = 2003;

/** A module that gives each of `results`, a type and an expression in x, y and the broadcast scalar s. */
function moduleOf(type, results, count = COUNT) {
  const shapes = results.map(([resultType]) => `${resultType}[${count}]`);
  return `ENTRY main {
    x = ${type}[${count}] parameter(0)
    y = ${type}[${count}] parameter(1)
    one = ${type}[] parameter(2)
    s = ${type}[${count}] broadcast(one), dimensions={}
    ${results.map(([, expression], i) => `r${i} = ${shapes[i]} ${expression}`).join("\n")}
    ROOT all = (${shapes.join()}) tuple(${results.map((_, i) => `r${i}`).join()})
  }`;
}
const expectOps = (type, expressions, options = {}) =>
  expectAgreement(
    moduleOf(
      type,
      expressions.map((expression) => [type, expression]),
    ),
    { awkward: true, ...options },
  );
const binary = (...opcodes) => opcodes.flatMap((opcode) => [`${opcode}(x, y)`, `${opcode}(x, s)`, `${opcode}(s, s)`]);
const unary = (...opcodes) => opcodes.map((opcode) => `${opcode}(x)`);

describe("bit for bit as the interpreter, on awkward values", () => {
  test.each(INTEGERS)("%s arithmetic", (type) =>
    expectOps(type, [
      ...binary("add", "subtract", "multiply", "divide", "remainder", "maximum", "minimum", "and", "or", "xor"),
      ...binary("shift-left", "shift-right-arithmetic", "shift-right-logical"),
      ...unary("negate", "not", "popcnt", "count-leading-zeros", ...(SIGNED.includes(type) ? ["abs", "sign"] : [])),
      "clamp(one, x, y)",
    ]),
  );

  test.each(["s8", "s32", "u32"])("%s against constants", (type) =>
    expectOps(
      type,
      [0, 1, 3, 7, 8, 49, 127, type === "u32" ? 2 ** 32 - 1 : -1].flatMap((value) => {
        const constant = `${type}[${COUNT}] constant({${Array.from({ length: COUNT }, () => value).join()}})`;
        return ["divide", "remainder", "shift-left", "shift-right-arithmetic"].map(
          (opcode) => `${opcode}(x, ${constant})`,
        );
      }),
    ),
  );

  test("pred logic", () => expectOps("pred", [...binary("and", "or", "xor", "maximum", "minimum"), "not(x)"]));

  test.each(FLOATS)("%s arithmetic", (type) =>
    expectOps(type, [
      ...binary("add", "subtract", "multiply", "divide", "remainder", "maximum", "minimum"),
      ...unary("negate", "abs", "sign", "sqrt", "ceil", "floor", "round-nearest-afz", "round-nearest-even"),
      "clamp(one, x, y)",
    ]),
  );

  test.each(FLOATS)("%s against constants", (type) =>
    expectOps(
      type,
      ["0", "-0", "0.5", "-inf", "nan"].flatMap((value) => {
        const constant = `${type}[${COUNT}] constant({${Array.from({ length: COUNT }, () => value).join()}})`;
        return [`maximum(x, ${constant})`, `minimum(x, ${constant})`];
      }),
    ),
  );

  test.each(ALL)("%s comparisons", (type) => {
    const orders = FLOATS.includes(type) ? ["", ", type=TOTALORDER"] : [""];
    const comparisons = ["EQ", "NE", "LT", "LE", "GT", "GE"].flatMap((direction) =>
      orders.map((order) => `compare(x, y), direction=${direction}${order}`),
    );
    const tests = [...comparisons, ...(FLOATS.includes(type) ? ["is-finite(x)"] : [])];
    return expectAgreement(
      moduleOf(
        type,
        tests.map((expression) => ["pred", expression]),
      ),
      { awkward: true },
    );
  });

  test.each(ALL)("conversions from %s", (type) =>
    expectAgreement(
      moduleOf(
        type,
        ALL.map((to) => [to, "convert(x)"]),
      ),
      { awkward: true },
    ),
  );

  test("reduce-precision", () =>
    expectOps(
      "f32",
      [
        [5, 10],
        [8, 7],
        [4, 3],
        [8, 23],
        [2, 1],
      ].map(([e, m]) => `reduce-precision(x), exponent_bits=${e}, mantissa_bits=${m}`),
    ));
});

test.each(["s64", "u64", "u32"])("ties and their neighbours round once from %s to a float", (type) => {
  const bits = type === "u32" ? 32 : 64;
  const values = [24, 53].flatMap((kept) =>
    range(kept, bits).flatMap((top) =>
      [1n, 3n].flatMap((halves) =>
        [-1n, 0n, 1n].flatMap((offset) => {
          const value = (1n << BigInt(top)) + (halves << BigInt(top - kept)) + offset;
          return [value, -value].map((each) => BigInt.asUintN(bits, each));
        }),
      ),
    ),
  );
  const column = literalOf(type, [values.length], values);
  const conversions = ["f32", "f64"].map((to) => [to, "convert(x)"]);
  return expectAgreement(moduleOf(type, conversions, values.length), {
    args: [column, column, literalOf(type, [], [0])],
  });
});

test.each(["f32", "f64"])("%s saturates at the ends of each integer type", (type) => {
  const ends = [0, 7, 8, 15, 16, 31, 32].flatMap((power) =>
    [-256, -1, -0.5, 0, 0.5, 256].flatMap((offset) => [2 ** power + offset, -(2 ** power) + offset]),
  );
  const column = literalOf(type, [ends.length], ends);
  const conversions = INTEGERS.map((to) => [to, "convert(x)"]);
  return expectAgreement(moduleOf(type, conversions, ends.length), {
    args: [column, column, literalOf(type, [], [0])],
  });
});

test.each(INTEGERS)("%s shifts by every count near its width", (type) => {
  const counts = literalOf(type, [140], range(-70, 70));
  const [values] = randomArguments(parsed(`x = ${type}[140] parameter(0)`), 1, { awkward: true });
  const shifts = binary("shift-left", "shift-right-arithmetic", "shift-right-logical").map((shift) => [type, shift]);
  return expectAgreement(moduleOf(type, shifts, 140), { args: [values, counts, literalOf(type, [], [5])] });
});

test.each(FLOATS)("%s functions that are computed in double precision", (type) =>
  expectOps(
    type,
    [...binary("power", "atan2"), ...unary("tan", "cbrt", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh")],
    {
      tolerance: { signedZeros: true, rtol: { f16: 2 ** -10, bf16: 2 ** -7, f32: 2 ** -23, f64: 2 ** -52 }[type] },
    },
  ),
);

test.each(["f32", "f64"])("%s power has C's special cases", (type) => {
  const values = [0, 2 ** -149, 0.5, 1, 1.5, 2, 3, 2 ** 24 - 1, 2 ** 30, Infinity, NaN].flatMap((value) => [
    value,
    -value,
  ]);
  const count = values.length ** 2;
  const columns = [values.flatMap((x) => values.map(() => x)), values.flatMap(() => values)];
  const args = [...columns.map((column) => literalOf(type, [count], column)), literalOf(type, [], [0])];
  return expectAgreement(moduleOf(type, [[type, "power(x, y)"]], count), {
    args,
    tolerance: { signedZeros: true, rtol: type === "f32" ? 2 ** -23 : 0 },
  });
});

describe.each(["f16", "bf16"])("%s", (type) => {
  const every = arrayLiteral(
    arrayShape(type, [65536]),
    new Uint16Array(65536).map((_, i) => i),
  );

  test("every value widens, and rounds after each op of a fused chain", async () => {
    const chain = [
      ["f32", "convert(x)"],
      [type, "multiply(x, s)"],
      [type, "add(r1, y)"],
      [type, "divide(r2, s)"],
    ];
    const reversed = arrayLiteral(
      every.shape,
      every.data.map((bits) => bits * 40503),
    );
    const profile = await expectAgreement(
      moduleOf(type, chain, 65536).replace(/ROOT.*/, `ROOT all = (f32[65536], ${type}[65536]) tuple(r0, r3)`),
      {
        args: [every, reversed, literalOf(type, [], [1.37])],
      },
    );
    expect(kernelsIn(profile)).toEqual(["loop"]);
  });

  test("every NaN has its place in the total order", () => {
    const shuffled = arrayLiteral(
      every.shape,
      every.data.map((bits) => bits ^ 0x240),
    );
    const text = moduleOf(type, [["pred", "compare(x, y), direction=LT, type=TOTALORDER"]], 65536);
    return expectAgreement(text, { args: [every, shuffled, literalOf(type, [], [0])] });
  });

  test.each(["f32", "f64"])("ties and their neighbours round once from %s", (wide) => {
    const nudge = wide === "f32" ? 2 ** -23 : 2 ** -52;
    const mantissa = type === "f16" ? 10 : 7;
    const values = [-140, -133, -127, -25, -24, -15, -14, 0, 15, 127].flatMap((exponent) =>
      [0, 1, 3, 2 ** (mantissa + 1) - 1, 2 ** mantissa].flatMap((halves) =>
        [-nudge, 0, nudge].map((offset) => (1 + halves / 2 ** (mantissa + 1) + offset) * 2 ** exponent),
      ),
    );
    const text = `ENTRY main { x = ${wide}[${values.length}] parameter(0)  ROOT y = ${type}[${values.length}] convert(x) }`;
    return expectAgreement(text, { args: [literalOf(wide, [values.length], values)] });
  });
});
