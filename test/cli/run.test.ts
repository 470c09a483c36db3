import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { readNpy, writeNpy } from "../../src/formats/npy.js";
import { unpackNpz, writeNpz } from "../../src/formats/npz.js";
import { literalFromJSON, parseLiteral, printLiteral } from "../../src/index.js";
import { NATIVE_TARGETS } from "../engine/harness.js";
import { hloOpt, scratch } from "./harness.js";

const example = (name) => resolve(`examples/${name}.hlo`);
const AXPY = example("scale-and-add");
const [A, X, Y] = ["f32[] 2", "f32[3] {1, 2, 3}", "f32[3] {10, 20, 30}"].map((text) => parseLiteral(text));
const ARGS = ["--arg", "2", "--arg", "f32[3] {1, 2, 3}", "--arg", "{10, 20, 30}"];
const RESULT = "f32[3] {12, 24, 36}\n";
const PAIR = "ENTRY e {\n p = (s4[2], bf16[]) parameter(0)\n ROOT c = (s4[2], bf16[]) copy(p)\n}";
const run = (...args) => hloOpt(["run", ...args]);

describe("arguments", () => {
  test.each(["wasm", "interp"])("as literals, on %s", (engine) => {
    expect(run(AXPY, ...ARGS, "--engine", engine)).toEqual({ status: 0, stdout: RESULT, stderr: "" });
  });

  test("from .npy files, and from a .npz by name or by number", () => {
    const numbered = zipSync({ "arr_2.npy": writeNpy(Y), "arr_0.npy": writeNpy(A), "arr_1.npy": writeNpy(X) });
    const { run } = scratch({ "x.npy": writeNpy(X), "all.npz": numbered });
    expect(run("run", AXPY, "--arg=2", "--arg=x.npy", "--arg={10, 20, 30}").stdout).toBe(RESULT);
    expect(run("run", AXPY, "--args=all.npz").stdout).toBe(RESULT);
    expect(run("run", AXPY, "--args", resolve("test/formats/fixtures/named.npz")).stdout).toBe(RESULT);
  });

  test("random ones follow the seed, and it says so", () => {
    const [first, again, other] = ["1", "1", "2"].map((seed) => run(AXPY, "--seed", seed, "--engine=interp"));
    expect(first.stderr).toContain("random, from --seed 1");
    expect(again.stdout).toBe(first.stdout);
    expect(other.stdout).not.toBe(first.stdout);
  });

  test.each([
    [["--arg=2"], "parameter 1 (%x), f32[3], is missing"],
    [[...ARGS, "--arg=1"], "takes 3 arguments, but got 4"],
    [["--arg=2", "--arg={1, 2}"], "--arg for parameter 1 (%x):1:6: error"],
    [["--arg=2", "--arg=f64.npy", "--arg={1, 2, 3}"], "parameter 1 (%x): expected f32[3], but got f64[3]"],
    [["--arg=cut.npy"], "cut.npy, for parameter 0 (%a): error: f32[] takes 4 bytes, but it holds 3"],
    [["--args=two.npz"], "two.npz holds 2: parameter 2 (%y), f32[3], is missing"],
    [["--args=some.npz"], "has no array for parameter 0 (%a)"],
    [
      ["--args=zeros.npz", "--max-file-size=10k"],
      "unpacked, is over the limit of 10240 bytes on a file; --max-file-size",
    ],
  ])("%j is refused", (args, message) => {
    const files = {
      "f64.npy": writeNpy(parseLiteral("f64[3] {1, 2, 3}")),
      "cut.npy": writeNpy(A).subarray(0, -1),
      "two.npz": writeNpz({ arr_0: A, arr_1: X }),
      "some.npz": zipSync({ "b.npy": writeNpy(A), "x.npy": writeNpy(X), "y.npy": writeNpy(Y) }),
      "zeros.npz": zipSync({ "a.npy": new Uint8Array(20_000) }),
    };
    expect(scratch(files).run("run", AXPY, ...args)).toEqual({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});

describe("results", () => {
  test.each(["npy", "npz", "json", "txt"])("a packed .%s file reads back", (format) => {
    const { run } = scratch();
    expect(run("run", AXPY, ...ARGS, "-o", `out.${format}.gz`).status).toBe(0);
    expect(run("run", AXPY, ...ARGS, "--expect", `out.${format}.gz`).status).toBe(0);
  });

  test("a .json file comes back as an argument, and as the results of several devices", () => {
    const { run } = scratch({ "pair.hlo": PAIR });
    run("run", "pair.hlo", "--arg=({-3, 4}, 1.5)", "-o", "r.json");
    expect(run("run", "pair.hlo", "--arg=r.json").stdout).toBe("(\n  s4[2] {-3, 4},\n  bf16[] 1.5\n)\n");
    run("run", "pair.hlo", "--replicas=2", "-o", "all.json");
    expect(run("run", "pair.hlo", "--replicas=2", "--expect=all.json").status).toBe(0);
    expect(run("run", "pair.hlo", "--replicas=2", "--expect=all.json", "--seed=1").stderr).toContain("expected");
  });

  test.each([
    ["{", "it is not JSON"],
    ["[1, 2]", "a value in JSON is"],
    ['{"type": "f32", "dims": [-1], "data": ""}', '"dims" must be'],
    ['{"type": "f32", "dims": [], "data": "?"}', '"data" must be base64'],
  ])("the .json file %s is refused", (text, message) => {
    expect(scratch({ "r.json": text }).run("run", AXPY, "--arg=r.json").stderr).toContain(`r.json: error: ${message}`);
  });

  test.each([
    ["{1e-7, -2e-7, 3e-7}", "{-1e-7, 2e-7, -3e-7}", 1],
    ["{0.5, -1e9, -1e9}", "{-0.5, -1e9, -1e9}", 1],
    ["{1e-7, 3, 3}", "{-1e-7, 3, 3}", 1],
    ["{1e-7, -2e-7, 3e-7}", "{1.0001e-7, -2e-7, 3e-7}", 0],
  ])("--expect with %s for %s exits with %i", (got, want, status) => {
    const { run } = scratch({ "m.hlo": "x = f32[3] parameter(0)", "want.txt": want });
    expect(run("run", "m.hlo", `--arg=${got}`, "--expect=want.txt", "--engine=interp").status).toBe(status);
  });

  test("--expect allows for a result that is nothing but rounding noise, and for no more", () => {
    const { run } = scratch({
      "m.hlo": `x = f32[64] parameter(0)  y = f32[64] parameter(1)
        s = f32[64] add(x, y)  d = f32[64] subtract(s, y)  r = f32[64] subtract(d, x)`,
      "zeros.txt": `{${Array(64).fill(0).join()}}`,
      "small.txt": `{${Array(64).fill(1e-5).join()}}`,
    });
    const [zeros, small] = ["zeros", "small"].map((name) => run("run", "m.hlo", `--expect=${name}.txt`, "--json"));
    expect(JSON.parse(zeros.stdout).outputs[0].maxAbsoluteError).toBeGreaterThan(0);
    expect([zeros.status, small.status]).toEqual([0, 1]);
  });

  test("--expect allows for the noise beside a spectrum's peak", () => {
    const { run } = scratch({ "m.hlo": "x = c64[2] parameter(0)", "want.txt": "{(60, 0), (-4e-7, 1e-7)}" });
    const statusOf = (value) => run("run", "m.hlo", `--arg={(60, 0), (${value}, 0)}`, "--expect=want.txt").status;
    expect([0, 1e-3].map(statusOf)).toEqual([0, 1]);
  });

  test("a file that cannot be written is refused before the run", () => {
    expect(scratch().run("run", AXPY, ...ARGS, "--trace=add", "-o", "nowhere/out.npy")).toEqual({
      status: 1,
      stdout: "",
      stderr: "error: cannot write nowhere/out.npy: no such file or directory\n",
    });
  });

  test("as JSON and as .npy", () => {
    expect(`${printLiteral(literalFromJSON(JSON.parse(run(AXPY, ...ARGS, "--json").stdout)))}\n`).toBe(RESULT);
    const folder = scratch();
    expect(folder.run("run", AXPY, ...ARGS, "-o", "out.npy").stdout).toBe("");
    expect(`${printLiteral(readNpy(readFileSync(folder.path("out.npy"))))}\n`).toBe(RESULT);
  });

  test("a tuple goes to a .npz, and comes back as an argument", () => {
    const { run, path } = scratch({ "pair.hlo": PAIR });
    run("run", "pair.hlo", "--arg=({-3, 4}, 1.5)", "-o", "out.npz");
    expect([...unpackNpz(readFileSync(path("out.npz")), Infinity).keys()]).toEqual(["arr_0", "arr_1"]);
    expect(run("run", "pair.hlo", "--arg=out.npz").stdout).toBe("(\n  s4[2] {-3, 4},\n  bf16[] 1.5\n)\n");
    expect(run("run", "pair.hlo", "-o", "out.npy").stderr).toContain("write a .npz file");
  });

  test("a large one is summarised", () => {
    const { stdout } = hloOpt(["run", "-"], { input: "ENTRY e { ROOT i = s32[1001] iota(), iota_dimension=0 }" });
    expect(stdout).toBe("s32[1001] {0, 1, 2, ..., 998, 999, 1000} min=0 max=1000 mean=500 nan=0 inf=0\n");
  });

  test("--expect holds it to a file, within a tolerance", () => {
    const { run } = scratch({ "want.npy": writeNpy(parseLiteral("f64[3] {12, 24.5, 36}")) });
    const failed = run("run", AXPY, ...ARGS, "--expect=want.npy");
    expect(failed).toMatchObject({ status: 1, stderr: expect.stringContaining("result[1] is 24, expected 24.5") });
    expect(run("run", AXPY, ...ARGS, "--expect=want.npy", "--atol=0.5").status).toBe(0);
  });

  test("--profile names the instructions of each kernel", () => {
    const { stdout, stderr } = run(AXPY, ...ARGS, "--profile", "--threads=2");
    expect(stdout).toBe(RESULT);
    expect(stderr).toMatch(/kernel +instructions\n.*%scaled %sum\n/);
  });

  test("--profile says which code ran, and without native code the result is the same", () => {
    const input = "x = f32[600,600] parameter(0)\nROOT y = f32[600,600] exponential(x)";
    const profiled = (flags, env) => hloOpt(["run", "-", "--profile", "--json", ...flags], { input, env });
    const usual = profiled([]);
    expect(usual.stderr).toMatch(new RegExp(` ${NATIVE_TARGETS.at(-1) ?? "wasm"} +loop`));
    for (const { stdout, stderr } of [profiled(["--no-native"]), profiled([], { NODE_OPTIONS: "--no-addons" })]) {
      expect(stderr).toMatch(/ wasm +loop/);
      expect(stdout === usual.stdout).toBe(true);
    }
  });

  test("the command ends cleanly while its workers are still starting", () => {
    const input = `x = f32[400,400] parameter(0)
      ROOT d = f32[400,400] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}`;
    const statuses = Array.from({ length: 5 }, () => hloOpt(["run", "-", "--threads=16"], { input }).status);
    expect(statuses).toEqual([0, 0, 0, 0, 0]);
  });
});

describe.each(["wasm", "interp"])("limits on %s", (engine) => {
  const refusal = (input, ...args) => {
    const { status, stderr } = hloOpt(["run", "-", "--engine", engine, ...args], { input });
    expect(status).toBe(1);
    return stderr;
  };

  test("memory", () => {
    const huge = "ENTRY e { x = f32[] constant(1)\n ROOT y = f32[1000000,1000000] broadcast(x), dimensions={} }";
    expect(refusal(huge)).toMatch(/^<stdin>:2:.*over the memory limit.*--max-memory raises it/);
    expect(refusal("ENTRY e { x = f32[1000] parameter(0) }", "--max-memory=1k")).toContain("memory limit of 1024");
  });

  test("time", () => {
    const endless = `always { s = s32[] parameter(0)\n ROOT t = pred[] constant(true) }
      twice { s = s32[] parameter(0)\n ROOT t = s32[] add(s, s) }
      ENTRY e { x = s32[] constant(1)\n ROOT w = s32[] while(x), condition=always, body=twice }`;
    expect(refusal(endless, "--timeout=0.05")).toContain("timed out after 0.05 s; --timeout");
  });

  test("an elided constant needs --fill-elided", () => {
    const input = "ENTRY e { ROOT c = f32[20] constant({...}) }";
    expect(refusal(input)).toContain("--fill-elided");
    expect(hloOpt(["run", "-", "--engine", engine, "--fill-elided"], { input }).stdout).toMatch(/^f32\[20\] \{/);
  });

  test("an ill-shaped module under --no-verify", () => {
    const input = "ENTRY e { x = f32[] constant(1)\n t = (f32[]) tuple(x)\n ROOT y = f32[] dot(t, x) }";
    expect(refusal(input, "--no-verify")).toMatch(/^<stdin>:3:\d+: error: dot %y/);
  });
});

describe("debugging", () => {
  const SCAN = [example("nan-in-scan"), "--arg={10, 5}"];

  test("--find-nan shows the element, the operand, the source line and the iteration", () => {
    const { status, stdout } = run(...SCAN, "--arg={1, 2, 3, 1}", "--find-nan");
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /%log.1 .* makes a NaN\n[^]*%log.1\[1\] = nan\n.*%sub.3\[1\] = -1\n.*nan-in-scan.py:9 [^]*iteration 2 \(the 3rd\)/,
    );
  });

  test("--find-inf=first and --trace give JSON", () => {
    const { finding, trace } = JSON.parse(
      run(...SCAN, "--arg={1, 4, 0, 0}", "--find-inf=first", "--trace=subtract", "--json").stdout,
    );
    expect(finding).toMatchObject({ kind: "inf", value: "-inf", stack: [{}, { iteration: 1 }] });
    expect(trace.map(({ min }) => min)).toEqual([4, 0]);
  });

  test("a clean run says so, and gives its result", () => {
    expect(run(AXPY, ...ARGS, "--find-nan")).toEqual({
      status: 0,
      stdout: RESULT,
      stderr: "No instruction makes a NaN.\n",
    });
  });

  test("two files run on the same arguments, in whatever float types they take", () => {
    const { run } = scratch({ "bf16.hlo": readFileSync(AXPY, "utf8").replaceAll("f32", "bf16") });
    const args = ["run", AXPY, "bf16.hlo", "--arg=1", "--arg={1, 2, 256}", "--arg={1, 1, 1}"];
    expect(JSON.parse(run(...args, "--json").stdout).outputs).toMatchObject([
      { maxAbsoluteError: 1, mismatches: 1, count: 3 },
    ]);
    expect(run(...args, "--rtol=1e-3")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("result[2] is 256, expected 257"),
    });
  });

  test("--compare-passes reports each output's error", () => {
    const args = [
      "--arg=1",
      "--arg={1, 2, 256}",
      "--arg={1, 1, 1}",
      "--compare-passes=element_type_converter{from=f32,to=bf16}",
    ];
    expect(run(AXPY, ...args).stdout).toMatch(/\nresult +f32\[3\] +1 +0.00389 +1 of 3\n$/);
  });

  test("--precision-report ranks instructions", () => {
    expect(run(example("cancellation"), "--precision-report").stdout).toMatch(/removed if wide.*\n.*%square_mean/);
  });
});
