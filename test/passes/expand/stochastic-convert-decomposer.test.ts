import { expect, test } from "vitest";
import { evaluate, parseModule, runPasses, valuesOf, verifyModule } from "../../../src/index.js";
import { ELEMENT_TYPES, isComplex, typeInfo } from "../../../src/ir/element-type.js";
import { range } from "../../../src/ir/lists.js";
import { arrayLiteral, bytesOf, literalOf } from "../../../src/ir/literal.js";
import { arrayShape } from "../../../src/ir/shape.js";
import { opcodesOf } from "../../support/modules.js";
import { Dice } from "../../../src/tools/fuzz/dice.js";
import { runsOr } from "../../support/tally.js";

const TARGETS = ELEMENT_TYPES.filter((type) => !isComplex(type));

/** The results before and after the pass. */
function bothResults(x, random, to) {
  const size = x.shape.dims[0];
  const module = parseModule(`x = ${x.shape.type}[${size}] parameter(0)
    random = ${random.shape.type}[${size}] parameter(1)
    r = ${to}[${size}] stochastic-convert(x, random)`);
  const before = valuesOf(evaluate(module, [x, random]));
  runPasses(module, "stochastic_convert_decomposer");
  verifyModule(module);
  expect(opcodesOf(module)).not.toContain("stochastic-convert");
  return [before, valuesOf(evaluate(module, [x, random]))];
}

function noise(type, size, dice) {
  const literal = arrayLiteral(arrayShape(type, [size]));
  const bytes = bytesOf(literal);
  for (let i = 0; i < bytes.length; i++) bytes[i] = dice.between(0, 2 ** Math.min(typeInfo[type].bits, 8) - 1);
  return literal;
}

/** Every value of a narrow type. Of a wide one, the edges, any bits, and numbers around each integer type's limits. */
function inputs(type, dice) {
  const { format } = typeInfo[type];
  if (format) return [...format.values];
  const nearLimits = range(66).flatMap((bits) => range(16).map(() => 2 ** bits + 4 * dice.fraction() - 2));
  const magnitudes = [0, Infinity, NaN, 2 ** -149, 2 ** -1074, 3.4028234e38, Number.MAX_VALUE, ...nearLimits];
  return [...magnitudes, ...magnitudes.map((value) => -value), ...valuesOf(noise(type, 2000, dice))];
}

const SOURCES = ["f4e2m1fn", "f8e4m3fn", "f8e5m2", "f8e5m2fnuz", "f8e8m0fnu", "bf16", "f16", "f32", "f64"];

test.each(SOURCES)("%s gives the interpreter's results in every type", { timeout: 0 }, (from) => {
  const dice = new Dice(1);
  const values = inputs(from, dice);
  const x = literalOf(from, [values.length], values);
  for (const to of TARGETS) {
    for (let run = 0; run < runsOr(1); run++) {
      const [want, got] = bothResults(x, noise(`u${typeInfo[from].bits}`, values.length, dice), to);
      const wrong = values.filter((_, i) => !Object.is(want[i], got[i]));
      expect({ to, wrong: wrong.slice(0, 5) }).toEqual({ to, wrong: [] });
    }
  }
});

test.each(["bf16", "f16", "f32", "f64"])("%s rounds up only where the random word is below the fraction", (from) => {
  const { bits } = typeInfo[from];
  const quarter = 1n << BigInt(bits - 2);
  const words = [0n, quarter - 1n, quarter, quarter - 1n, 4n * quarter - 1n];
  const random = literalOf(`u${bits}`, [5], bits === 64 ? words : words.map(Number));
  const x = literalOf(from, [5], [2, 2.25, 2.25, -2.25, -2.25]);
  for (const result of bothResults(x, random, "s32")) expect([...result]).toEqual([2, 3, 2, -3, -2]);
});
