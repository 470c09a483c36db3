import { describe, expect, test } from "vitest";
import { compile, evaluate, findNonFinite, literalOf, parseLiteral, parseModule, valuesOf } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { followQuickly } from "../../src/tools/debug/nan/hybrid-run.js";

const SUM = "sum { a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(a, b) }\n";
const moduleOf = (body, callees = "") =>
  parseModule(`HloModule m, is_scheduled=true\n${SUM}${callees}\nENTRY e {\n${body}\n}`);
const find = (body, args, options, callees) =>
  findNonFinite(
    moduleOf(body, callees),
    args.map((text) => parseLiteral(text)),
    options,
  );
const names = (sites) => sites.map(({ name }) => name);

const MASKED_LOG = `x = f32[3] parameter(0)\n zeros = f32[3] constant({0, 0, 0})
  positive = pred[3] compare(x, zeros), direction=GT\n l = f32[3] log(x)\n safe = f32[3] select(positive, l, zeros)`;

describe("a masked NaN", () => {
  test("is counted, and found only when the search stops at the first", () => {
    const args = ["f32[3] {-1, 1, -2}"];
    expect(find(MASKED_LOG, args)).toMatchObject({
      finding: undefined,
      masked: [{ name: "l", kind: "nan", count: 2 }],
    });
    expect(find(MASKED_LOG, args, { first: true }).finding).toMatchObject({ name: "l", index: [0] });
  });

  test("is not blamed for another element of its own instruction", () => {
    const body = `x = f32[3] parameter(0)\n l = f32[3] log(x)\n s = f32[2] slice(l), slice={[1:3]}
      r = f32[] reduce(s, f32[] constant(0)), dimensions={0}, to_apply=sum`;
    const { finding, masked } = find(body, ["f32[3] {-1, 1, -2}"]);
    expect(finding).toMatchObject({ index: [2], operands: [{ values: ["-2"] }], route: [{ name: "r" }] });
    expect(masked).toEqual([]);
  });

  test("is found once it reaches a gradient by 0 * NaN", () => {
    const body = `${MASKED_LOG}\n ct = f32[3] convert(positive)\n grad = f32[3] multiply(ct, l)
      t = (f32[3], f32[3]) tuple(safe, grad)`;
    expect(find(body, ["f32[3] {1, -1, 2}"]).finding).toMatchObject({
      name: "l",
      route: [{ name: "grad" }],
      reaches: { path: [1], index: [1] },
    });
    const { finding } = find(body, ["f32[3] {1, 0, 2}"]);
    expect(finding).toMatchObject({ name: "grad", infinity: { name: "l", value: "-inf", isMade: true } });
  });

  test("does not hide one that the same reduction makes of infinities", () => {
    const body = `x = f32[4] parameter(0)\n l = f32[4] log(x)\n y = f32[4] multiply(l, f32[4] constant({1, 1, 1, -1}))
      w = f32[2] reduce-window(y, f32[] constant(0)), window={size=2 stride=2}, to_apply=sum
      s = f32[1] slice(w), slice={[1:2]}`;
    const { finding, masked } = find(body, ["f32[4] {-1, 1, 0, 0}"]);
    expect(finding).toMatchObject({ name: "w", index: [1], infinity: { name: "l" } });
    expect(names(masked)).toEqual(["l"]);
  });
});

test("the search for the first is not put off by an argument's NaN in another row", () => {
  const body = `x = f32[2,2] parameter(0)\n r = f32[2] reduce(x, f32[] constant(0)), dimensions={1}, to_apply=sum`;
  const { finding } = find(body, ["f32[2,2] {{nan, 1}, {inf, -inf}}"], { first: true });
  expect(finding).toMatchObject({ name: "r", index: [1], reaches: undefined, route: undefined });
});

describe("what reaches a result", () => {
  const BOTH = `x = f32[2] parameter(0)\n l = f32[2] log(x)\n s = f32[2] sqrt(x)\n r = f32[2] add(s, l)`;

  test("the earliest is reported, and the others are listed even if they end in the same element", () => {
    const { finding, others, masked } = find(BOTH, ["f32[2] {1, -1}"]);
    expect([finding.name, names(others), masked]).toEqual(["l", ["s"], []]);
  });

  test("a NaN that was made goes before one from an argument", () => {
    const body = `x = f32[2] parameter(0)\n l = f32[2] log(x)\n r = f32[] reduce(l, f32[] constant(0)), dimensions={0}, to_apply=sum`;
    expect(find(body, ["f32[2] {nan, -1}"]).finding).toMatchObject({ name: "l", index: [1] });
  });

  test("an outfeed counts", () => {
    const body = `x = f32[] parameter(0)\n l = f32[] log(x)\n o = token[] outfeed(l, token[] after-all()), outfeed_shape=f32[]
      ROOT r = f32[] negate(x)`;
    expect(find(body, ["f32[] -1"]).finding).toMatchObject({ name: "l", reaches: { outfeed: "o" } });
  });

  test("a NaN constant that answers a NaN stands for it", () => {
    const body = `x = f32[] parameter(0)\n l = f32[] log(x)\n bad = pred[] compare(l, l), direction=NE
      r = f32[] select(bad, f32[] constant(nan), x)`;
    expect(find(body, ["f32[] -1"]).finding).toMatchObject({ name: "l", route: [{ name: "r" }] });
  });

  test("a library's failure belongs to the NaN that it was given, and is masked like any other", () => {
    const factor = `x = f32[1,1] parameter(0)\n s = f32[1,1] sqrt(x)\n m = f32[1,1] subtract(s, f32[1,1] constant({{2}}))
      c = (f32[1,1]{0,1}, s32[]) custom-call(m), operand_layout_constraints={f32[1,1]{0,1}}, custom_call_target="lapack_spotrf_ffi", backend_config={uplo = 76 : ui8}
      l = f32[1,1] get-tuple-element(c), index=0\n info = s32[] get-tuple-element(c), index=1
      ok = pred[] compare(info, s32[] constant(0)), direction=EQ\n all = pred[1,1] broadcast(ok), dimensions={}
      factor = f32[1,1] select(all, l, f32[1,1] constant({{nan}}))`;
    expect(find(factor, ["f32[1,1] {{-1}}"]).finding.name).toBe("s");
    const guarded = find(`${factor}\n r = f32[1,1] select(all, factor, x)`, ["f32[1,1] {{1}}"]);
    expect(guarded).toMatchObject({ finding: undefined, masked: [{ name: "factor" }] });
  });

  test("a matrix full of NaNs is not taken for a factorisation's own", () => {
    const body = `x = f32[] parameter(0)\n l = f32[] log(x)\n m = f32[3,3] broadcast(l), dimensions={}\n c = f32[3,3] cholesky(m), lower=true`;
    expect(find(body, ["f32[] -1"])).toMatchObject({ finding: { name: "l" }, others: [] });
  });

  test("it is followed through an async pair, a bitcast, and a change of precision on the way", () => {
    const body = `x = f32[2,2]{1,0} parameter(0)\n l = f32[2,2]{1,0} log(x)
      start = (f32[2,2]{1,0}, f32[2,2]{1,0}, u32[]) copy-start(l)\n done = f32[2,2]{1,0} copy-done(start)
      b = f32[2,2]{0,1} bitcast(done)\n r = bf16[1,2] slice(b), slice={[1:2], [0:2]}`;
    const { finding } = find(body, ["f32[2,2] {{-1, -2}, {-3, 4}}"]);
    expect(finding).toMatchObject({ name: "l", index: [0, 1], reaches: { index: [0, 0] } });
  });

  test("a long path keeps its two ends", () => {
    const chain = range(100).map((i) => `n${i + 1} = f32[] negate(n${i})`);
    const { route } = find(`x = f32[] parameter(0)\n n0 = f32[] log(x)\n${chain.join("\n")}`, ["f32[] -1"]).finding;
    expect(names(route)).toEqual([1, 2, 3, 4, 5, 96, 97, 98, 99, 100].map((i) => `n${i}`));
    expect(route[5].omitted).toBe(90);
  });
});

describe("infinities", () => {
  const INF = { kinds: ["inf"] };

  test("an overflow that ends as a NaN has reached the result, and one that ends as a number has not", () => {
    const overflow = `x = f32[] parameter(0)\n big = f32[] exponential(x)`;
    expect(find(`${overflow}\n r = f32[] divide(big, big)`, ["f32[] 100"], INF).finding).toMatchObject({
      kind: "inf",
      name: "big",
      route: [{ name: "r" }],
      reaches: { value: expect.stringContaining("nan") },
    });
    const harmless = find(`${overflow}\n r = f32[] divide(x, big)`, ["f32[] 100"], INF);
    expect(harmless).toMatchObject({ finding: undefined, masked: [{ name: "big", kind: "inf" }] });
  });

  test("a maximum masks the negative one of two", () => {
    const body = `x = f32[] parameter(0)\n low = f32[] log(x)\n high = f32[] rsqrt(x)\n r = f32[] maximum(low, high)`;
    expect(find(body, ["f32[] 0"], INF)).toMatchObject({ finding: { name: "high" }, masked: [{ name: "low" }] });
  });

  test("a NaN that no infinity gave is no finding", () => {
    expect(find(`x = f32[] parameter(0)\n l = f32[] log(x)`, ["f32[] -1"], INF)).toMatchObject({
      finding: undefined,
      inherited: undefined,
    });
  });
});

describe("a long loop", () => {
  const TRIPS = 3000;
  const STACK = `f32[${TRIPS}]`;
  const STATE = `(s32[], f32[], ${STACK}, ${STACK})`;
  const PARTS = `i = s32[] get-tuple-element(s), index=0\n h = f32[] get-tuple-element(s), index=1
    xs = ${STACK} get-tuple-element(s), index=2\n ys = ${STACK} get-tuple-element(s), index=3`;

  /** `step` gives the `next` carry and the stacked `y` from `h` and `x`. */
  const scan = (step, ending, xs = `${STACK} copy(given)`) =>
    moduleOf(
      `given = ${STACK} parameter(0)\n scanned = ${xs}
       start = ${STATE} tuple(s32[] constant(0), f32[] constant(1), scanned, given)
       s = ${STATE} while(start), condition=test, body=body\n ${PARTS}\n ROOT r = ${ending}`,
      `test { s = ${STATE} parameter(0)\n i = s32[] get-tuple-element(s), index=0
         ROOT go = pred[] compare(i, s32[] constant(${TRIPS})), direction=LT }
       body { s = ${STATE} parameter(0)\n ${PARTS}
         slice = f32[1] dynamic-slice(xs, i), dynamic_slice_sizes={1}\n x = f32[] reshape(slice)\n ${step}
         ROOT t = ${STATE} tuple(s32[] add(i, s32[] constant(1)), next, xs, ${STACK} dynamic-update-slice(ys, f32[1] reshape(y), i)) }`,
    );
  const inputs = (special) => [
    literalOf(
      "f32",
      [TRIPS],
      range(TRIPS).map((i) => special[i] ?? 1),
    ),
  ];

  /** The iteration that is blamed, by the interpreter alone and with compiled stretches. */
  async function expectBlamed(module, args, name, iteration) {
    const wanted = { name, stack: [{ iteration }] };
    expect(findNonFinite(module, args).finding).toMatchObject(wanted);
    const { verdict, isPartlyCompiled } = await followQuickly(module, args, ["nan"], { compile, haste: 100 });
    expect(verdict.finding).toMatchObject(wanted);
    expect(isPartlyCompiled).toBe(true);
  }

  const ACCUMULATES = "l = f32[] log(x)\n next = f32[] add(h, l)\n y = f32[] negate(next)";

  test.each([0, 7, 1500, TRIPS - 1])("a NaN that starts in iteration %i and stays", (iteration) =>
    expectBlamed(scan(ACCUMULATES, "f32[] copy(h)"), inputs({ [iteration]: -1 }), "l", iteration),
  );

  test("an instruction that it passes in every iteration is one step of its path", () => {
    const { route } = findNonFinite(scan(ACCUMULATES, "f32[] copy(h)"), inputs({ 7: -1 })).finding;
    expect(route).toMatchObject([{ name: "next", iterations: [7], until: TRIPS - 1, omitted: 0 }]);
  });

  test("the path of a stacked NaN ends where it was stacked, though the carry takes it further", async () => {
    const step = `l = f32[] log(x)\n sum = f32[] add(h, l)\n y = f32[] negate(sum)
      next = f32[] select(late, sum, x)`;
    const module = scan(`late = pred[] compare(i, s32[] constant(0)), direction=GE\n ${step}`, `${STACK} copy(ys)`);
    const { verdict } = await followQuickly(module, inputs({ 1000: -1 }), ["nan"], { compile, haste: 100 });
    expect(verdict.finding).toMatchObject({
      reaches: { index: [1000] },
      route: [
        { name: "sum", iterations: [1000] },
        { name: "y", iterations: [1000] },
        { opcode: "while", compiled: [expect.any(Number), TRIPS - 1] },
      ],
    });
  });

  test("a NaN that a later iteration clears is not blamed for one that follows from the clearing", async () => {
    const step = `l = f32[] log(x)\n sum = f32[] add(h, l)\n bad = pred[] compare(sum, sum), direction=NE
      due = pred[] compare(i, s32[] constant(2000)), direction=EQ
      y = f32[] select(pred[] and(bad, due), f32[] constant(0), sum)\n kept = f32[] divide(h, h)
      next = f32[] multiply(y, f32[] select(due, f32[] constant(1), kept))`;
    await expectBlamed(scan(step, "f32[] copy(h)"), inputs({ 10: -1 }), "kept", 2001);
  });

  test("one that every later iteration adds to stays the one to blame, unless an iteration replaces it", async () => {
    const step = "l = f32[] log(f32[] subtract(x, f32[] convert(i)))\n sum = f32[] add(h, l)\n y = f32[] negate(x)";
    const args = [
      literalOf(
        "f32",
        [TRIPS],
        range(TRIPS).map(() => 99.5),
      ),
    ];
    await expectBlamed(scan(`${step}\n next = f32[] negate(sum)`, "f32[] copy(h)"), args, "l", 100);
    const replacing = `${step}\n due = pred[] compare(i, s32[] constant(2000)), direction=EQ\n next = f32[] select(due, l, sum)`;
    await expectBlamed(scan(replacing, "f32[] copy(h)"), args, "l", 2000);
  });

  test("a NaN constant from outside the loop is made in the iteration that chooses it", async () => {
    const step = `bad = pred[] compare(i, s32[] constant(2000)), direction=EQ
      y = f32[] select(bad, x, h)\n next = f32[] negate(h)`;
    const module = scan(step, `${STACK} copy(ys)`, `${STACK} broadcast(f32[] constant(nan)), dimensions={}`);
    await expectBlamed(module, inputs({}), "y", 2000);
  });

  test("of many stacked NaNs, the one that is kept", async () => {
    const step = "y = f32[] log(x)\n next = f32[] negate(h)";
    const args = inputs({ 5: -1, 900: -1, 2500: -1 });
    await expectBlamed(scan(step, `${STACK} copy(ys)`), args, "y", 5);
    await expectBlamed(scan(step, "f32[1000] slice(ys), slice={[2000:3000]}"), args, "y", 2500);
  });

  test("a compiled run gives the interpreter's result, and each callback once", async () => {
    const print =
      '() custom-call(i), custom_call_target="xla_ffi_python_cpu_callback", custom_call_has_side_effect=true';
    const module = scan(`print = ${print}\n${ACCUMULATES}`, `${STACK} copy(ys)`);
    for (const args of [inputs({}), inputs({ 1000: -1 })]) {
      const seen = [];
      const onCallback = ([i]) => seen.push(valuesOf(i)[0]);
      const { result } = await followQuickly(module, args, ["nan"], { compile, haste: 100, onCallback });
      expect(valuesOf(result)).toEqual(valuesOf(evaluate(module, args)));
      expect(seen).toEqual(range(TRIPS));
    }
  });
});

test("a NaN that leaves a compiled call only as a flag is found where a constant answers the flag", async () => {
  const module = moduleOf(
    `x = f32[] parameter(0)\n failed = pred[] call(x), to_apply=check\n r = f32[] select(failed, f32[] constant(nan), x)`,
    "check { x = f32[] parameter(0)\n s = f32[] sqrt(x)\n ROOT bad = pred[] compare(s, s), direction=NE }",
  );
  const { verdict } = await followQuickly(module, [parseLiteral("f32[] -1")], ["nan"], { compile, haste: 1e6 });
  expect(verdict.finding.name).toBe("s");
});

test("past the limit on kept arrays, the instruction is still right and the element is marked as a guess", async () => {
  const window = (x) => `f32[8] reduce-window(${x}, zero), window={size=2 pad=0_1}, to_apply=sum`;
  const module = moduleOf(`x = f32[8] parameter(0)\n zero = f32[] constant(0)\n l = f32[8] log(x)
    a = ${window("l")}\n b = ${window("a")}\n r = f32[1] slice(b), slice={[6:7]}`);
  const args = [parseLiteral("f32[8] {-1, 1, 1, -2, 1, 1, 1, -3}")];
  const findKeeping = async (mostBytesKept) =>
    (await followQuickly(module, args, ["nan"], { compile, mostBytesKept })).verdict.finding;
  expect(await findKeeping(undefined)).toMatchObject({ name: "l", index: [7], isApproximate: false });
  expect(await findKeeping(0)).toMatchObject({ name: "l", index: [3], isApproximate: true, reaches: { index: [0] } });
});
