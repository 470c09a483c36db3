// Two converts in a row, for every three element types.
import { expect, test } from "vitest";
import { Builder, evaluate, literalOf, runPasses } from "../../../src/index.js";
import { compareLiterals } from "../../../src/interp/index.js";
import { cloneModule } from "../../../src/ir/copy.js";
import { ELEMENT_TYPES, integerRange, isComplex, isFloat, typeInfo } from "../../../src/ir/element-type.js";
import { range } from "../../../src/ir/lists.js";
import { valuesOf } from "../../../src/ir/literal.js";

const FLOATS = ELEMENT_TYPES.filter(isFloat);
const MANTISSAS = [...new Set(FLOATS.map((type) => typeInfo[type].mantissaBits))];
const INTEGER_EXTREMES = ELEMENT_TYPES.filter((type) => typeInfo[type].exponentBits === 0).flatMap(integerRange);

/** The exponents at which some float type overflows, turns subnormal or ends, and a few ordinary ones. */
const EXPONENTS = [-1074, -150, -149, -134, -133, -127, -126, -25, -24, ...range(-18, 17), 24, 53, 127, 128];

/** In units of half the last place, above a power of two: the first tie, one that rounds up, and the last. */
const tiesOf = (mantissa) => [1n, 3n, 2n ** BigInt(mantissa + 1) - 1n];

function awkwardIntegers(type) {
  const [least, greatest] = integerRange(type);
  if (greatest < 256n) return range(Number(least), Number(greatest) + 1);
  const ties = MANTISSAS.flatMap((mantissa) =>
    [8, 11, 15, 16, 24, 25, 30, 31, 53, 54, 62, 63]
      .filter((exponent) => exponent > mantissa)
      .flatMap((exponent) =>
        tiesOf(mantissa).map((tie) => 2n ** BigInt(exponent) + (tie << BigInt(exponent - mantissa - 1))),
      ),
  );
  const near = [...ties, ...INTEGER_EXTREMES].flatMap((x) => [x - 1n, x, x + 1n]).flatMap((x) => [x, -x]);
  return [...new Set(near)].filter((x) => x >= least && x <= greatest);
}

function awkwardFloats(type) {
  const { format, bits, mantissaBits } = typeInfo[type];
  if (format && bits <= 8) return [...format.values];
  const ties = MANTISSAS.filter((mantissa) => mantissa < mantissaBits).flatMap((mantissa) =>
    EXPONENTS.flatMap((exponent) =>
      tiesOf(mantissa).map((tie) => 2 ** exponent * (1 + Number(tie) / 2 ** (mantissa + 1))),
    ),
  );
  const ulp = 2 ** -mantissaBits;
  const near = [...ties, ...EXPONENTS.map((exponent) => 2 ** exponent), ...INTEGER_EXTREMES.map(Number)].flatMap(
    (x) => [x * (1 - ulp), x, x * (1 + ulp)],
  );
  const magnitudes = new Set(valuesOf(literalOf(isComplex(type) ? "f64" : type, [near.length], near)).map(Number));
  return [NaN, ...[0, Infinity, ...magnitudes].flatMap((x) => [x, -x])];
}

function awkwardArray(type) {
  if (typeInfo[type].exponentBits === 0) {
    const values = awkwardIntegers(type);
    return literalOf(type, [values.length], values);
  }
  const values = awkwardFloats(type);
  const parts = isComplex(type) ? values.flatMap((x, i) => [x, [0, 1, x][i % 3]]) : values;
  return literalOf(type, [values.length], parts);
}

function moduleOf(x, routes) {
  const b = new Builder();
  const parameter = b.parameterOf(x.shape);
  return b.build(b.tuple(routes.map(({ middle, to }) => b.convert(b.convert(parameter, middle), to))));
}

/** The routes from `x` that algsimp shortens. */
function shortenedRoutes(x) {
  const routes = ELEMENT_TYPES.filter((middle) => middle !== x.shape.type).flatMap((middle) =>
    ELEMENT_TYPES.filter((to) => to !== middle).map((to) => ({ middle, to })),
  );
  const module = moduleOf(x, routes);
  runPasses(module, "algsimp{exact}");
  const results = module.entry.root.operands;
  return routes.filter(({ middle }, k) => results[k].operands[0]?.type !== middle);
}

test("algsimp{exact} skips a type on the way only if no value shows it", () => {
  const faults = [];
  let compared = 0;
  for (const from of ELEMENT_TYPES) {
    const x = awkwardArray(from);
    const routes = shortenedRoutes(x);
    const before = moduleOf(x, routes);
    const after = cloneModule(before);
    runPasses(after, "algsimp{exact}");
    const want = evaluate(before, [x]).elements;
    const got = evaluate(after, [x]).elements;
    routes.forEach(({ middle, to }, k) => {
      const { difference } = compareLiterals(got[k], want[k], { signedZeros: true });
      if (difference) faults.push(`${from} to ${middle} to ${to}: ${difference.message}`);
    });
    compared += routes.length;
  }
  expect(faults).toEqual([]);
  expect(compared).toBeGreaterThan(4000);
});

test("an integer that reaches bf16 by way of f64 is rounded once", () => {
  const x = literalOf("s32", [1], [16842753]);
  const module = moduleOf(x, [{ middle: "f64", to: "bf16" }]);
  runPasses(module, "optimize{exact}");
  expect(valuesOf(evaluate(module, [x]).elements[0])).toEqual([16908288]);
});
