import { describe, expect, test } from "vitest";
import { scratch } from "./harness.js";

const MODULE = `// passes: dce
ENTRY main {
  x = f32[2] parameter(0)
  dead = f32[2] negate(x)
  ROOT y = f32[2] custom-call(x), custom_call_target="twice"
}`;
const pluginWith = (fields) => `import { defineCustomCall, HloError } from "hlo-opt";
  export default defineCustomCall({ targets: ["twice"], ${fields} });`;
const TWICE = "flops: () => 777, expand: ([x], _, b) => b.add(x, x)";

const run = (line, plugin) => scratch({ "t/m.hlo": MODULE, "p.mjs": plugin }).run(...line.split(" "), "--plugin=p.mjs");

describe("a plugin's custom-call target", () => {
  test.each([
    ["run t/m.hlo --arg={1,2}", "f32[2] {2, 4}"],
    ["stats t/m.hlo --json", '"flops": 777'],
    ["stats t/m.hlo --json", '"opaque": []'],
    ["t/m.hlo --passes=dce --check", "check: passed"],
    ["test t --update", "3 checks passed"],
  ])("is known to %s", (line, output) => {
    const { status, stdout, stderr } = run(line, pluginWith(TWICE));
    expect([status, stdout + stderr]).toEqual([0, expect.stringContaining(output)]);
  });

  test.each(["t/m.hlo", "view t/m.hlo --format=dot"])("checks its calls as %s verifies", (line) => {
    expect(run(line, pluginWith('check() { throw new HloError("not so"); }')).stderr).toMatch(
      /^t.m\.hlo:5:\d+: error: custom-call %y: not so\n/,
    );
  });

  test.each([
    ["t/m.hlo", "check: (instr) => instr.no.such"],
    ["stats t/m.hlo", "expand: (operands) => operands.no.such"],
    ["stats t/m.hlo", "flops: (instr) => instr.no.such"],
    ["run t/m.hlo", "kernel: (operands) => operands.no.such"],
  ])("has a crash under %s shown as its own", (line, fields) => {
    expect(run(line, pluginWith(fields))).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/error: .*custom call target "twice" crashed: TypeError: .*p\.mjs:2:\d+\)\n/),
    });
  });

  test("stands beside passes, and lets reduce run the module", () => {
    const plugin = `import { defineCustomCall, definePass } from "hlo-opt";
      const forget = definePass({ name: "forget", summary: "", run({ entry }) {
        if (entry.root.opcode === "custom-call") entry.setRoot(entry.root.operands[0]);
      } });
      export default [forget, defineCustomCall({ targets: ["twice"], ${TWICE} })];`;
    expect(run("reduce t/m.hlo --passes=forget", plugin).stderr).toContain("There, forget changed a result");
  });
});

test("a plugin in TypeScript gets the toolkit, with the command line's own classes", () => {
  const plugin = `import { HloError as Main } from "hlo-opt";
    import { definePass, HloError } from "hlo-opt/toolkit";
    export default definePass({ name: "mine", summary: "", run(): void { throw new HloError(String(Main === HloError)); } });`;
  const { stderr } = scratch({ "m.hlo": MODULE, "p.ts": plugin }).run("m.hlo", "--plugin=p.ts", "--passes=mine");
  expect(stderr).toBe("error: pass mine failed: true\n");
});
