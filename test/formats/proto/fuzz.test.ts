// FUZZ_RUNS sets the number of mutants, for a longer run.
import fc from "fast-check";
import { expect, test } from "vitest";
import { writeBinaryProto, writeTextProto } from "../../../src/formats/proto/write.js";
import { HloError, parseModule, printModule, verifyModule } from "../../../src/index.js";
import { fixture, printed, read } from "./support.js";

/** What `action` gives, or nothing if it refuses its input. */
function attempt(action, check) {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof HloError)) throw error;
    check?.(error);
  }
}

function expectSoundOnMutants(mutants, check) {
  const outcomes = { refused: 0, read: 0 };
  const property = fc.property(mutants, fc.boolean(), (data, allowUnknown) => {
    const module = attempt(() => read(data, { allowUnknown, sourceName: "mutant" }).module, check);
    outcomes[module ? "read" : "refused"]++;
    if (!module) return;
    const text = printModule(module);
    const isValid = attempt(() => verifyModule(module) ?? true);
    const written = attempt(() => writeBinaryProto(module));
    if (isValid && written) expect(printed(written)).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 200) });
  expect(Math.min(outcomes.refused, outcomes.read)).toBeGreaterThan(10);
}

test.each(["attributes.pb", "snapshot.pb", "unoptimized.pb"])(
  "a mutant of %s is refused by name, or can be printed, verified and written",
  (name) => {
    const original = fixture(name);
    const edit = fc.tuple(fc.noBias(fc.nat(original.length - 1)), fc.oneof(fc.nat(255), fc.nat(3)));
    const mutants = fc
      .array(edit, { minLength: 1, maxLength: 2 })
      .map((edits) => edits.reduce((bytes, [index, byte]) => bytes.with(index, byte), new Uint8Array(original)));
    expectSoundOnMutants(mutants, (error) => expect(error.sourceName).toBe("mutant"));
  },
  600_000,
);

test("a mutant of a text is refused with a line, or can be printed, verified and written", () => {
  const lines = writeTextProto(read(fixture("attributes.pb")).module).split("\n");
  const awkward = [
    "-1",
    "0",
    "1",
    "3",
    "99999999999",
    "-9223372036854775808",
    '""',
    '"__proto__"',
    '"\\377"',
    "nan",
    "{",
    "TUPLE",
  ];
  const change = fc.oneof(
    fc.constantFrom(...awkward).map((value) => (line) => line.replace(/: .*/, `: ${value}`)),
    fc.constantFrom("", ...new Set(lines)).map((other) => () => other),
  );
  const mutants = fc
    .tuple(fc.noBias(fc.nat(lines.length - 1)), change)
    .map(([index, apply]) => lines.with(index, apply(lines[index])).join("\n"));
  expectSoundOnMutants(mutants, (error) => expect(error.line).toBeGreaterThan(0));
}, 600_000);

test("a deep chain and deep calls need no stack", () => {
  const lines = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");
  const chain = `v0 = f32[] parameter(0)\n${lines(30_000, (i) => `v${i + 1} = f32[] negate(v${i})`)}`;
  const calls = `c0 { r = f32[] constant(1) }\n${lines(15_000, (i) => `c${i + 1} { r = f32[] call(), to_apply=c${i} }`)}`;
  for (const module of [parseModule(chain), parseModule(calls)]) {
    expect(read(writeBinaryProto(module)).module.instructionCount).toBe(module.instructionCount);
  }
}, 60_000);
