import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { applyRules, definePass, op, rule } from "../../src/index.js";
import { snapshotCases } from "../../src/testing/snapshot.js";
import { scratch } from "../cli/harness.js";
import { reportOf } from "./harness.js";

const MODULE = `HloModule m
ENTRY main {
  x = f32[12] parameter(0)
  dead = f32[12] negate(x)
  c = f32[12] constant({1,2,3,4,5,6,7,8,9,10,11,12}), metadata={op_name="c"}
  t = (f32[12]) tuple(c)
  g = f32[12] get-tuple-element(t), index=0
  a = f32[12] abs(x)
  ROOT y = f32[12] add(a, g)
}
`;
const file = (...comments) => `${comments.map((comment) => `// ${comment}\n`).join("")}${MODULE}`;
const RUN = "RUN: hlo-opt %s --passes=dce | FileCheck %s";

const rules = [rule("drop-abs", op("abs", "x"), ({ x }) => x)];
const wrong = definePass({ name: "wrong", summary: "", rules, run: ({ entry }) => applyRules(entry, rules) });

describe.each([["passes: dce"], [RUN]])("under %s", (pipeline) => {
  test("checks are held, and need no snapshot", async () => {
    expect(await reportOf(file(pipeline, "CHECK-NOT: negate", "CHECK: add", "NOTE: prose"))).toBe("");
    expect(await reportOf(file(pipeline, "CHECK: negate"), { update: true })).toMatch(
      /^t.hlo:2:4: error: not found: CHECK: negate/,
    );
  });

  test("a file saved on Windows gives the same", async () => {
    const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
    expect(await reportOf(saved(file(pipeline, "CHECK: add({{.*}}){{$}}")))).toBe("");
    expect(await reportOf(saved(file("CHECK: negate", pipeline)))).toContain("t.hlo:1:4: error: not found");
  });

  test.each([
    ["CHECK-NXET: x", 'did you mean "CHECK-NEXT"'],
    ["CHEKC: x", 'did you mean "CHECK"'],
    ["check: x", 'did you mean "CHECK"'],
    ["CHECK_NOT: x", 'did you mean "CHECK-NOT"'],
    ["CHECK-COUNT: x", 'did you mean "CHECK-COUNT-2"'],
    ["CHECK-DAG-NOT: x", "nothing checks this line"],
    ["CHECK-GPU: x", "nothing checks this line"],
    ["OTHER-NEXT: x", "nothing checks this line"],
    ["CHECK : x", "a colon must follow"],
    ["CHECK-NOT x", "a colon must follow"],
    ["CHECK{REGEX}: x", "the only modifier"],
  ])("%s does not pass unseen", async (comment, words) => {
    for (const others of [[], ["CHECK: add"]].slice(pipeline === RUN ? 1 : 0)) {
      const report = await reportOf(file(pipeline, comment, ...others), { update: true });
      expect(report).toMatch(/^t.hlo:2:4: /);
      expect(report).toContain(words);
    }
  });

  test("the values must still agree", async () => {
    const text = file(pipeline.replace("dce", "wrong"), "CHECK: add");
    expect(await reportOf(text, { plugins: [wrong] })).toContain("in rule drop-abs, changed a result");
  });

  test("fires and unchanged still hold", async () => {
    expect(await reportOf(file(pipeline, "CHECK: add", "fires: x"))).toContain("x did not fire");
    expect(await reportOf(file(pipeline, "CHECK: add", "unchanged"))).toContain("changed the module");
  });
});

test("a file with checks is held to a snapshot that it has, and is given none", async () => {
  const text = file("passes: dce", "CHECK: add");
  expect(await reportOf(text, {}, { "t.snap": "old" })).toContain("differs from its snapshot");
  const { folder } = scratch({ "t.hlo": text });
  for (const each of snapshotCases(folder, { update: true })) await each.run();
  expect(readdirSync(folder)).toEqual(["t.hlo"]);
});

test("prose in capitals stays prose in a file without checks", async () => {
  expect(await reportOf(file("passes: dce", "HLO: of a CHUNK: see http://a/CHECK"), { update: true })).toBe("");
});

test.each([
  [
    "a continued line",
    "RUN: hlo-opt %s \\",
    "RUN:   --passes 'fixpoint(dce)' \\",
    "RUN: | FileCheck %s",
    "CHECK-NOT: negate",
  ],
  [
    "two prefixes",
    `${RUN} -check-prefix A`,
    'RUN: hlo-opt %s | FileCheck --check-prefixes="B" %s',
    "A-NOT: negate",
    "B: negate",
  ],
  [
    "a chain",
    "RUN: hlo-opt %s --passes=tuple-simplifier | hlo-opt - --passes=dce | FileCheck %s",
    "CHECK-NOT: {{tuple|negate}}",
  ],
  [
    "an expected error",
    "RUN: not hlo-opt %s --passes=no-such 2>&1 | FileCheck %s",
    "CHECK: INVALID_ARGUMENT: Pass no-such not found.",
  ],
  ["an expected mismatch", "RUN: hlo-opt %s | not FileCheck %s", "CHECK: subtract"],
  [
    "a file between lines",
    "RUN: hlo-opt %s -O -o %t.a",
    "RUN: hlo-opt %t.a > %t.b",
    "RUN: FileCheck %s --input-file=%t.b",
    "CHECK-NOT: negate",
  ],
  ["the list of passes", "RUN: hlo-opt --list-passes | FileCheck %s", "CHECK: ,dce,"],
  [
    "a dump",
    "RUN: hlo-opt %s --passes=dce --xla_dump_to=%t.d --xla_gpu_autotune_level=0 > /dev/null",
    "RUN: ls %t.d | sort | FileCheck %s",
    "RUN: FileCheck %s --check-prefix=FLAGS < %t.d/*.debug_options",
    "CHECK: m.after_optimization.txt",
    "CHECK-NEXT: m.before_optimization.txt",
    "FLAGS: xla_gpu_autotune_level: 0",
  ],
])("RUN lines may hold %s", async (_, ...comments) => {
  expect(await reportOf(file(...comments))).toBe("");
});

test("xargs hands a line to hlo-opt", async () => {
  const text = file("RUN: xargs -I {} hlo-opt --passes={} %s < %S/passes.txt | FileCheck %s", "CHECK-NOT: negate");
  expect(await reportOf(text, {}, { "passes.txt": "dce\n" })).toBe("");
});

test.each([
  [`${RUN}; touch x`, '";" is not supported'],
  [`${RUN} && ${RUN.slice(5)}`, '"&&" is not supported'],
  [`${RUN} || true`, '"||" is not supported'],
  ["RUN: hlo-opt $(ls) | FileCheck %s", '"$" is not supported'],
  ["RUN: hlo-opt %s | grep add", 'cannot run "grep"'],
  ["RUN: hlo-opt %s | Filecheck %s", 'did you mean "FileCheck"'],
  ["RUN: hlo-opt run %s | FileCheck %s", "no subcommand"],
  ["RUN: not hlo-opt %s --pases=dce 2>&1 | FileCheck %s", 'did you mean "--passes"'],
  ["RUN: hlo-opt %s --xla_gpu_autotune_level=0 | FileCheck %s", "there is no backend"],
  ["RUN: hlo-opt %s --platform=gpu | FileCheck %s", "there is no gpu backend"],
  ["RUN: hlo-opt %s --stage=%{STAGE} | FileCheck %s", "%{STAGE} is not supported"],
  [`${RUN} --ignore-case`, "--ignore-case is not supported"],
  [`${RUN} --check-prefixes=CHECK,CHECK-A`, "no line has the prefix CHECK-A"],
  [`${RUN} \\`, "ends in a backslash"],
  ["RUN: hlo-opt %s/../other.hlo | FileCheck %s", "there is no file"],
  ["RUN: hlo-opt %s |", "a command is missing"],
  ["RUN: not hlo-opt %s | FileCheck %s", '"not" expects it to fail'],
  ["RUN: hlo-opt %s --passes=no-such 2>&1 | FileCheck %s", "hlo-opt failed"],
  ["RUN: hlo-opt %s -o %t | FileCheck %s", "input is empty"],
])("%s fails at its line", async (line, words) => {
  const report = await reportOf(file(line, "CHECK: {{.}}"));
  expect(report).toMatch(/^t.hlo:1:4: /);
  expect(report).toContain(words);
});

test.each([
  [["RUN: hlo-opt %s", "CHECK: add"], "t.hlo:2:4: error: nothing checks this line"],
  [[RUN, "CHECK: add", "OTHER: x"], "t.hlo:3:4: error: nothing checks this line"],
  [[RUN, "CHECK: add", `then ${RUN}`], 't.hlo:3:9: error: a RUN line starts with "// RUN:"'],
  [[RUN, "CHECK: add", "Run: hlo-opt %s"], 't.hlo:3:4: error: a RUN line starts with "// RUN:"'],
  [[RUN, "CHECK: add", "XFAIL: *"], "lit's XFAIL: is not supported"],
  [[RUN, "CHECK: add", "passes: dce"], "keep one"],
  [["RUN: hlo-opt %s --passes=dce"], "there is no snapshot"],
])("%j does not pass", async (comments, words) => {
  expect(await reportOf(file(...comments))).toContain(words);
});

test("not does not excuse a wrong value", async () => {
  const text = file("RUN: not hlo-opt %s --passes=wrong");
  expect(await reportOf(text, { plugins: [wrong] })).toContain("changed a result");
});

test("a fault in a later piece has its line in the file", async () => {
  const text = `${file(`${RUN.replace("|", "--split-input-file |")}`, "CHECK: add")}// -----\nx = f32[] adx()\n`;
  expect(await reportOf(text)).toContain('t.hlo:14:11: error: unknown opcode "adx"');
});

test("a RUN line writes nothing to the disk", () => {
  const { run, path } = scratch({
    "a.hlo": file("RUN: hlo-opt %s -o %S/out"),
    "b.hlo": file("RUN: hlo-opt %s -o %t --xla_dump_to=%t.d"),
  });
  expect(run("test", ".")).toMatchObject({ status: 1, stderr: expect.stringContaining("writes only under %t") });
  expect(readdirSync(path("."))).toEqual(["a.hlo", "b.hlo"]);
});

test.each([
  "--split-input-file --passes=dce,tuple-simplifier --xla_disable_hlo_passes=dce",
  "--split-input-file --xla_dump_large_constants=false --xla_dump_compact_gte --xla_dump_disable_metadata",
  "--split-input-file -O --xla_dump_hlo_as_long_text=false",
  "--list-passes",
])("a RUN line prints what the command does with %s", async (flags) => {
  const { run, path, folder } = scratch({ "t.hlo": `${file(`RUN: hlo-opt %s ${flags}`)}// -----\n${MODULE}` });
  for (const each of snapshotCases(folder, { update: true })) await each.run();
  expect(readFileSync(path("t.snap"), "utf8").trimEnd()).toBe(run("t.hlo", ...flags.split(" ")).stdout.trimEnd());
});

test("a pass's warning goes to the stderr of its RUN line", async () => {
  const wary = definePass({ name: "wary", summary: "", run: (_module, _settings, context) => context.warn("mind") });
  const text = `// RUN: hlo-opt %s --passes=wary 2>&1 | FileCheck %s
// CHECK: warning: mind
ROOT x = f32[] parameter(0)`;
  expect(await reportOf(text, { plugins: [wary] })).toBe("");
});
