import fc from "fast-check";
import { expect, test } from "vitest";
import { Index, IndexOverflow, Loop, flatten, unflatten } from "../../src/engine/kernel/affine.js";
import { pick, product, range } from "../../src/ir/lists.js";
import { expectAgreement } from "./harness.js";
import { Dice } from "../../src/tools/fuzz/dice.js";

/** Numbers the elements of the first shape, then by turns transposes and reshapes them. */
function shuffle(first, steps, between = "copy") {
  const lines = [`n = s32[${product(first)}] iota(), iota_dimension=0`, `x0 = s32[${first}] reshape(n)`];
  let dims = first;
  steps.forEach(([order, next], i) => {
    lines.push(`t${i} = s32[${pick(dims, order).join()}] transpose(x${i}), dimensions={${order}}`);
    lines.push(`r${i} = s32[${next}] reshape(t${i})`, `x${i + 1} = s32[${next}] ${between}(r${i})`);
    dims = next;
  });
  return lines.join("\n");
}

function randomDims(dice, primes) {
  const dims = range(dice.between(2, 4)).map(() => 1);
  for (const prime of primes) dims[dice.between(0, dims.length - 1)] *= prime;
  return dims;
}

test("transposes and reshapes whose partial indices pass 32 bits", async () => {
  // prettier-ignore
  await expectAgreement(shuffle([250, 12, 128], [[[0, 2, 1], [8, 3, 16000]], [[0, 2, 1], [30, 160, 80]]]));
  // prettier-ignore
  await expectAgreement(shuffle([256, 36], [[[1, 0], [2, 4608]], [[1, 0], [8, 1152]], [[1, 0], [1536, 3, 2]]]));
});

test("random chains of transposes and reshapes on large arrays", async () => {
  const agrees = fc.asyncProperty(fc.nat(), async (seed) => {
    const dice = new Dice(seed);
    const primes = [2, 2, 2, 2, 2, 2, 2, 3, 3, 5, ...dice.someOf([2, 2, 5, 7])];
    const shapes = range(dice.between(3, 9)).map(() => randomDims(dice, primes));
    const steps = shapes.slice(1).map((next, i) => [dice.shuffled(range(shapes[i].length)), next]);
    await expectAgreement(shuffle(shapes[0], steps, dice.oneOf(["copy", "negate"])));
  });
  await fc.assert(agrees, { numRuns: Number(process.env.PROPERTY_RUNS ?? 25), seed: 1, endOnFailure: true });
});

test.each(["copy", "negate"])("a chain of 200 shuffles with %s between them", async (between) => {
  const steps = range(200).map(() => [[1, 0], [6, 10]]); // prettier-ignore
  await expectAgreement(shuffle([6, 10], steps, between));
});

test("an index stays short however often it is shuffled", () => {
  let flat = Index.of(new Loop(0, 60));
  for (let i = 0; i < 24; i++) flat = flatten(unflatten(flat, [6, 10]).toReversed(), [10, 6]);
  expect(flat.key.length).toBeLessThan(1000);
});

test("an index that could pass 32 bits cannot be made", () => {
  const counter = Index.of(new Loop(0, 2 ** 16 + 1));
  expect(counter.times(2 ** 14).max).toBe(2 ** 30);
  expect(() => counter.times(2 ** 15)).toThrow(IndexOverflow);
});

test("a read far outside an array, which padding masks off", async () => {
  await expectAgreement(`
    x = s32[700,300] parameter(0)
    t = s32[300,700] transpose(x), dimensions={1,0}
    r = s32[210000] reshape(t)
    s = s32[3] slice(r), slice={[5:210000:100003]}
    z = s32[] constant(-1)
    ROOT p = s32[200003] pad(s, z), padding=100000_100000`);
});

test("huge paddings that cancel", async () => {
  const text = `
    x = s32[5] iota(), iota_dimension=0
    z = s32[] constant(-1)
    ROOT p = s32[3] pad(x, z), padding=-5999999999_-1999999999_1999999999`;
  await expectAgreement(text, { mayFallBack: true });
});
