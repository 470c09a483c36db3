import { describe, expect, test } from "vitest";
import { scratch } from "./harness.js";

const NEGATIONS = "// passes: mine\nx = f32[2] parameter(0)\na = f32[2] negate(x)\nROOT b = f32[2] negate(a)";

describe("a plugin in TypeScript", () => {
  const FILES = {
    "tests/m.hlo": NEGATIONS,
    "rules/signs.ts": `import { op, rule, type Rule } from "hlo-opt";
      export enum Names { Double = "double-negate" }
      export const rules: Rule[] = [rule(Names.Double, op("negate", op("negate", "x")), ({ x }) => x)];`,
    "pass.ts": `import { applyRules, definePass, type Module } from "hlo-opt";
      import { rules } from "./rules/signs.js";
      export default definePass({ name: "mine", summary: "", rules, run: (m: Module) => applyRules(m.entry, rules) });`,
  };

  test.each([
    ["tests/m.hlo --passes=mine --check", "ROOT %x"],
    ["run tests/m.hlo --passes=mine --arg={1,2} --engine=interp", "f32[2] {1, 2}"],
    ["view tests/m.hlo --passes=mine --format=dot", "digraph"],
    ["test tests --update", "3 checks passed"],
  ])("works in %s", (line, output) => {
    const result = scratch(FILES).run(...line.split(" "), "--plugin=pass.ts");
    expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining(output) });
    expect(result.stderr).not.toMatch(/warning/i);
  });

  test("has a syntax error shown at its place, in a file that it imports too", () => {
    const { run } = scratch({ ...FILES, "rules/signs.ts": "type A = number;\nexport const rules: A = ;" });
    expect(run("--list-passes", "--plugin=pass.ts")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(
        /^rules.signs\.ts:2:25: error: Unexpected token\nexport const rules: A = ;\n {24}\^\n$/,
      ),
    });
  });

  test("has a crash shown at its line", () => {
    const { run } = scratch({ ...FILES, "pass.ts": FILES["pass.ts"].replace("m.entry", "m.no.entry") });
    expect(run("tests/m.hlo", "--plugin=pass.ts", "--passes=mine").stderr).toMatch(
      /^error: pass mine crashed: TypeError: .*pass\.ts:3:\d+\)\n$/,
    );
  });
});

test.each([
  ["exact: false, run: (m) => m.no.entry", "pass mine crashed: TypeError"],
  ["exact: (settings) => settings.no.flag, run() {}", "the exact function of pass mine crashed: TypeError"],
  ["run() { throw 'up'; }", "pass mine crashed: it threw 'up'"],
  ["async run() { throw new Error('late'); }", "its run is async"],
  ["composite: true, run: (m) => m.no.entry", "pass mine crashed: TypeError"],
  ["composite: true, run: (m, _, context) => context.run(['dce'])", "context.run takes a list of passes"],
  ["options: { depth: 3 }, run() {}", "depth"],
  ["", "run"],
])("a pass with {%s} gets one line", (fields, message) => {
  const code = `import { definePass } from "hlo-opt";
    export default definePass({ name: "mine", summary: "", ${fields} });`;
  const { status, stderr } = scratch({ "m.hlo": NEGATIONS, "p.mjs": code }).run(
    "m.hlo",
    "--plugin=p.mjs",
    "--passes=mine",
  );
  expect([status, stderr]).toEqual([1, expect.stringContaining(message)]);
  expect(stderr).toMatch(/^.*error: .*\n(mine\n\^\n)?$/);
});
