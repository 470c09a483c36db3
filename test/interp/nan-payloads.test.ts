import { describe, expect, test } from "vitest";
import { evaluate, evaluateOnDevices, literalOf, parseModule, printModule } from "../../src/index.js";
import { expectAgreement } from "../engine/harness.js";

// In the total order: negative NaNs, 1, then larger numbers, signalling NaNs and quiet ones.
const ASCENDING = {
  f8e5m2: ["u8", [0xff, 0xfd, 0x3c, 0x40, 0x7c, 0x7d, 0x7e, 0x7f]],
  f16: ["u16", [0xfe01, 0xfc40, 0x3c00, 0x7c00, 0x7c01, 0x7d00, 0x7e00, 0x7e01]],
  bf16: ["u16", [0xffc1, 0xff90, 0x3f80, 0x7f80, 0x7f81, 0x7fa0, 0x7fc0, 0x7fc1]],
  f32: ["u32", [0xffc00001, 0xff800040, 0x3f800000, 0x7f800000, 0x7f800001, 0x7fa00000, 0x7fc00000, 0x7fc00001]],
  f64: ["u64", [0xfff8n, 0xfff1n, 0x3ff0n, 0x7ff0n, 0x7ff1n, 0x7ff4n, 0x7ff8n, 0x7ff9n].map((top) => top << 48n)],
};
const RANKS = [5, 6, 1, 0, 7, 4, 2, 3];

describe.each(Object.keys(ASCENDING))("the payloads of %s", (type) => {
  const [bits, ascending] = ASCENDING[type];
  const pair = `a = ${type}[] parameter(0)  b = ${type}[] parameter(1)`;
  const computations = `
    above { ${pair}  ROOT r = pred[] compare(a, b), direction=GT, type=TOTALORDER }
    greater { ${pair}  p = pred[] compare(a, b), direction=GT, type=TOTALORDER  ROOT r = ${type}[] select(p, a, b) }
    second { ${pair}  ROOT r = ${type}[] copy(b) }
    add { ${pair}  ROOT r = ${type}[] add(a, b) }`;
  const moduleOf = (lines, size, header = "") =>
    parseModule(`HloModule m${header} ${computations} ENTRY main {
      given = ${bits}[8] parameter(0)
      x = ${type}[8] bitcast-convert(given)
      back = ${type}[8] reverse(x), dimensions={0}
      one = ${type}[] constant(1)
      ${lines}
      ROOT result = ${bits}[${size}] bitcast-convert(r) }`);
  const inputOf = (ranks) =>
    literalOf(
      bits,
      [8],
      ranks.map((rank) => ascending[rank]),
    );
  const ranksIn = ({ data }) => [...data].map((value) => ascending.indexOf(value));

  test.each([
    ["sort", `r = ${type}[8] sort(x), dimensions={0}, to_apply=above`, [7, 6, 5, 4, 3, 2, 1, 0]],
    [
      "topk",
      `t = (${type}[8], s32[8]) topk(x), k=8, largest=false  r = ${type}[8] get-tuple-element(t), index=0`,
      [0, 1, 2, 3, 4, 5, 6, 7],
    ],
    ["map", `r = ${type}[8] map(x, back), dimensions={0}, to_apply=greater`, [5, 6, 4, 7, 7, 4, 6, 5]],
    ["reduce", `m = ${type}[2,4] reshape(x)  r = ${type}[2] reduce(m, one), dimensions={1}, to_apply=greater`, [6, 7]],
    ["reduce-window", `r = ${type}[4] reduce-window(x, one), window={size=2 stride=2}, to_apply=greater`, [6, 2, 7, 3]],
    [
      "scatter",
      `i = s32[8,1] iota(), iota_dimension=0
      r = ${type}[8] scatter(back, i, x), update_window_dims={}, inserted_window_dims={0},
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=second`,
      RANKS,
    ],
  ])("pass through %s", async (_, lines, expected) => {
    const module = moduleOf(lines, expected.length);
    expect(ranksIn(evaluate(module, [inputOf(RANKS)]))).toEqual(expected);
    await expectAgreement(printModule(module), { args: [inputOf(RANKS)], mayFallBack: true });
  });

  test("decide what select-and-scatter selects", () => {
    const lines = `zero = ${type}[] constant(0)  source = ${type}[4] broadcast(one), dimensions={}
      r = ${type}[8] select-and-scatter(x, source, zero), window={size=2 stride=2}, select=above, scatter=add`;
    const { data } = evaluate(moduleOf(lines, 8), [inputOf(RANKS)]);
    expect([...data].map((value) => Number(value > 0))).toEqual([0, 1, 1, 0, 1, 0, 0, 1]);
  });

  test("pass through all-reduce", () => {
    const module = moduleOf(
      `r = ${type}[8] all-reduce(x), replica_groups={}, to_apply=greater`,
      8,
      ", replica_count=2",
    );
    const [first] = evaluateOnDevices(module, [[inputOf(RANKS)], [inputOf(RANKS.toReversed())]]);
    expect(ranksIn(first)).toEqual([5, 6, 4, 7, 7, 4, 6, 5]);
  });
});

test("a comparator orders the NaNs that it makes from bits", () => {
  const module = parseModule(`below { a = u32[] parameter(0)  b = u32[] parameter(1)
      x = f32[] bitcast-convert(a)  y = f32[] bitcast-convert(b)
      ROOT r = pred[] compare(x, y), direction=LT, type=TOTALORDER }
    ENTRY main { x = u32[8] parameter(0)  ROOT r = u32[8] sort(x), dimensions={0}, to_apply=below }`);
  const [, ascending] = ASCENDING.f32;
  expect([...evaluate(module, [literalOf("u32", [8], ascending.toReversed())]).data]).toEqual(ascending);
});

test("a payload goes through a reducer of another precision", () => {
  const module = parseModule(`second { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT r = f32[] copy(b) }
    ENTRY main { given = u16[2,1] parameter(0)  x = bf16[2,1] bitcast-convert(given)  zero = f32[] constant(0)
      r = f32[2] reduce(x, zero), dimensions={1}, to_apply=second  ROOT bits = u32[2] bitcast-convert(r) }`);
  expect([...evaluate(module, [literalOf("u16", [2, 1], [0x7f81, 0x3f80])]).data]).toEqual([0x7f810000, 0x3f800000]);
});

const SIGNALLING = 0x7f800001;
const PAIR = "a = f32[] parameter(0)  b = f32[] parameter(1)";

test.each([
  ["negate", "", "r = f32[2] negate(x)", [0xff800001, 0x3f800000]],
  ["abs", "", "n = f32[2] negate(x)  r = f32[2] abs(n)", [SIGNALLING, 0x3f800000]],
  [
    "a map that makes floats from bits",
    "f { a = u32[] parameter(0)  ROOT r = f32[] bitcast-convert(a) }",
    "r = f32[2] map(given), dimensions={0}, to_apply=f",
    [SIGNALLING, 0xbf800000],
  ],
  [
    "a constant in a map",
    "f { a = u32[] parameter(0)  ROOT r = f32[] constant(nan(0x1)) }",
    "r = f32[2] map(given), dimensions={0}, to_apply=f",
    [SIGNALLING, SIGNALLING],
  ],
  [
    "a scatter that keeps its target",
    `f { ${PAIR}  ROOT r = f32[] copy(a) }`,
    `i = s32[1] constant({0})  r = f32[2] scatter(x, i, zero), update_window_dims={}, inserted_window_dims={0},
      scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=f`,
    [SIGNALLING, 0xbf800000],
  ],
  [
    "the source of select-and-scatter",
    `f { ${PAIR}  ROOT r = f32[] copy(b) }  ge { ${PAIR}  ROOT r = pred[] compare(a, b), direction=GE }`,
    "y = f32[2] constant({1, 2})  r = f32[2] select-and-scatter(y, x, zero), window={size=1}, select=ge, scatter=f",
    [SIGNALLING, 0xbf800000],
  ],
])("a signalling NaN stays one through %s", (_, computations, lines, expected) => {
  const module = parseModule(`${computations} ENTRY main { given = u32[2] parameter(0)  zero = f32[] constant(0)
    x = f32[2] bitcast-convert(given)  ${lines}  ROOT bits = u32[2] bitcast-convert(r) }`);
  expect([...evaluate(module, [literalOf("u32", [2], [SIGNALLING, 0xbf800000])]).data]).toEqual(expected);
});

test("widening makes a NaN quiet", () => {
  const module = parseModule(`given = u16[1] parameter(0)  x = f16[1] bitcast-convert(given)  y = f64[1] convert(x)
    ROOT bits = u64[1] bitcast-convert(y)`);
  expect([...evaluate(module, [literalOf("u16", [1], [0x7d00])]).data]).toEqual([0x7ffcn << 48n]);
});

test("a total order of mixed precisions converts the narrower operand, in both engines", async () => {
  const text = `a = u16[2] parameter(0)  b = u32[2] parameter(1)
    x = f16[2] bitcast-convert(a)  y = f32[2] bitcast-convert(b)
    ROOT r = pred[2] compare(x, y), direction=GT, type=TOTALORDER`;
  const args = [literalOf("u16", [2], [0x7e00, 0x7c01]), literalOf("u32", [2], [SIGNALLING, 0x7fc00000])];
  expect([...evaluate(parseModule(text), args).data]).toEqual([1, 1]);
  await expectAgreement(text, { args });
});
