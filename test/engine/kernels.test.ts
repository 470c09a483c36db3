import { describe, expect, test } from "vitest";
import { literalOf, valuesOf } from "../../src/ir/literal.js";
import { expectAgreement, kernelsIn, parsed, reducer, run } from "./harness.js";

const close = (error) => ({ tolerance: { atol: error, rtol: error } });
const binaryModule = (lhs, rhs, root) =>
  `ENTRY main { a = ${lhs} parameter(0)  b = ${rhs} parameter(1)  ROOT r = ${root} }`;

describe("dot", () => {
  test.each([
    ["f32", "f32", 1e-4],
    ["f64", "f64", 1e-12],
    ["bf16", "bf16", 2 ** -7],
    ["bf16", "f32", 1e-4],
    ["f16", "f16", 2 ** -10],
    ["s8", "s32", 0],
    ["u8", "u8", 0],
    ["s64", "s64", 0],
  ])("%s to %s, with ragged tiles on every side", async (from, to, error) => {
    const text = binaryModule(
      `${from}[131,263]`,
      `${from}[263,259]`,
      `${to}[131,259] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}`,
    );
    expect(kernelsIn(await expectAgreement(text, { ...close(error), awkward: error === 0 }))).toEqual([
      "matrix product",
    ]);
  });

  test.each([
    [
      "f32[67,33]",
      "f32[45,67]",
      "f32[33,45] dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={1}",
      "matrix product",
    ],
    [
      "f32[19,3,5,7]",
      "f32[7,21,3,5]",
      "f32[3,19,21] dot(a, b), lhs_batch_dims={1}, rhs_batch_dims={2}, lhs_contracting_dims={3,2}, rhs_contracting_dims={0,3}",
      "matrix product",
    ],
    [
      "bf16[301,515]",
      "bf16[515]",
      "f32[301] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
      "row reduce",
    ],
    [
      "f32[515]",
      "f32[515,301]",
      "f32[301] dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}",
      "column reduce",
    ],
    ["f32[70001]", "f32[70001]", "f32[] dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}", "row reduce"],
  ])("%s by %s", async (lhs, rhs, root, kernel) => {
    expect(kernelsIn(await expectAgreement(binaryModule(lhs, rhs, root), close(1e-4)))[0]).toBe(kernel);
  });

  // Few rows or columns are read in place or change sides, and the last rows and columns of a transpose are ragged.
  describe.each(["f32", "f64", "s32"])("on %s", (type) => {
    const layouts = [0, 1].flatMap((lhs) => [0, 1].map((rhs) => [lhs, rhs]));
    const sizes = [
      [5, 301, 270],
      [19, 67, 301],
      [301, 67, 7],
      [133, 22, 135],
    ];
    test.each(sizes)("%i by %i by %i in every layout", async (m, k, n) => {
      for (const [lhs, rhs] of layouts) {
        const text = binaryModule(
          `${type}[${(lhs ? [m, k] : [k, m]).join()}]`,
          `${type}[${(rhs ? [n, k] : [k, n]).join()}]`,
          `${type}[${m},${n}] dot(a, b), lhs_contracting_dims={${lhs}}, rhs_contracting_dims={${rhs}}`,
        );
        expect(kernelsIn(await expectAgreement(text, close(type === "s32" ? 0 : 1e-4)))).toEqual(["matrix product"]);
      }
    });
  });
});

describe("a product in a loop", () => {
  const recurrence = (type, sums, axis, nextWeights) => {
    const state = `(s32[], ${type}[7,96], ${type}[96,96])`;
    return `
      more { s = ${state} parameter(0)  i = s32[] get-tuple-element(s), index=0  n = s32[] constant(3)
             ROOT r = pred[] compare(i, n), direction=LT }
      step {
        s = ${state} parameter(0)
        i = s32[] get-tuple-element(s), index=0  one = s32[] constant(1)  j = s32[] add(i, one)
        h = ${type}[7,96] get-tuple-element(s), index=1  w = ${type}[96,96] get-tuple-element(s), index=2
        d = ${sums}[7,96] dot(h, w), lhs_contracting_dims={1}, rhs_contracting_dims={${axis}}
        next = ${type}[7,96] convert(d)  negated = ${type}[96,96] negate(w)
        ROOT r = ${state} tuple(j, next, ${nextWeights})
      }
      ENTRY main {
        zero = s32[] constant(0)  h = ${type}[7,96] parameter(0)  w = ${type}[96,96] parameter(1)
        s = ${state} tuple(zero, h, w)  end = ${state} while(s), condition=more, body=step
        ROOT r = ${type}[7,96] get-tuple-element(end), index=1
      }`;
  };
  const callsFor = (profile) =>
    profile
      .filter(({ kernel, instructions }) => kernel !== "copy" && instructions.includes("d"))
      .map(({ calls }) => calls);

  test.each([
    ["f32", "f32", 0, 1e-3],
    ["f64", "f64", 1, 1e-11],
    ["s8", "s32", 1, 0],
  ])("lays out its constant %s factor once", async (type, sums, axis, error) => {
    expect(callsFor(await expectAgreement(recurrence(type, sums, axis, "w"), close(error)))).toEqual([1, 3]);
  });

  test("reads afresh a factor that changes", async () => {
    expect(callsFor(await expectAgreement(recurrence("s32", "s32", 0, "negated")))).toEqual([3]);
  });
});

test.each([
  [
    "padded NHWC",
    "f32[2,13,11,19]",
    "f32[3,3,19,21]",
    "f32[2,13,11,21]",
    "window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f",
  ],
  [
    "strided NCHW",
    "f32[2,5,23,37]",
    "f32[9,5,5,3]",
    "f32[2,9,12,18]",
    "window={size=5x3 stride=2x2 pad=2_2x0_0}, dim_labels=bf01_oi01->bf01",
  ],
  [
    "dilated",
    "f32[1,41,6]",
    "f32[3,6,10]",
    "f32[1,78,10]",
    "window={size=3 pad=2_1 lhs_dilate=2 rhs_dilate=3}, dim_labels=b0f_0io->b0f",
  ],
  [
    "transposed",
    "f32[2,9,8,17]",
    "f32[4,5,17,9]",
    "f32[2,18,23,9]",
    "window={size=4x5 pad=2_2x1_4 lhs_dilate=2x3 rhs_reversal=1x1}, dim_labels=b01f_01io->b01f",
  ],
  [
    "grouped",
    "f32[2,9,9,12]",
    "f32[2,2,4,15]",
    "f32[2,8,8,15]",
    "window={size=2x2}, dim_labels=b01f_01io->b01f, feature_group_count=3",
  ],
  [
    "depthwise",
    "f32[2,9,9,19]",
    "f32[3,3,1,19]",
    "f32[2,9,9,19]",
    "window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f, feature_group_count=19",
  ],
])("a %s convolution", (_, input, kernel, result, attributes) =>
  expectAgreement(binaryModule(input, kernel, `${result} convolution(a, b), ${attributes}`), close(1e-4)),
);

describe("reductions", () => {
  // The result may take the place of `scale`, which a row that came twice would then read too late.
  test.each([
    [17, 64],
    [18, 1003],
    [3001, 70],
    [19, 20_000],
  ])("%i rows of %i, several at a time", async (rows, columns) => {
    const profile = await expectAgreement(`${reducer("max", "maximum", "s32")}${reducer("add", "add", "s32")} ENTRY e {
      x = s32[${rows},${columns}] parameter(0)
      zero = s32[] constant(0)
      scale = s32[${rows}] reduce(x, zero), dimensions={1}, to_apply=max
      scales = s32[${rows},${columns}] broadcast(scale), dimensions={0}
      scaled = s32[${rows},${columns}] multiply(x, scales)
      ROOT sums = s32[${rows}] reduce(scaled, zero), dimensions={1}, to_apply=add
    }`);
    expect(kernelsIn(profile).join(" + ")).toBe("row reduce + row reduce");
  });

  test.each([
    ["add", "f32", "100003", "0", ""],
    ["maximum", "f32", "1031,67", "0", "67"],
    ["minimum", "f64", "7,9001", "1", "7"],
    ["add", "bf16", "6,33,17,15", "0,2,3", "33"],
    ["multiply", "s8", "33,67", "1", "33"],
    ["and", "u16", "5,9", "1", "5"],
    ["or", "pred", "41,9", "0", "9"],
    ["xor", "s64", "40001", "0", ""],
  ])("%s of %s[%s] over {%s}", (opcode, type, dims, axes, kept) => {
    const root = `${type}[${kept}] reduce(a, b), dimensions={${axes}}, to_apply=f`;
    const options = opcode === "add" ? close(type === "bf16" ? 2 ** -7 : 1e-4) : { awkward: type !== "f32" };
    return expectAgreement(reducer("f", opcode, type) + binaryModule(`${type}[${dims}]`, `${type}[]`, root), options);
  });

  test.each(["size=1x301 pad=0_0x300_0", "size=1x301 pad=0_0x0_300", "size=7x1 pad=6_0x0_0"])(
    "the cumulative window %s takes one pass",
    async (window) => {
      const text =
        reducer("f", "add", "s32") +
        binaryModule("s32[7,301]", "s32[]", `s32[7,301] reduce-window(a, b), window={${window}}, to_apply=f`);
      expect(kernelsIn(await expectAgreement(text))).toContain("scan");
    },
  );

  test("select-and-scatter", () =>
    expectAgreement(
      `${reducer("f", "add")}
      ge { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT r = pred[] compare(a, b), direction=GE }
      ENTRY main {
        x = f32[9,11,5] parameter(0)
        source = f32[5,6,5] parameter(1)
        initial = f32[] parameter(2)
        ROOT r = f32[9,11,5] select-and-scatter(x, source, initial), window={size=3x3x1 stride=2x2x1 pad=1_1x1_1x0_0}, select=ge, scatter=f
      }`,
      { awkward: true },
    ));
});

test("a scatter's windows overlap in the order of their indices, wherever their dimension stands", async () => {
  const module = parsed(`set { a = s32[] parameter(0)  ROOT b = s32[] parameter(1) } ENTRY main {
    target = s32[3] constant({0, 0, 0})
    indices = s32[2,1] constant({{0}, {1}})
    updates = s32[2,2] constant({{1, 3}, {2, 4}})
    ROOT r = s32[3] scatter(target, indices, updates), update_window_dims={0}, inserted_window_dims={},
      scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=set
  }`);
  expect(valuesOf((await run(module, [])).result)).toEqual([1, 3, 4]);
});

describe("sorting", () => {
  const canonical = (type, name) => `
    nan${name} = pred[] compare(${name}, ${name}), direction=NE
    zero${name} = pred[] compare(${name}, ${type}[] constant(0)), direction=EQ
    plain${name} = ${type}[] select(zero${name}, ${type}[] constant(0), ${name})
    key${name} = ${type}[] select(nan${name}, ${type}[] constant(nan), plain${name})`;
  const sortModule = (type, length, body) => `
    less { a = ${type}[] parameter(0)  b = ${type}[] parameter(1)  i = s32[] parameter(2)  j = s32[] parameter(3) ${body} }
    ENTRY main {
      x = ${type}[3,${length}] parameter(0)
      y = s32[3,${length}] parameter(1)
      ROOT r = (${type}[3,${length}], s32[3,${length}]) sort(x, y), dimensions={1}, is_stable=true, to_apply=less
    }`;

  test.each([
    ["f32", 20_001, "radix sort"],
    ["f32", 17, "insertion sort"],
    ["f64", 301, "radix sort"],
    ["bf16", 301, "radix sort"],
  ])("JAX's order on %s[3,%i] is a key order", async (type, length, kernel) => {
    const body = `${canonical(type, "a")} ${canonical(type, "b")} ROOT r = pred[] compare(keya, keyb), direction=LT, type=TOTALORDER`;
    expect(kernelsIn(await expectAgreement(sortModule(type, length, body), { awkward: true }))).toContain(kernel);
  });

  test("so are two keys, one of them descending", async () => {
    const body = `first = pred[] compare(b, a), direction=LT  tie = pred[] compare(a, b), direction=EQ
      second = pred[] compare(i, j), direction=LT  then = pred[] and(tie, second)  ROOT r = pred[] or(first, then)`;
    expect(kernelsIn(await expectAgreement(sortModule("s64", 301, body), { awkward: true }))).not.toContain(
      "merge sort",
    );
  });

  test("a comparator that treats its sides differently is not", async () => {
    const body = "n = s32[] negate(b)  ROOT r = pred[] compare(a, n), direction=LT";
    expect(kernelsIn(await expectAgreement(sortModule("s32", 301, body), { awkward: true }))).toContain("merge sort");
  });

  test("zeros of either sign tie under a plain comparison", () => {
    const args = [literalOf("f32", [3, 2], [0, -0, -0, 0, 1, -0]), literalOf("s32", [3, 2], [0, 1, 2, 3, 4, 5])];
    return expectAgreement(sortModule("f32", 2, "ROOT r = pred[] compare(a, b), direction=LT"), { args });
  });

  test.each([
    ["f32", 5, true],
    ["bf16", 100, true],
    ["f64", 3, false],
    ["u8", 7, false],
  ])("topk of %s, k=%i", (type, k, largest) =>
    expectAgreement(
      `ENTRY main { x = ${type}[3,301] parameter(0)  ROOT r = (${type}[3,${k}], s32[3,${k}]) topk(x), k=${k}, largest=${largest} }`,
      { awkward: true },
    ),
  );
});

test.each([
  ["f32", 1, 1e-4],
  ["f64", 2, 1e-12],
  ["bf16", 0, 2 ** -7],
])("batch norms of %s along dimension %i", (type, axis, error) => {
  const [batch, vector] = [`${type}[9,9,9]`, `${type}[9]`];
  const [three, attributes] = [`(${batch}, ${vector}, ${vector})`, `epsilon=0.01, feature_index=${axis}`];
  return expectAgreement(
    `ENTRY main {
    x = ${batch} parameter(0)
    gradient = ${batch} parameter(1)
    scale = ${vector} parameter(2)
    offset = ${vector} parameter(3)
    mean = ${vector} parameter(4)
    variance = ${vector} abs(offset)
    a = ${batch} batch-norm-inference(x, scale, offset, mean, variance), ${attributes}
    b = ${three} batch-norm-training(x, scale, offset), ${attributes}
    c = ${three} batch-norm-grad(x, scale, mean, variance, gradient), ${attributes}
    ROOT r = (${batch}, ${three}, ${three}) tuple(a, b, c)
  }`,
    close(error),
  );
});

test("the custom calls TopK and Sharding are compiled, unless the user implements them", async () => {
  const text = `ENTRY main {
    x = f32[2,3] parameter(0)
    y = f32[2,3] custom-call(x), custom_call_target="Sharding"
    ROOT r = (f32[2,1], s32[2,1]) custom-call(y), custom_call_target="TopK"
  }`;
  await expectAgreement(text);
  const customCalls = { Sharding: () => literalOf("f32", [2, 3], [1, 9, 2, 7, 3, 4]) };
  const { result } = await run(parsed(text), [literalOf("f32", [2, 3], [0, 0, 0, 0, 0, 0])], { customCalls });
  expect(result.elements.map(valuesOf)).toEqual([
    [9, 7],
    [1, 0],
  ]);
});

test("a bitcast follows the layouts", () =>
  expectAgreement("ENTRY main { x = f32[3,5,7]{0,2,1} parameter(0)  ROOT r = f32[21,5]{0,1} bitcast(x) }"));

test("types without arithmetic are still moved", () =>
  expectAgreement(`ENTRY main {
    a = c64[5,7] parameter(0)
    b = f8e4m3fn[5,7] parameter(1)
    c = s4[9] parameter(2)
    x = c64[7,5] transpose(a), dimensions={1,0}
    y = f8e4m3fn[5,7] reverse(b), dimensions={1}
    z = s4[12] pad(c, s4[] constant(-3)), padding=1_2
    ROOT r = (c64[7,5], f8e4m3fn[5,7], s4[12]) tuple(x, y, z)
  }`));
