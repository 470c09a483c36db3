import { readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { parseModule, writeModule } from "../../src/index.js";
import { hlo, inTorchDump, mlir } from "../formats/samples.js";
import { reportOf } from "../testing/harness.js";
import { hloOpt, scratch } from "./harness.js";

const NEGATE = hlo("m", "negate");
const written = (text, format) => writeModule(parseModule(text), { format });

describe.each([
  ["stablehlo", "out.mlir", /stablehlo\.negate/],
  ["pb", "out.pb", /.negate.\W/s],
  ["pbtxt", "out.textproto", /opcode: "negate"/],
])("%s", (format, name, sign) => {
  test("is written by the name of the file, and read whatever its name", () => {
    const { run, path } = scratch({ "m.hlo": NEGATE });
    expect(run("m.hlo", "-o", `${name}.gz`).status).toBe(0);
    const packed = readFileSync(path(`${name}.gz`));
    expect(gunzipSync(packed).toString("latin1")).toMatch(sign);
    writeFileSync(path("data"), packed);
    expect(run("run", "data", "--arg={1, 2, 3}").stdout).toBe("f32[3] {-1, -2, -3}\n");
    expect(run("data", "--format=hlo").stderr).toMatch(/^data:1:1: error: this is .*, and not HLO text/);
  });

  test("is refused if it cannot fit in Node's heap", async () => {
    const chain = Array.from({ length: 20_000 }, (_, i) => `v${i + 1} = f32[] abs(v${i})\n`).join("");
    const input = await written(`v0 = f32[] parameter(0)\n${chain}`, format);
    const env = { ...process.env, NODE_OPTIONS: "--max-old-space-size=24" };
    expect(hloOpt(["-"], { input, env }).stderr).toMatch(/^error: .*--max-old-space-size=\d+ raises it\n$/);
  });

  test("is what the test of reduce gets, and what is kept", async () => {
    const { run, path } = scratch({ m: await written(NEGATE.replace("negate(x)", "abs(negate(x))"), format) });
    const { stderr } = run("reduce", "m", "--to", format, "--test", "! grep -q negate {} || grep -q ENTRY {}");
    const kept = readFileSync(path(/Reduced 3 instructions to 2 .*: (.*)/.exec(stderr)[1]), "latin1");
    expect(kept).toMatch(sign);
  });
});

test("the other commands take StableHLO, and name its lines", () => {
  const { run } = scratch({ log: inTorchDump(mlir("a", "negate")) + inTorchDump(mlir("b", "log")) });
  expect(run("stats", "log", "--by=source", "--module=a").stdout).toContain("model.py:7");
  expect(run("view", "log", "--module=2", "--format=dot", "--format=mhlo").stdout).toMatch(/^digraph/);
  expect(run("diff", "log").stdout).toContain("log:11 → log:39");
  const { stdout } = run("run", "log", "--module=b", "--arg={1, -1, 1}", "--find-nan");
  expect(stdout).toMatch(/^log:39:\d+: .* makes a NaN[^]*model.py:7/);
});

test("--entry picks a function, and is refused where there are none", () => {
  const functions = ["abs", "negate"].map(
    (op) => `func.func @${op}(%x: tensor<f32>) -> tensor<f32> {
      %y = stablehlo.${op} %x : tensor<f32>
      return %y : tensor<f32>
    }`,
  );
  const { run } = scratch({ two: functions.join("\n"), "m.hlo": NEGATE });
  expect(run("run", "two", "--entry=negate", "--arg=2").stdout).toBe("f32[] -2\n");
  expect(run("run", "m.hlo", "--entry=negate").status).toBe(1);
});

test("--emit-proto prints an HloProto that reads back", () => {
  const { run, path } = scratch({ "m.hlo": NEGATE });
  expect(run("m.hlo", "--emit-proto", "-o", "out").status).toBe(0);
  expect(readFileSync(path("out"), "utf8")).toMatch(/^hlo_module \{\n {2}name: "m"\n/);
  expect(run("diff", "out", "m.hlo").status).toBe(0);
});

test("a fault in a protobuf's module names the file", async () => {
  const { run } = scratch({ "bad.pb": await written(NEGATE.replace("y = f32[3]", "y = f32[4]"), "pb") });
  expect(run("bad.pb").stderr).toMatch(/^bad.pb: error: negate %y/);
  expect(run("bad.pb", "--no-verify").stdout).toContain("f32[4]{0} negate");
});

test("tests and their RUN lines take other formats", async () => {
  const text = '// RUN: hlo-opt %S/m.pb --to=stablehlo | hlo-opt - --emit-proto | FileCheck %s\n// CHECK: "negate"\n';
  const others = {
    "m.pb": await written(NEGATE, "pb"),
    "input.mlir": mlir("a", "abs"),
    "failing.mlir": `// RUN: hlo-opt %s | FileCheck %s\n// CHECK: sine(\n${mlir("a", "abs")}`,
  };
  const report = await reportOf(text, {}, others);
  expect(report.match(/error:.*/g)).toEqual([expect.stringContaining("not found")]);
  expect(report).toContain("HloModule a,");
});
