import { expect, test } from "vitest";
import { scratch } from "./harness.js";

// Each round opens one conditional, and only then is it known which way the one inside it goes.
const choose = (callee) => `way = s32[] get-tuple-element(p), index=0
  ROOT c = f32[] conditional(way, p, p), branch_computations={${callee}, leaf}`;
const branch = (name, body) => `${name} {\n  p = (s32[], f32[]) parameter(0)\n  ${body}\n}`;
const MODULE = `// passes: optimize{rounds=1}
${branch("leaf", "x = f32[] get-tuple-element(p), index=1\n  ROOT y = f32[] tanh(x)")}
${branch("b0", "ROOT x = f32[] get-tuple-element(p), index=1")}
${[1, 2, 3].map((n) => branch(`b${n}`, choose(`b${n - 1}`))).join("\n")}
ENTRY main {
  zero = s32[] constant(0)
  x = f32[] parameter(0)
  p = (s32[], f32[]) tuple(zero, x)
  ${choose("b3")}
}`;

test.each([
  "t/m.hlo --passes=optimize{rounds=1}",
  "t/m.hlo --passes=optimize{rounds=1} --check",
  "run t/m.hlo --passes=optimize{rounds=1}",
  "run t/m.hlo --compare-passes=optimize{rounds=1}",
  "view t/m.hlo --passes=optimize{rounds=1} -o m.html",
  "reduce t/m.hlo --passes=optimize{rounds=1}",
  "test t --update",
])("%s prints a pass's warning, once", (line) => {
  const { stderr } = scratch({ "t/m.hlo": MODULE }).run(...line.split(" "));
  expect(stderr.match(/^warning: .*optimize used up its 1 round/gm)).toHaveLength(1);
});

test("with rounds enough there is none", () => {
  expect(scratch({ "m.hlo": MODULE }).run("m.hlo", "-O")).toMatchObject({ status: 0, stderr: "" });
});
