import { describe, expect, test } from "vitest";
import {
  evaluate,
  parseLiteral,
  parseModule,
  printModule,
  randomArguments,
  runPasses,
  searchPrecision,
  valuesOf,
} from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { arraysOf, sameLiteral } from "../../src/ir/literal.js";
import { Conversion } from "../../src/tools/precision/conversion.js";
import { chosenOutputs, relativeError } from "../../src/tools/precision/error.js";
import { example } from "../support/modules.js";

const LOSS = example("bf16-loss");

/** Against the same text in f64, which owes nothing to the twin. */
function errorOf(module, text, type, seed) {
  const args = randomArguments(module, seed);
  const wide = parseModule(text.replaceAll(`${type}[`, "f64["));
  const widened = args.map((arg) =>
    evaluate(
      parseModule(`x = ${type}[${arg.shape.dims.join()}] parameter(0)\n y = f64[${arg.shape.dims.join()}] convert(x)`),
      [arg],
    ),
  );
  return relativeError(evaluate(module, args), evaluate(wide, widened));
}

describe("raising", () => {
  test("finds the lines of the norm, leaves the dots, and meets the error on other arguments", async () => {
    const module = parseModule(LOSS);
    const result = await searchPrecision(module, { maxError: 0.02 });
    expect(printModule(module)).toBe(printModule(parseModule(LOSS)));
    expect(result.lines.map(({ line }) => line)).toEqual([8, 9]);
    expect(result.narrow.flops).toBeGreaterThan(0.95);
    expect(result.module.entry.signature).toEqual(module.entry.signature);
    expect(errorOf(module, LOSS, "bf16", 0)).toBeGreaterThan(1);
    expect(errorOf(result.module, LOSS, "bf16", 7)).toBeLessThan(0.03);

    runPasses(module, result.pipeline);
    expect(printModule(module)).toBe(printModule(result.module));
  });

  test("changes nothing in a module that is good enough", async () => {
    const module = parseModule("x = bf16[64] parameter(0)\n y = bf16[64] multiply(x, x)");
    expect(await searchPrecision(module, { maxError: 0.01 })).toMatchObject({ pipeline: "", changed: [] });
  });

  const chain = (length) => {
    const step = (i) =>
      i === length >> 1
        ? `up = bf16[64] add(v${i}, big)\n v${i + 1} = bf16[64] subtract(up, big)`
        : `v${i + 1} = bf16[64] negate(v${i})`;
    return `v0 = bf16[64] parameter(0)\n big = bf16[64] broadcast(bf16[] constant(100)), dimensions={}\n${range(length).map(step).join("\n")}`;
  };

  test("the runs grow as the logarithm of the module", async () => {
    async function runsFor(length) {
      let runs = 0;
      const { changed } = await searchPrecision(parseModule(chain(length)), { maxError: 0.01, onRun: () => runs++ });
      expect(changed).toEqual(["up", `v${(length >> 1) + 1}`]);
      return runs;
    }
    expect(await runsFor(1024)).toBeLessThan(2.5 * (await runsFor(32)));
  });

  test("a choice that only suits the arguments given is not confirmed", async () => {
    const text =
      "x = bf16[2] parameter(0)\n big = bf16[2] constant({64, 64})\n up = bf16[2] add(x, big)\n down = bf16[2] subtract(up, big)";
    const { changed, outputs } = await searchPrecision(parseModule(text), {
      maxError: 0.005,
      args: [parseLiteral("bf16[2] {0.5, 1.5}")],
    });
    expect(changed).toEqual(["up", "down"]);
    expect(outputs).toMatchObject([{ before: 0, after: 0, confirmed: 0 }]);
  });

  test("the mark that remat puts on a saved value rounds nothing in the twin", async () => {
    const text = `x = bf16[64] parameter(0)\n big = bf16[64] broadcast(bf16[] constant(100)), dimensions={}\n up = bf16[64] add(x, big)
      saved = bf16[64] reduce-precision(up), exponent_bits=8, mantissa_bits=7\n down = bf16[64] subtract(saved, big)`;
    const { module, changed } = await searchPrecision(parseModule(text), { maxError: 0.01 });
    expect(changed).toEqual(["up", "saved", "down"]);
    const [x] = randomArguments(module);
    expect(relativeError(evaluate(module, [x]), x)).toBeLessThan(0.001);
  });

  test("a sum in a scatter, and two narrow types, are raised", async () => {
    const text = `sum { a = bf16[] parameter(0)\n b = bf16[] parameter(1)\n ROOT c = bf16[] add(a, b) }
      ENTRY e { x = bf16[16] parameter(0)\n y = f16[16] parameter(1)\n at = s32[16,1] broadcast(s32[] constant(0)), dimensions={}
        big = bf16[1] constant({512})
        s = bf16[1] scatter(big, at, bf16[16] abs(x)), update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum
        d = bf16[1] subtract(s, big)\n huge = f16[16] broadcast(f16[] constant(60000)), dimensions={}
        over = f16[16] multiply(huge, huge)\n back = f16[16] sqrt(over)\n ROOT t = (bf16[1], f16[16]) tuple(d, back) }`;
    const { changed, pipeline } = await searchPrecision(parseModule(text), { maxError: 0.01 });
    expect(changed).toEqual(["s", "d", "over", "back"]);
    expect(pipeline).toContain("from=f16+bf16");
  });
});

describe("what is out of reach", () => {
  const TWO =
    "x = f32[64] parameter(0)\n y = f32[64] multiply(x, x)\n z = bf16[64] convert(y)\n t = (f32[64], bf16[64]) tuple(y, z)";

  test("names the output whose type is too narrow, unless that does not count", async () => {
    await expect(searchPrecision(parseModule(TWO), { maxError: 1e-4 })).rejects.toMatchObject({
      kind: "out-of-reach",
      message: expect.stringContaining("result{1} is bf16"),
    });
    const { outputs } = await searchPrecision(parseModule(TWO), { maxError: 1e-4, outputs: [0] });
    expect(outputs.map(({ name }) => name)).toEqual(["result{0}"]);
  });

  test("an output of NaNs does not pass", async () => {
    const module = parseModule("x = bf16[] parameter(0)\n y = bf16[] sqrt(x)");
    await expect(searchPrecision(module, { maxError: 0.1, args: [parseLiteral("bf16[] -1")] })).rejects.toThrow(
      "NaN even in f64",
    );
  });

  test.each([
    [["-1"], [3]],
    [
      ["1-2", 0],
      [0, 1, 2],
    ],
    [["params"], [1, 2]],
    [["params['b']"], [2]],
    [
      ["params.b", "loss"],
      [0, 2],
    ],
    [["result['params']['w']"], [1]],
    [["result"], [0, 1, 2, 3]],
  ])("outputs %j are %j", (outputs, expected) => {
    const { shape } = parseLiteral("(f32[] 0, (f32[] 0, f32[] 0), f32[] 0)");
    const resultNames = ["['loss']", "['params']['w']", "['params']['b']", "['params.norm']"].map(
      (path) => `result${path}`,
    );
    expect(chosenOutputs(shape, { outputs, resultNames }).map(({ index }) => index)).toEqual(expected);
    expect(() => chosenOutputs(shape, { outputs: ["los"], resultNames })).toThrow('did you mean "loss"');
    expect(() => chosenOutputs(shape, { outputs: [""], resultNames })).toThrow("the first is result['loss']");
    expect(() => chosenOutputs(shape, { outputs: [4] })).toThrow("from 0 to 3");
  });
});

describe("where the twin gives NaNs", () => {
  // The root of what is above `least`, and a zero, as a Cholesky factor has its upper triangle.
  const roots = (least) => `x = f32[8] parameter(0)\n least = f32[8] broadcast(f32[] constant(${least})), dimensions={}
    gap = f32[8] subtract(x, least)\n root = f32[8] sqrt(gap)\n r = f32[9] pad(root, f32[] constant(0)), padding=0_1`;

  async function lowered(text, values) {
    const warnings = [];
    const options = {
      maxError: 0.01,
      lower: "bf16",
      args: [parseLiteral(values)],
      warn: (each) => warnings.push(each),
    };
    return { ...(await searchPrecision(parseModule(text), options)), warnings };
  }

  test("zeros beside them are no pass", async () => {
    await expect(lowered(roots(9), "f32[8] {1, 2, 3, 4, 5, 6, 7, 8}")).rejects.toThrow("NaN even in f64");
  });

  test("other elements are measured, with a warning", async () => {
    const { outputs, warnings } = await lowered(roots(0), "f32[8] {-1, 2, 3, 4, 5, 6, 7, 8}");
    expect(outputs[0].after).toBeGreaterThan(0);
    expect(warnings).toEqual([expect.stringContaining("NaNs in result")]);
  });

  // Whole numbers are only ever moved up.
  const below = (most) =>
    `x = f32[] parameter(0)\n gap = f32[] subtract(f32[] constant(${most}), x)\n r = f32[] sqrt(gap)`;

  test("arguments that a move takes out of the domain are moved less", async () => {
    const { outputs, warnings } = await lowered(below(1010), "f32[] 1000");
    expect(outputs[0].confirmed).toBeGreaterThan(0);
    expect(warnings).toEqual([]);
  });

  test("if any move does, nothing is confirmed", async () => {
    const { outputs, warnings } = await lowered(below(1000.25), "f32[] 1000");
    expect(outputs[0].confirmed).toBeUndefined();
    expect(warnings).toEqual([expect.stringContaining("not confirmed")]);
  });
});

describe("lowering", () => {
  const WIDE = LOSS.replaceAll("bf16[", "f32[");

  test.each([
    ["bf16", 0.02],
    ["f16", 0.005],
    ["f8e4m3fn", 0.1],
  ])("to %s narrows the dots, which still sum in f32", async (lower, maxError) => {
    const { module, outputs } = await searchPrecision(parseModule(WIDE), { maxError, lower });
    const dots = module.entry.instructions().filter(({ opcode }) => opcode === "dot");
    expect(dots.map(({ type, operands }) => [operands[0].type, type])).toEqual([
      [lower, "f32"],
      [lower, "f32"],
    ]);
    expect(errorOf(module, WIDE, "f32", 0)).toBeCloseTo(outputs[0].after, 3);
    expect(outputs[0].after).toBeLessThanOrEqual(maxError);
  });

  test("keeps a loop wide that would not end", async () => {
    const text = `more { x = f32[] parameter(0)\n ROOT c = pred[] compare(x, f32[] constant(300)), direction=LT }
      step { x = f32[] parameter(0)\n ROOT next = f32[] add(x, f32[] constant(1)) }
      ENTRY e { x = f32[] parameter(0)\n w = f32[] while(x), condition=more, body=step\n ROOT r = f32[] sqrt(w) }`;
    const { changed } = await searchPrecision(parseModule(text), { maxError: 0.01, lower: "bf16" });
    expect(changed).toContain("r");
    expect(changed).not.toContain("next");
  });
});

test.each([undefined, "f16"])("the switches compute what the converter's module does, lowering to %s", (lower) => {
  const module = parseModule(
    lower ? example("transformer-block").replaceAll("bf16[", "f32[") : example("transformer-block"),
  );
  const args = randomArguments(module);
  const conversion = new Conversion(module, lower);
  const { module: switchable, switches, kernels } = conversion.switchable();
  const seen = new Set();
  for (const period of [Infinity, 1, 2, 3, 5, 7]) {
    const narrow = conversion.units.filter(({ index }) => (index + 1) % period === 0);
    const got = switches.during(narrow, () => evaluate(switchable, args, { customCalls: kernels }));
    expect(sameLiteral(got, evaluate(conversion.convert(conversion.changedFor(narrow)).module, args))).toBe(true);
    seen.add(arraysOf(got).map(valuesOf).join());
  }
  expect(seen.size).toBe(6);
});
