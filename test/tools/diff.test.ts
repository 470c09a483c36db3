import { describe, expect, it } from "vitest";
import { diffModules, parseModule, printModule, runPasses } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { randomModule } from "../../src/testing/index.js";
import { disguise } from "./disguise.js";
import { example } from "../support/modules.js";

const BASE = `HloModule m
sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT s = f32[] add(a, b)
}
ENTRY main {
  x = f32[4,4] parameter(0)
  y = f32[4,4] parameter(1), sharding={replicated}
  zero = f32[] constant(0)
  product = f32[4,4] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}, metadata={op_name="mm"}
  curved = f32[4,4] tanh(product)
  gap = f32[4,4] subtract(curved, x)
  rows = f32[4] reduce(gap, zero), dimensions={1}, to_apply=sum
  ROOT total = f32[] reduce(rows, zero), dimensions={0}, to_apply=sum
}`;
const BLOCK = example("transformer-block");

function edit(text, ...replacements) {
  for (const [from, to] of replacements) {
    expect(text).toContain(from);
    text = text.replace(from, to);
  }
  return text;
}
const diff = (a, b, options?) => diffModules(parseModule(a), parseModule(b), options);
const describeAll = (differences) =>
  differences.map(({ kind, before, after, changes, follows }) => {
    const details = changes.map((change) => ` ${change.field}: ${change.before} -> ${change.after}`);
    return `${follows ? "so " : ""}${kind} ${(before ?? after).name}${details.join(";")}`;
  });
const report = (...replacements) => describeAll(diff(BASE, edit(BASE, ...replacements)));
const entry = (lines) => `ENTRY main {\n${lines.join("\n")}\n}`;

describe("equal modules", () => {
  it("may differ in names and in the order of their lines", () => {
    for (const text of [BASE, BLOCK]) {
      expect(disguise(text)).not.toBe(printModule(parseModule(text)));
      expect(diff(text, disguise(text))).toEqual([]);
    }
  });

  it("may hold dead code, duplicates, side effects and control edges", () => {
    for (const seed of range(30)) {
      const text = printModule(randomModule(seed));
      expect(diff(text, disguise(text, seed)), `seed ${seed}`).toEqual([]);
    }
  });

  it("may hold dead duplicates that only their neighbours tell apart", () => {
    const constants = range(6).map((i) => `c${i} = f32[] constant(1)`);
    const sums = range(6).map((i) => `s${i} = f32[] subtract(c${i}, c${(i + 1) % 6})`);
    const text = entry([...constants, ...sums, "ROOT p = f32[] parameter(0)"]);
    for (const seed of range(10)) expect(diff(text, disguise(text, seed))).toEqual([]);
  });

  it("may spell replica groups differently", () => {
    const gather = (groups) =>
      entry(["p = f32[1] parameter(0)", `ROOT g = f32[2] all-gather(p), dimensions={0}, replica_groups=${groups}`]);
    expect(diff(gather("[2,2]<=[4]"), gather("{{0,1},{2,3}}"))).toEqual([]);
    expect(diff(gather("[2,2]<=[4]"), gather("{{0,2},{1,3}}"))).toHaveLength(1);
  });
});

describe("one change shows as just that", () => {
  it.each([
    ["lhs_contracting_dims={1}", "lhs_contracting_dims={0}", "changed product lhs_contracting_dims: {1} -> {0}"],
    ["constant(0)", "constant(-0)", "changed zero constant: 0 -> -0"],
    ["constant(0)", "constant({...})", "changed zero constant: 0 -> {...}"],
    ["{replicated}", "{maximal device=1}", "changed y sharding: {replicated} -> {maximal device=1}"],
    ["f32[4,4] tanh", "f32[4,4]{0,1} tanh", "changed curved shape: f32[4,4]{1,0} -> f32[4,4]{0,1}"],
    ["tanh", "sine", "changed curved opcode: tanh -> sine"],
    ["add(a, b)", "maximum(a, b)", "changed s opcode: add -> maximum"],
    ["subtract(curved, x)", "subtract(curved, y)", "changed gap operand 1: %x -> %y"],
    [
      "tanh(product)",
      "tanh(product), control-predecessors={zero}",
      "changed curved control-predecessors: {} -> {%zero}",
    ],
    ["HloModule m", "HloModule m, num_partitions=2", "changed m num_partitions: 1 -> 2"],
    [
      "HloModule m",
      "HloModule m, entry_computation_layout={(f32[4,4]{0,1}, f32[4,4])->f32[]}",
      "changed m entry_computation_layout of parameter 0: f32[4,4]{1,0} -> f32[4,4]{0,1}",
    ],
  ])("%s to %s", (from, to, expected) => {
    expect(report([from, to])).toEqual([expected]);
  });

  it("at each instruction of a renamed JAX program", () => {
    const [before, after] = [parseModule(BLOCK), parseModule(disguise(BLOCK))];
    for (const instr of after.computations.flatMap((graph) => graph.instructions())) {
      instr.parent.annotate(instr, { sharding: "{replicated}" });
      expect(diffModules(before, after)).toMatchObject([
        { after: { name: instr.name }, changes: [{ field: "sharding" }] },
      ]);
      instr.parent.annotate(instr, { sharding: undefined });
    }
  });

  it("in a module of 40,000 instructions, whose renamed copy is equal", () => {
    const layer = (i) => [
      `c${i} = f32[] constant(1)`,
      `b${i} = f32[4,4] broadcast(c${i}), dimensions={}`,
      `t${i} = f32[4,4] transpose(v${i}), dimensions={1,0}`,
      `v${i + 1} = f32[4,4] add(t${i}, b${i})`,
    ];
    const text = entry(["v0 = f32[4,4] parameter(0)", ...range(10_000).flatMap(layer)]);
    const before = parseModule(text);
    expect(diffModules(before, parseModule(disguise(text)))).toEqual([]);
    const changed = edit(text, ["transpose(v7000), dimensions={1,0}", "transpose(v7000), dimensions={0,1}"]);
    expect(describeAll(diffModules(before, parseModule(disguise(changed))))).toEqual([
      "changed t7000 dimensions: {1,0} -> {0,1}",
    ]);
  });

  it("in a long constant, with the element's index", () => {
    const table = (last) => entry([`ROOT c = s32[2,6] constant({{0,1,2,3,4,5},{6,7,8,9,10,${last}}})`]);
    expect(describeAll(diff(table(11), table(99)))).toEqual(["changed c constant[1,5]: 11 -> 99"]);
  });

  it("in a computation that nothing calls", () => {
    const text = `spare {\np = f32[] parameter(0)\nROOT q = f32[] negate(p)\n}\n${entry(["ROOT x = f32[] parameter(0)"])}`;
    expect(describeAll(diff(text, edit(text, ["negate", "abs"])))).toEqual(["changed q opcode: negate -> abs"]);
  });
});

describe("causes come first", () => {
  it("an argument's shape, before the shapes that follow from it", () => {
    const [cause, ...rest] = diff(
      BLOCK,
      BLOCK.replace(/\[([\d,]+)\]/g, (dims) => dims.replace(/\b128\b/g, "64")),
    );
    expect(describeAll([cause])).toEqual(["changed w_up.1 shape: bf16[32,128]{1,0} -> bf16[32,64]{1,0}"]);
    expect(rest.filter(({ follows }) => !follows).map(({ after }) => after.name)).toEqual(["w_down.1"]);
    expect(rest.length).toBeGreaterThan(10);
  });

  it("an added or removed instruction, before the user that it rewires", () => {
    const longer = edit(BASE, [
      "gap = f32[4,4] subtract(curved",
      "n = f32[4,4] negate(curved)\ngap = f32[4,4] subtract(n",
    ]);
    expect(describeAll(diff(BASE, longer))).toEqual(["added n", "so changed gap operand 0: %curved -> %n"]);
    expect(describeAll(diff(longer, BASE))).toEqual(["removed n", "so changed gap operand 0: %n -> %curved"]);
  });

  it("an added argument, before the renumbering", () => {
    expect(report(["y = f32[4,4] parameter(1)", "z = f32[4,4] parameter(1)\ny = f32[4,4] parameter(2)"])).toEqual([
      "added z",
      "so changed y number: 1 -> 2",
    ]);
  });

  it("in the order of running, callees at their call sites", () => {
    const names = report(["add(a, b)", "maximum(a, b)"], ["tanh", "sine"], ["dimensions={1}", "dimensions={0}"]);
    expect(names.map((line) => line.split(" ")[1])).toEqual(["curved", "s", "rows"]);
  });

  it("a site that calls something new, leaving the shared callee alone", () => {
    const other = "most {\nc = f32[] parameter(0)\nd = f32[] parameter(1)\nROOT m = f32[] maximum(c, d)\n}\nENTRY";
    expect(report(["ENTRY", other], ["{0}, to_apply=sum", "{0}, to_apply=most"])).toEqual([
      "changed total to_apply: %sum -> %most",
      "so added most",
    ]);
  });
});

it("tells a shared value from two copies of it", () => {
  const twice = (second) =>
    entry(["p = f32[] parameter(0)", "a = f32[] negate(p)", "b = f32[] negate(p)", `ROOT r = f32[] add(a, ${second})`]);
  expect(diff(twice("a"), twice("b"))).not.toEqual([]);
});

it("follows instructions through a pass that inserts others everywhere", () => {
  const [before, after] = [parseModule(BLOCK), parseModule(BLOCK)];
  runPasses(after, "element_type_converter");
  const unpaired = diffModules(before, after).filter(({ kind }) => kind !== "changed");
  expect(unpaired).toHaveLength(after.instructionCount - before.instructionCount);
});

it("compares metadata and schedules only if asked to", () => {
  const renamed = edit(BASE, ['"mm"', '"matmul"']);
  expect(diff(BASE, renamed)).toEqual([]);
  expect(describeAll(diff(BASE, renamed, { metadata: true }))).toEqual(["changed product op_name: mm -> matmul"]);

  const scheduled = edit(BASE, ["HloModule m", "HloModule m, is_scheduled=true"]);
  const delayed = edit(scheduled, ["zero = f32[] constant(0)", ""], ["rows =", "zero = f32[] constant(0)\nrows ="]);
  expect(diff(scheduled, delayed)).toEqual([]);
  expect(describeAll(diff(scheduled, delayed, { schedule: true }))).toEqual([
    "changed main step 2 of the schedule: %zero -> %product",
  ]);
});

describe("an annotation", () => {
  const annotated = (...notes) =>
    parseModule(notes.map((note, i) => `p${i} = f32[4] parameter(${i}), ${note}`).join("\n"));
  const changes = (before, after) => diffModules(before, after).flatMap((difference) => difference.changes);

  it.each([
    ["sharding", "{devices=[2]0,1}", "{devices=[2]<=[2]}", "{devices=[2]1,0}"],
    ["backend_config", '{"b": 1, "a": 2}', '{"a":2,"b":1}', '{"b": 1, "a": 3}'],
  ])("such as %s is compared by meaning, and shown as it was written", (field, written, same, other) => {
    const [a, b, c] = [written, same, other].map((value) => `${field}=${value}`);
    expect(changes(annotated(a), annotated(b))).toEqual([]);
    expect(changes(annotated(a, b), annotated(a, c))).toEqual([{ field, before: same, after: other }]);
    expect(changes(annotated(b, a), annotated(b, c))).toEqual([{ field, before: written, after: other }]);
  });
});
