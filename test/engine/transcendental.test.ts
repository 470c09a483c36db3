import { describe, expect, test } from "vitest";
import { evaluate } from "../../src/interp/index.js";
import { literalOf } from "../../src/ir/literal.js";
import { expectSame, parsed, run } from "./harness.js";
import { Dice } from "../../src/tools/fuzz/dice.js";

/** The bounds in docs/engine.md, in units in the last place, for f32 and f64. */
const BOUNDS = {
  exponential: [1.5, 2],
  "exponential-minus-one": [2.5, 3],
  log: [1.5, 2],
  "log-plus-one": [2, 2],
  tanh: [3, 4],
  logistic: [3, 4],
  erf: [2, 3],
  sine: [3, 3],
  cosine: [3, 3],
  rsqrt: [1.5, 1],
};

const FORMATS = {
  f32: { mantissa: 23, leastExponent: -126, round: Math.fround },
  f64: { mantissa: 52, leastExponent: -1022, round: (x) => x },
};

function samples({ mantissa, leastExponent }) {
  const dice = new Dice(1);
  const unit = () => (dice.between(0, 2 ** 26 - 1) + dice.fraction()) / 2 ** 26;
  const many = (count, draw) => Array.from({ length: count }, (_, i) => dice.oneOf([-1, 1]) * draw(i));
  return [
    ...many(20_000, () => 2 ** (leastExponent - mantissa + unit() * (mantissa - 2 * leastExponent + 2))),
    ...[1, 4, 20, 110, 750, 30_000, 2 ** 21].flatMap((reach) => many(20_000, () => unit() * reach)),
    ...many(5000, () => 1 + (unit() - 0.5) / 256),
    ...many(17_001, (i) => (i * Math.PI) / 2),
  ];
}

const moduleFor = (opcode, type, count) =>
  parsed(`ENTRY main { x = ${type}[${count}] parameter(0)  ROOT y = ${type}[${count}] ${opcode}(x) }`);

describe.each(["f32", "f64"])("%s", (type) => {
  const format = FORMATS[type];
  const values = samples(format).map(format.round);

  test.each(Object.keys(BOUNDS))("%s is within its bound of the interpreter's f64 result", async (opcode) => {
    const { length } = values;
    const exact = evaluate(moduleFor(opcode, "f64", length), [literalOf("f64", [length], values)]).data;
    const { result } = await run(moduleFor(opcode, type, length), [literalOf(type, [length], values)]);
    let worst = { error: 0 };
    exact.forEach((want, i) => {
      const got = result.data[i];
      if (Object.is(got, format.round(want))) return;
      const ulp = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(want))), format.leastExponent) - format.mantissa);
      const error = Math.abs(got - want) / ulp;
      if (!(error <= worst.error)) worst = { error: Number.isNaN(error) ? Infinity : error, x: values[i] };
    });
    expect(worst.error, `at ${worst.x}`).toBeLessThanOrEqual(BOUNDS[opcode][type === "f32" ? 0 : 1]);
  });

  test.each(Object.keys(BOUNDS))("%s gives the same numbers natively as in WebAssembly", async (opcode) => {
    const module = moduleFor(opcode, type, values.length);
    const args = [literalOf(type, [values.length], values)];
    expectSame((await run(module, args)).result, (await run(module, args, { native: false })).result);
  });

  test.each(Object.keys(BOUNDS))("%s is exact at the extremes", async (opcode) => {
    const huge = type === "f32" ? 3.4028234e38 : Number.MAX_VALUE;
    const tiny = 2 ** (format.leastExponent - format.mantissa);
    const extremes = [NaN, Infinity, -Infinity, 0, -0, -huge, -tiny, ...(opcode.startsWith("log") ? [] : [huge])];
    if (opcode.startsWith("log") && opcode !== "logistic") extremes.push(-1, -2);
    const module = moduleFor(opcode, type, extremes.length);
    const args = [literalOf(type, [extremes.length], extremes)];
    expectSame((await run(module, args)).result, evaluate(module, args), {
      signedZeros: true,
      rtol: opcode === "rsqrt" ? 2 ** (1 - format.mantissa) : 0,
    });
  });
});
