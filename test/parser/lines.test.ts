// The short cut for usual lines must read whatever the grammar reads, and refuse it in the same words.
import fc from "fast-check";
import { expect, test } from "vitest";
import { HloError, parseModule, printModule } from "../../src/index.js";
import { allInstructions } from "../../src/ir/module.js";
import { FUZZ } from "../support/mutations.js";
import { moduleWith, SAMPLER } from "./support.js";

/** A tab before `=` or after `:` means the same and keeps every offset, but only the grammar takes it. */
const forTheGrammar = (text) => text.replaceAll(" = ", "\t= ").replace(/(?<=[(,] ?\w+): /g, ":\t");

function outcome(text, options?) {
  try {
    const module = parseModule(text, options);
    const offsets = allInstructions(module).map(({ offset }) => offset);
    return { printed: printModule(module).replaceAll("\t", " "), offsets };
  } catch (error) {
    if (!(error instanceof HloError)) throw error;
    return { message: error.message, line: error.line, column: error.span.column };
  }
}

const LINES = [
  "%a = f32[4]{0} negate(%p)",
  '%b = f32[4]{0} negate(f32[4]{0} %p), metadata={op_name="x"}',
  '%c = f32[4]{0} negate(%p), metadata={op_name="y"}, backend_config={"k":1}',
  '%d = f32[4]{0} negate(%p), sharding={replicated}, metadata={op_name="z"}',
  '%e = f32[4]{0} negate(%p),metadata={op_name="tight"}',
  "%f = f32[4]{0} negate(%p), control-predecessors={%a}",
  "%g = s32[4]{0} constant({1, 2, 3, 4})",
  "%h = s32[4]{0} constant({...})",
  "%i = pred[4]{0} compare(%p, %p), direction=LT, type=SIGNED",
  "%j = pred[4]{0} compare(%g, %g), direction=LT, type=SIGNED",
  '%k = f32[2,4]{1,0} broadcast(%p), metadata={op_name="first"}, dimensions={1}',
  '%l = f32[4]{0} custom-call(%p), custom_call_target="a, metadata={}"',
  "%m = f32[4]{0} collective-broadcast(%p), replica_groups=[2,2]<=[2,2]",
  "%n = f32[4]{0} collective-broadcast(%p), replica_groups=[2,2]<=[2,2]\n T(1,0)",
  "%o = (f32[4]{0}, s32[4]{0}) tuple(%p, /*index=1*/%g) // both",
];
const REPEATS = moduleWith([...LINES, ...LINES.map((line) => line.replace(" = ", ".1 = "))].join("\n  "));

test("a line that repeats another shares its attributes, and keeps its own metadata", () => {
  const named = Object.fromEntries(allInstructions(parseModule(REPEATS)).map((instr) => [instr.name, instr]));
  expect(named["g.1"].attrs).toBe(named.g.attrs);
  expect(["a.1", "b.1", "c.1", "e.1"].map((name) => named[name].metadata?.opName)).toEqual([
    undefined,
    "x",
    "y",
    "tight",
  ]);
  expect([named["i.1"].attrs.type, named["j.1"].attrs.type]).toEqual(["SIGNED", undefined]);
  expect(outcome(REPEATS)).toEqual(outcome(forTheGrammar(REPEATS)));
  expect(outcome(REPEATS.replaceAll("\n", "\r\n")).printed).toBe(outcome(REPEATS).printed);
});

test.each([
  ["repeated lines", REPEATS],
  ["most of the syntax", SAMPLER],
])("mutants of %s are read as the grammar reads them", (_, sample) => {
  const pieces = sample.match(/[\w.%-]+|\s+|./g);
  const edits = fc.array(fc.tuple(fc.nat(pieces.length - 1), fc.constantFrom("", ...pieces)), { maxLength: 2 });
  const counts = { read: 0, refused: 0 };
  const property = fc.property(edits, fc.boolean(), (chosen, allowUnknown) => {
    const text = chosen.reduce((all, [index, piece]) => all.with(index, piece), pieces).join("");
    // A quote that has come or gone would put tabs into a string.
    fc.pre(text.split(/["']/).length === sample.split(/["']/).length);
    const usual = outcome(text, { allowUnknown });
    const expected = outcome(forTheGrammar(text), { allowUnknown });
    // The grammar scans a token ahead, so of two faults it may name the one in a shape that follows.
    if (usual.message && expected.message?.startsWith("unknown element type") && expected.column > usual.column) return;
    expect(usual).toEqual(expected);
    counts[usual.printed ? "read" : "refused"]++;
  });
  fc.assert(property, FUZZ);
  expect(Math.min(counts.read, counts.refused)).toBeGreaterThan(100);
});
