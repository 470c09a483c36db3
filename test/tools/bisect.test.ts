import { describe, expect, test } from "vitest";
import { bisectDumps, dumpSeriesIn, dumpStats, evaluate, parseModule, viewDumps } from "../../src/index.js";
import { dumpsOf, entry, ofX } from "../support/dumps.js";
import { example } from "../support/modules.js";

const inFolder = (tool) => (files, options) => {
  const [series] = dumpSeriesIn(Object.keys(files));
  return tool(series, { read: (file) => new TextEncoder().encode(files[file]), ...options });
};
const bisect = inFolder(bisectDumps);
const titles = (steps) => steps.map(({ title }) => title);
const statuses = ({ steps }) => steps.map(({ title, status }) => `${title} ${status}`);
const vector = (...values) =>
  evaluate(parseModule(entry(`ROOT c = f32[${values.length}] constant({${values.join()}})`)), []);
const splat = (name, value) => `${name} = f32[4] constant({${Array(4).fill(value).join()}})`;
const without = (files, part) => Object.fromEntries(Object.entries(files).filter(([name]) => !name.includes(part)));

const SUM = ofX("f32[4] add(x, x)");
const DOUBLE = ofX("f32[4] multiply(x, c)", splat("c", 2));
const SQUARE = ofX("f32[4] multiply(x, x)");
const OPAQUE = ofX('f32[4] custom-call(x), custom_call_target="mystery"');
const INVALID = ofX("f32[5] add(x, x)");
const RIGHT = dumpsOf(SUM, [["algsimp", DOUBLE]]);

describe("file names", () => {
  test("modules go by number, and dumps in the order of writing", () => {
    const inOrder = [
      "module_0012.jit_a.b.before_optimizations.txt",
      "module_0012.jit_a.b.9999.layout.after_pipeline-start.before_cse.txt",
      "module_0012.jit_a.b.10000.copy-insertion.after_adding_copies.txt",
      "module_0012.jit_a.b.sm_9.0a_gpu_after_optimizations.txt",
    ];
    const others = ["notes.txt", "module_0012.jit_a.b.cpu_after_optimizations-buffer-assignment.txt"];
    const all = dumpSeriesIn([...inOrder.toReversed(), ...others, "1700.module_0003.g.before_optimizations.hlo.pb.gz"]);
    expect(all.map(({ title }) => title)).toEqual(["module_0003.g", "module_0012.jit_a.b"]);
    expect(all[1].dumps.map(({ file }) => file)).toEqual(inOrder);
    expect(all[1].dumps.map(({ pass }) => pass)).toEqual([undefined, undefined, "copy-insertion", undefined]);
  });

  test("a protobuf, which has every constant, wins over the text", () => {
    const forms = ["module_0000.f.before_optimizations.txt", "module_0000.f.before_optimizations.hlo.pb"];
    expect(dumpSeriesIn(forms)[0].dumps).toMatchObject([{ file: forms[1] }]);
  });

  test("two compilations in one folder are refused", async () => {
    await expect(bisect({ ...RIGHT, ...dumpsOf(SUM, [["cse", SUM]]) })).rejects.toThrow("more than one compilation");
  });
});

describe("verdicts", () => {
  test("passed, with no step for a dump that repeats", async () => {
    const bisection = await bisect(RIGHT);
    expect(bisection.verdict).toBe("passed");
    expect(statuses(bisection)).toEqual(["input reference", "algsimp same"]);
  });

  test("the first wrong pass is blamed, though a later one undoes it", async () => {
    const files = dumpsOf(SUM, Object.entries({ cse: DOUBLE, algsimp: SQUARE, dce: SUM }));
    const { verdict, blamed } = await bisect(files, { args: [[vector(0, 2, 3, 2)]] });
    expect(verdict).toBe("wrong-pass");
    expect(blamed).toMatchObject([
      { pass: "algsimp", followsGap: false, output: { mismatches: 1, maxAbsoluteError: 3 } },
    ]);
  });

  test("code generation is blamed for a snapshot's result that no dump gives", async () => {
    const withResult = (result, text = DOUBLE) =>
      bisect(RIGHT, { args: [[vector(1, 2, 3, 4)]], snapshot: { module: parseModule(text), result } });
    expect(await withResult(vector(2, 4, 6, 8))).toMatchObject({ verdict: "passed", code: { status: "same" } });
    expect(await withResult(vector(2, 4, 6, 9))).toMatchObject({ verdict: "wrong-code", blamed: [] });
    // This one is left over from another program.
    expect((await withResult(vector(1, 4, 9, 16), SQUARE)).verdict).toBe("unchecked");
  });

  test("dumps that end early are cut short, or else end with the pass that broke the module", async () => {
    expect((await bisect(dumpsOf(SUM, [["cse", DOUBLE]], { next: "dce" }))).verdict).toBe("cut-short");
    const broken = await bisect(dumpsOf(SUM, [["cse", INVALID]], { next: "dce" }));
    expect(broken).toMatchObject({ verdict: "invalid-pass", blamed: [{ pass: "cse" }] });
  });

  const nans = (root) => ofX(root, splat("c", "nan"));
  test.each([
    ["the first dump cannot run", dumpsOf(OPAQUE, [["expander", SUM]])],
    ["the last dump cannot run", dumpsOf(SUM, [["rewriter", OPAQUE]])],
    ["the first dumps are missing", without(without(RIGHT, "before_optimizations"), ".0000.")],
    ["an output is all NaNs", dumpsOf(nans("f32[4] add(x, c)"), [["algsimp", nans("f32[4] multiply(x, c)")]])],
  ])("unchecked if %s", async (_, files) => {
    expect((await bisect(files)).verdict).toBe("unchecked");
  });

  test("a pass that picks a random generator is not blamed", async () => {
    const bounds = ["low = f32[] constant(0)", "high = f32[] constant(1)"];
    const random = ofX("f32[4] rng(low, high), distribution=rng_uniform", ...bounds);
    const { verdict, steps } = await bisect(dumpsOf(random, [["rng-expander", SUM]]));
    expect(verdict).toBe("unchecked");
    expect(steps[1].reason).toContain("depends on rng %y");
  });
});

describe("rounding", () => {
  const THIRD = ofX("f32[4] divide(x, c)", splat("c", 3));
  const scaled = (factor) => ofX("f32[4] multiply(x, c)", splat("c", factor));
  const args = [[vector(5, 7, 10, 14)]];

  test("a pass that only rounds differently passes, unless the tolerance is 0", async () => {
    const files = dumpsOf(THIRD, [["algsimp", scaled(1 / 3)]]);
    expect(await bisect(files, { args })).toMatchObject({ verdict: "passed", steps: [{}, { status: "rounded" }] });
    expect((await bisect(files, { args, atol: 0 })).verdict).toBe("wrong-pass");
  });

  test("a given tolerance is for all the passes together", async () => {
    const files = dumpsOf(scaled(1), Object.entries({ first: scaled(1.06), second: scaled(1.12) }));
    expect(titles((await bisect(files, { rtol: 0.1 })).blamed)).toEqual(["second"]);
  });

  // Nudging a number that is all but whole moves its floor.
  const floorOf = (...lines) => ofX("f32[4] floor(v)", ...lines);
  const FLOOR = floorOf(splat("c", 2), "v = f32[4] multiply(x, c)");
  const onEdges = { args: [[vector(1.5, 2.5, 3.5, 0.25)]] };

  test("a jump that the arguments' last bits also cause is in doubt", async () => {
    const files = dumpsOf(FLOOR, [["algsimp", floorOf(splat("c", 1.9999999), "v = f32[4] multiply(x, c)")]]);
    const { verdict, steps } = await bisect(files, onEdges);
    expect(verdict).toBe("unchecked");
    expect(steps[1].reason).toContain("last bits");
  });

  test("such jumps do not excuse an element that is steadily wrong", async () => {
    const wrong = floorOf("c = f32[4] constant({2, 2, 2, 6})", "v = f32[4] multiply(x, c)");
    expect((await bisect(dumpsOf(FLOOR, [["algsimp", wrong]]), onEdges)).verdict).toBe("wrong-pass");
  });
});

describe("gaps", () => {
  test.each([
    ["skipped", OPAQUE],
    ["skipped", "HloModule jit_f\nENTRY main {"],
    ["invalid", INVALID],
  ])("a dump that is %s is passed over, and shares the blame for the next", async (status, text) => {
    const around = (last) => bisect(dumpsOf(SUM, Object.entries({ rewriter: text, expander: last })));
    const right = await around(DOUBLE);
    expect(right.verdict).toBe("passed");
    expect(statuses(right)).toEqual(["input reference", `rewriter ${status}`, "expander same"]);
    expect(titles((await around(SQUARE)).blamed)).toEqual(["rewriter", "expander"]);
  });

  test("a missing file leaves a gap before the pass that is blamed", async () => {
    const files = without(dumpsOf(SUM, Object.entries({ cse: DOUBLE, algsimp: SQUARE })), "after_cse");
    expect((await bisect(files)).blamed).toMatchObject([{ pass: "algsimp", followsGap: true }]);
  });
});

describe("the instructions that a pass changed", () => {
  const program = (twice, wrong, other) =>
    ofX(
      "(f32[4], f32[4]) tuple(other, out)",
      `twice = f32[4] ${twice}`,
      `wrong = f32[4] ${wrong}(twice)`,
      "out = f32[4] tanh(wrong)",
      `other = f32[4] ${other}`,
    );
  const files = dumpsOf(program("add(x, x)", "sine", "maximum(x, x)"), [
    ["algsimp", program("subtract(x, negate(x))", "cosine", "minimum(x, x)")],
  ]);

  test.each(["interp", "wasm"])("lead to the wrong output, and start where values part, on %s", async (engine) => {
    const { changes, blamed } = await bisect(files, { engine });
    const names = (list) => [...new Set(list.map(({ before, after }) => (after ?? before).name))];
    expect(blamed[0].output.path).toEqual([1]);
    expect(names(changes.filter(({ isSuspect }) => isSuspect))).toEqual(["wrong"]);
    expect(names(changes)[0]).toBe("wrong");
    expect(names(changes)).toContain("twice");
    expect(names(changes)).not.toContain("other");
  });
});

test("a layout changes no result, but a bitcast that ignores one does", async () => {
  const matrix = (...lines) => entry(["x = f32[2,3]{1,0} parameter(0)", ...lines].join("\n"));
  const input = matrix("ROOT y = f32[3,2]{1,0} transpose(x), dimensions={1,0}");
  const after = (text) => bisect(dumpsOf(input, [["layout-assignment", text]]));
  expect((await after(matrix("ROOT y = f32[3,2]{0,1} bitcast(x)"))).verdict).toBe("passed");
  expect((await after(matrix("c = f32[2,3]{0,1} copy(x)", "ROOT y = f32[3,2]{1,0} bitcast(c)"))).verdict).toBe(
    "passed",
  );
  expect((await after(matrix("ROOT y = f32[3,2]{1,0} bitcast(x)"))).verdict).toBe("wrong-pass");
});

describe("partitioning", () => {
  const ADD = "add {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(a, b)\n}";
  const sharded = (size, total) =>
    entry(
      `x = f32[${size}] parameter(0), sharding={devices=[2]<=[2]}
       zero = f32[] constant(0)
       part = f32[] reduce(x, zero), dimensions={0}, to_apply=add
       total = f32[] ${total}
       all = f32[${size}] broadcast(total), dimensions={}
       ROOT y = f32[${size}] add(x, all)${size === 4 ? ", sharding={devices=[2]<=[2]}" : ""}`,
      ", num_partitions=2",
      ADD,
    );
  const WHOLE = sharded(4, "copy(part)");
  const SUMMED = sharded(
    2,
    "all-reduce(part), channel_id=1, replica_groups={{0,1}}, use_global_device_ids=true, to_apply=add",
  );
  const UNSUMMED = sharded(2, "copy(part)");
  const after = (passes) => bisect(dumpsOf(WHOLE, Object.entries(passes)), { args: [[vector(0, 0, 3, 4)]] });

  test("each device is held to its shard", async () => {
    expect(statuses(await after({ "spmd-partitioning": SUMMED }))).toEqual([
      "input reference",
      "spmd-partitioning same",
    ]);
  });

  test("a dump with a shard_map runs, and is blamed", async () => {
    const right = example("shard-map");
    const wrong = right.replace("add(a, b)", "maximum(a, b)");
    expect((await bisect(dumpsOf(right, [["cse", wrong]]))).blamed).toMatchObject([{ pass: "cse", status: "wrong" }]);
  });

  test("a lost all-reduce is blamed on the partitioner, or on the pass after it", async () => {
    const output = { device: 0, maxAbsoluteError: 7 };
    expect((await after({ "spmd-partitioning": UNSUMMED })).blamed).toMatchObject([
      { pass: "spmd-partitioning", output },
    ]);
    expect((await after({ "spmd-partitioning": SUMMED, dce: UNSUMMED })).blamed).toMatchObject([
      { pass: "dce", output },
    ]);
  });
});

describe("elided constants", () => {
  const using = (root, values = "...") => ofX(`f32[4] ${root}`, `c = f32[4] constant({${values}})`);
  const after = (root, snapshotted = root) =>
    bisect(dumpsOf(using("add(x, c)"), [["algsimp", using(root)]]), {
      snapshot: { module: parseModule(using(snapshotted, "1, 2, 3, 4")) },
    });

  test("come from the snapshot's module", async () => {
    expect((await after("add(c, x)")).verdict).toBe("passed");
    expect((await after("subtract(x, c)")).blamed).toMatchObject([{ output: { mismatches: 4 } }]);
  });

  test("do not come from another program's", async () => {
    const { verdict, steps } = await after("add(c, x)", "divide(x, c)");
    expect(verdict).toBe("unchecked");
    expect(steps).toMatchObject([{ cause: "elided-constant" }, { cause: "elided-constant" }]);
  });
});

test("the figures after each pass leave out dead code and list no arguments", async () => {
  const wide = "wide = f32[100,4] broadcast(x), dimensions={1}";
  const passes = {
    idle: ofX("f32[4] add(x, x)", wide),
    expander: ofX("f32[1,4] slice(wide), slice={[0:1], [0:4]}", wide),
    broken: INVALID,
  };
  const rows = await inFolder(dumpStats)(dumpsOf(SUM, Object.entries(passes)));
  expect(rows).toMatchObject([
    { title: "input", instructions: 2, flops: 4, peak: { bytes: 32 } },
    { title: "idle", instructions: 3, flops: 4, peak: { bytes: 32 } },
    { title: "expander", peak: { bytes: 1632, buffers: [{ instruction: "wide" }, { instruction: "y" }] } },
    { title: "broken", reason: expect.stringContaining("f32[5]") },
  ]);
});

test("a drawing shows the last dump", async () => {
  expect(await inFolder(viewDumps)(RIGHT, { format: "dot" })).toContain("multiply");
});
