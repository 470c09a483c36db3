import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { hlo, inTorchDump } from "../formats/samples.js";
import { scratch } from "./harness.js";

const GRAPHS = [hlo("a", "negate"), hlo("b", "abs"), hlo("c", "abs")].map(inTorchDump).join("");
const run = (...args) => scratch({ "graphs.0": GRAPHS, "abs.hlo": hlo("abs", "abs") }).run(...args);
const OUTSIDE = "the cause lies outside the HLO";

test("transforming and stats take each", () => {
  expect(run("graphs.0", "-O").stdout.match(/^HloModule \w+/gm)).toEqual(["HloModule a", "HloModule b", "HloModule c"]);
  expect(run("stats", "graphs.0").stdout).toMatch(/^== module 1 \(a\), at line 8\n[^]*\n\n== module 3 \(c\), at/);
  expect(JSON.parse(run("stats", "graphs.0", "--json").stdout).map(({ name }) => name)).toEqual(["a", "b", "c"]);
});

test.each([["run"], ["view", "--format=dot"], ["extract", "y"], ["reduce", "--test=false"], ["diff", "abs.hlo"]])(
  "%s lists the choices",
  (command, ...rest) => {
    const { status, stderr } = run(command, "graphs.0", ...rest);
    expect(status).toBe(1);
    expect(stderr).toMatch(/^graphs.0: error: there are 3 modules; --module picks one\n/);
    expect(stderr).toContain("graphs.0:32:1: note: module 2 (b)\n");
  },
);

test("--module takes a number or a name", () => {
  expect(run("run", "graphs.0", "--module=1", "--arg={1, -2, 3}").stdout).toBe("f32[3] {-1, 2, -3}\n");
  expect(run("run", "graphs.0", "--module=b", "--arg={1, -2, 3}").stdout).toBe("f32[3] {1, 2, 3}\n");
  expect(JSON.parse(run("stats", "graphs.0", "--module=3", "--json").stdout).name).toBe("c");
  expect(run("graphs.0", "--module=1", "--module=2").status).toBe(2);
});

test("only all of them may replace the file", () => {
  expect(run("graphs.0", "--module=1", "-o", "graphs.0").stderr).toContain("would lose its other modules");
  expect(run("graphs.0", "-o", "graphs.0").status).toBe(0);
});

test.each([
  ["its other modules", "extract", "graphs.0", "y", "--module=1"],
  ["its other modules", "reduce", "graphs.0", "--test=false", "--module=1"],
  ["the functions that --entry leaves out", "graphs.0", "--entry=main"],
])("-o does not lose %s: %s", (lost, ...args) => {
  const text = args.includes("--entry=main") ? "func.func @main() { return }\nfunc.func @f() { return }" : GRAPHS;
  const folder = scratch({ "graphs.0": text });
  expect(folder.run(...args, "-o", "graphs.0").stderr).toContain(`would lose ${lost}`);
  expect(readFileSync(folder.path("graphs.0"), "utf8")).toBe(text);
});

test("a protobuf holds one", () => {
  expect(run("graphs.0", "-o", "all.pb")).toMatchObject({ status: 1, stderr: expect.stringContaining("holds one") });
});

describe("diff", () => {
  test("compares each with the one before", () => {
    const { status, stdout } = run("diff", "graphs.0");
    const [second, third] = stdout.split("\n\n== ");
    expect(status).toBe(1);
    expect(second).toMatch(/^== module 2 \(b\), at line 32, against module 1\n[^]*graphs.0:36/);
    expect(third).toMatch(new RegExp(`^module 3 .*\nThe modules are equal.*${OUTSIDE}`));
    expect(JSON.parse(run("diff", "graphs.0", "--json").stdout)).toMatchObject([
      { module: 2, equal: false },
      { module: 3, equal: true },
    ]);
  });

  test.each([
    [["graphs.0", "--module=3"], 0],
    [["graphs.0", "--module=2"], 1],
    [["graphs.0", "--module=3", "--module=1"], 1],
    [["graphs.0", "abs.hlo", "--module=b"], 0],
    [["abs.hlo", "graphs.0", "--module=a"], 1],
    [["graphs.0", "graphs.0", "--module=2", "--module=3"], 0],
    [["abs.hlo"], 2],
  ])("%j exits with %i", (args, status) => {
    const result = run("diff", ...args);
    expect([result.status, result.stderr.includes(OUTSIDE)]).toEqual([status, status === 0]);
  });
});
