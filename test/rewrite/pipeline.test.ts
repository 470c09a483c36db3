import { expect, test } from "vitest";
import { definePass, option, parseModule, runPasses } from "../../src/index.js";

const peel = definePass({
  name: "peel_one",
  summary: "Drops the root, if it has an operand.",
  run: ({ entry }) => entry.replace(entry.root, () => entry.root.operands[0]),
});
const grow = definePass({
  name: "grow",
  summary: "Negates the root.",
  run: ({ entry }) => entry.setRoot(entry.emit("negate", [entry.root])),
});
const seen = [];
const record = definePass({
  name: "record",
  summary: "Keeps its settings.",
  options: {
    loud: option.flag(""),
    sizes: option.list(option.count("", 0), []),
    mode: option.choice("", ["a", "b"], "a"),
  },
  run: (_, settings) => seen.push(settings),
});
const chain = () => parseModule("x = f32[] parameter(0)  a = abs(x)  b = abs(a)  c = abs(b)");
const run = (module, pipeline) => runPasses(module, pipeline, { plugins: [peel, grow, record] });

test("options have one meaning in a written pipeline and in a call", () => {
  run(chain(), ["record, record{loud, sizes=1+2+3, mode=b}", record({ mode: "b" })]);
  expect(seen).toEqual([
    { loud: false, sizes: [], mode: "a" },
    { loud: true, sizes: [1, 2, 3], mode: "b" },
    { loud: false, sizes: [], mode: "b" },
  ]);
});

test("fixpoint repeats until nothing changes, and change is observed", () => {
  const module = chain();
  expect(run(module, "fixpoint(peel-one)")).toBe(true);
  expect(module.entry.size).toBe(1);
  expect(run(module, "peel_one")).toBe(false);
});

test("a fixpoint that is never reached names the pass", () => {
  expect(() => run(chain(), "fixpoint(grow)")).toThrow(/no fixed point.*grow/);
});

test.each([
  [
    "host_offloader",
    1,
    "Pass host_offloader not found. It is left out on purpose: it serves one backend's memory spaces",
  ],
  ["layout-assignment", 1, "it serves one backend's layouts"],
  ["grow,recrod", 6, 'INVALID_ARGUMENT: Pass recrod not found. Did you mean "record"?'],
  ["record{lout}", 8, 'record has no option "lout"; did you mean "loud"?'],
  ["record{mode=c}", 13, 'expected one of a, b, got "c"'],
  ["fixpoint(grow", 14, 'expected "," or ")"'],
  ["grow,,grow", 6, "expected a pass"],
])("%s is refused at column %d before any pass runs", (pipeline, column, message) => {
  const module = chain();
  expect(() => run(module, pipeline)).toThrow(
    expect.objectContaining({ column, message: expect.stringContaining(message) }),
  );
  expect(module.entry.size).toBe(4);
});
