import { expect, test } from "vitest";
import { expectAgreement, kernelsIn, reducer } from "./harness.js";

const CLOSE = { tolerance: { atol: 1e-4, rtol: 1e-4 } };

test("data movement folds into one loop", async () => {
  const profile = await expectAgreement(`ENTRY main {
    x = bf16[9,14] parameter(0)
    row = f32[21] parameter(1)
    t = bf16[14,9] transpose(x), dimensions={1,0}
    r = bf16[6,21] reshape(t)
    s = bf16[3,19] slice(r), slice={[0:6:2], [1:20]}
    p = bf16[3,21] pad(s, bf16[] constant(7)), padding=0_0x1_1
    c = f32[3,21] convert(p)
    b = f32[2,21] broadcast(row), dimensions={1}
    both = f32[5,21] concatenate(c, b), dimensions={0}
    i = f32[5,21] iota(), iota_dimension=1
    ROOT sum = f32[5,21] add(both, i)
  }`);
  expect(profile).toMatchObject([
    { kernel: "loop", instructions: ["t", "r", "s", expect.any(String), "p", "c", "b", "both", "i", "sum"] },
  ]);
});

test("a softmax is one stage", async () => {
  const profile = await expectAgreement(
    `${reducer("max", "maximum")} ${reducer("sum", "add")} ENTRY main {
    x = f32[301,515] parameter(0)
    top = f32[301] reduce(x, f32[] constant(-inf)), dimensions={1}, to_apply=max
    tops = f32[301,515] broadcast(top), dimensions={0}
    shifted = f32[301,515] subtract(x, tops)
    e = f32[301,515] exponential(shifted)
    total = f32[301] reduce(e, f32[] constant(0)), dimensions={1}, to_apply=sum
    totals = f32[301,515] broadcast(total), dimensions={0}
    ROOT r = f32[301,515] divide(e, totals)
  }`,
    { tolerance: { rtol: 1e-5 } },
  );
  expect(kernelsIn(profile)).toEqual(["row reduce + row reduce + loop"]);
});

test("a column reduction takes in its producer", async () => {
  const profile = await expectAgreement(
    `${reducer("sum", "add")} ENTRY main {
    x = f32[67,131] parameter(0)
    squares = f32[67,131] multiply(x, x)
    ROOT r = f32[131] reduce(squares, f32[] constant(0)), dimensions={0}, to_apply=sum
  }`,
    CLOSE,
  );
  expect(kernelsIn(profile)).toEqual(["column reduce"]);
});

test("a dot takes in a transposed operand, a transposed result and an epilogue with two outputs", async () => {
  const profile = await expectAgreement(
    `ENTRY main {
    x = f32[45,67] parameter(0)
    w = f32[45,33] parameter(1)
    bias = f32[67] parameter(2)
    t = f32[67,45] transpose(x), dimensions={1,0}
    d = f32[67,33] dot(t, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    turned = f32[33,67] transpose(d), dimensions={1,0}
    b = f32[33,67] broadcast(bias), dimensions={1}
    z = f32[33,67] add(turned, b)
    y = f32[33,67] tanh(z)
    ROOT r = (f32[33,67], f32[33,67]) tuple(y, z)
  }`,
    CLOSE,
  );
  expect(kernelsIn(profile)).toEqual(["matrix product"]);
});

test("ThreeFry's rounds are one loop with two outputs", async () => {
  const rounds = [13, 15, 26, 6, 17, 29, 16, 24].map(
    (turn, i) => `
    a${i + 1} = u32[1001] add(a${i}, b${i})
    up${i} = u32[1001] broadcast(u32[] constant(${turn})), dimensions={}
    down${i} = u32[1001] broadcast(u32[] constant(${32 - turn})), dimensions={}
    high${i} = u32[1001] shift-left(b${i}, up${i})
    low${i} = u32[1001] shift-right-logical(b${i}, down${i})
    turned${i} = u32[1001] or(high${i}, low${i})
    b${i + 1} = u32[1001] xor(a${i + 1}, turned${i})`,
  );
  const text = `ENTRY main { a0 = u32[1001] parameter(0)  b0 = u32[1001] parameter(1) ${rounds.join("")}
    ROOT r = (u32[1001], u32[1001]) tuple(a8, b8) }`;
  expect(kernelsIn(await expectAgreement(text, { awkward: true }))).toEqual(["loop"]);
});

test("repeated stencils are not multiplied out", async () => {
  const steps = Array.from(
    { length: 30 },
    (_, i) => `
    left${i} = s32[${99 - i}] slice(x${i}), slice={[0:${99 - i}]}
    right${i} = s32[${99 - i}] slice(x${i}), slice={[1:${100 - i}]}
    x${i + 1} = s32[${99 - i}] add(left${i}, right${i})`,
  );
  expect(await expectAgreement(`ENTRY main { x0 = s32[100] parameter(0) ${steps.join("")} }`)).toHaveLength(30);
});

test("a chain of 20,000 ops and movements compiles without deep recursion", () => {
  const ops = ["add(%, x0)", "reverse(%), dimensions={0}", "negate(%)"];
  const step = (i) => ops[i < 1000 ? 1 : i % 3].replace("%", `x${i}`);
  const chain = Array.from({ length: 20_000 }, (_, i) => `x${i + 1} = s32[5] ${step(i)}`);
  return expectAgreement(`ENTRY main { x0 = s32[5] parameter(0)\n${chain.join("\n")} }`);
});
