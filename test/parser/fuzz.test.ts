// FUZZ_RUNS sets the number of mutants, for a longer run.
import fc from "fast-check";
import { expect, test } from "vitest";
import { HloError, parseModule } from "../../src/index.js";
import { faultOf, reprint, SAMPLER } from "./support.js";

const pieces = SAMPLER.match(/[\w.%-]+|\s+|./g);
const awkward = [
  "",
  "-1",
  "0",
  "99999999999",
  "__proto__",
  "constructor",
  "ROOT",
  '"',
  "\\",
  "?",
  "()",
  "{...}",
  "/*",
  "#0",
];
const edit = fc.tuple(fc.nat(pieces.length - 1), fc.oneof(fc.constantFrom(...awkward), fc.constantFrom(...pieces)));

test("a mutant is refused with a line, or prints to text that reads back the same", () => {
  const outcomes = { refused: 0, read: 0 };
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 2 }), fc.boolean(), (edits, allowUnknown) => {
    const text = edits.reduce((all, [index, piece]) => all.with(index, piece), pieces).join("");
    expect(faultOf(text, { allowUnknown })?.line ?? 1).toBeGreaterThan(0);
    try {
      parseModule(text, { allowUnknown });
    } catch (error) {
      expect(error).toBeInstanceOf(HloError);
      expect(error.line).toBeGreaterThan(0);
      outcomes.refused++;
      return;
    }
    const printed = reprint(text, { allowUnknown });
    expect(reprint(printed, { allowUnknown })).toBe(printed);
    outcomes.read++;
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 1500) });
  expect(Math.min(outcomes.refused, outcomes.read)).toBeGreaterThan(50);
}, 600_000);

test("a deep chain and deep calls need no stack", () => {
  const lines = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");
  const chain = `v0 = f32[] parameter(0)\n${lines(30_000, (i) => `v${i + 1} = f32[] negate(v${i})`)}`;
  const calls = `c0 { r = f32[] constant(1) }\n${lines(15_000, (i) => `c${i + 1} { r = f32[] call(), to_apply=c${i} }`)}`;
  for (const text of [chain, calls]) expect(faultOf(reprint(text))).toBeUndefined();
}, 60_000);
