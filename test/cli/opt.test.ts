import { spawnSync } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { parseModule, printModule } from "../../src/index.js";
import { BIN, hloOpt, onStdin, scratch } from "./harness.js";

const ADD = `HloModule m
ENTRY e {
  x = bf16[12] parameter(0), metadata={op_name="x"}
  c = bf16[12] constant({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})
  t = (bf16[12]) tuple(c)
  g = bf16[12] get-tuple-element(t), index=0
  ROOT y = bf16[12] add(x, g)
}
`;
const PRINTED = printModule(parseModule(ADD));
const ILL_SHAPED = "ENTRY e {\n  x = f32[3] parameter(0)\n  y = f32[2] negate(x)\n  ROOT z = f32[4] abs(x)\n}";
const chain = (length) =>
  `ENTRY e {\nv0 = f32[] parameter(0)\n${Array.from({ length }, (_, i) => `v${i + 1} = f32[] abs(v${i})\n`).join("")}}`;

describe("reading", () => {
  test("stdin, gzipped and as saved on Windows", () => {
    expect(onStdin(gzipSync(`\ufeff${ADD.replaceAll("\n", "\r\n")}`))).toEqual({
      status: 0,
      stdout: PRINTED,
      stderr: "",
    });
  });

  test("bytes that are not UTF-8 get a warning", () => {
    expect(onStdin(Buffer.from(ADD.replace('"x"', '"é"'), "latin1")).stderr).toContain("not all UTF-8: from line 3");
  });

  test.each([
    ["a module", ["wide.txt"]],
    ["a rank table", ["m.hlo", "--passes=dce", "--topology=wide.txt"]],
    ["an argument", ["run", "m.hlo", "--arg=wide.txt"]],
    ["a plugin", ["m.hlo", "--passes=dce", "--plugin=wide.txt"]],
  ])("UTF-16 is named as the fault of %s", (_, args) => {
    const { run } = scratch({ "m.hlo": ADD, "wide.txt": Buffer.from("\ufeff2\r\n", "utf16le") });
    expect(run(...args).stderr).toBe("wide.txt:1:1: error: this text is in UTF-16 or UTF-32; save it as UTF-8\n");
  });

  test("every fault has its place, its line and a caret, and nothing is written", () => {
    const { run, path } = scratch({ "bad.hlo": ILL_SHAPED, "out.hlo": "old" });
    const { status, stdout, stderr } = run("bad.hlo", "-o", "out.hlo");
    expect([status, stdout, readFileSync(path("out.hlo"), "utf8")]).toEqual([1, "", "old"]);
    expect(stderr).toMatch(
      /^bad.hlo:3:3: error: negate %y: .*\n {2}y = f32\[2\] negate\(x\)\n {2}\^\nbad.hlo:4:\d+: error: abs %z/,
    );
    expect(run("bad.hlo", "--no-verify").status).toBe(0);
  });

  test("a long line is shown around the fault", () => {
    const [, line, caret] = onStdin(`ENTRY e { c = s32[999] constant({${"1, ".repeat(500)}?}) }`).stderr.split("\n");
    expect(line.length).toBeLessThan(170);
    expect(line[caret.indexOf("^")]).toBe("?");
  });

  test.each([
    [["missing.hlo"], 1, "cannot read missing.hlo: no such file or directory"],
    [["cut.gz"], 1, "cannot unpack cut.gz: unexpected end of file"],
    [["m.hlo", "-o", "no/out.hlo"], 1, "cannot write no/out.hlo: no such file or directory"],
    [["m.hlo", "--max-file-size=100"], 1, "m.hlo is over the limit of 100 bytes on a file; --max-file-size raises it"],
    [["spaces.gz", "--max-file-size=1M"], 1, "spaces.gz, unpacked, is over the limit of 1048576 bytes"],
    [["rnu", "m.hlo"], 2, 'did you mean "run"?'],
    [["m.hlo", "--stage=ptx"], 2, "the choices are: hlo"],
    [["m.hlo", "--format=riegeli"], 2, "The formats of a module are: hlo"],
    [["m.hlo", "--check"], 2, "--check needs --passes"],
    [["m.hlo", "--split-input-file=maybe"], 2, "takes true or false"],
  ])("%j is refused in one line", (args, status, message) => {
    const files = { "m.hlo": ADD, "cut.gz": gzipSync(ADD).subarray(0, 40), "spaces.gz": gzipSync(" ".repeat(2 ** 21)) };
    const result = scratch(files).run(...args);
    expect(result).toEqual({ status, stdout: "", stderr: expect.stringContaining(message) });
    expect(result.stderr).toMatch(/^error: .*\n$/);
  });

  test("a module that cannot fit in Node's heap is refused", () => {
    const env = { ...process.env, NODE_OPTIONS: "--max-old-space-size=48" };
    const { status, stderr } = hloOpt(["-"], { input: chain(60_000), env });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^error: .*--max-old-space-size=\d+ raises it\n$/)]);
  });
});

describe("writing", () => {
  test("-o may name the input, and keeps a link and the file's mode", () => {
    const { run, path, folder } = scratch({ "m.hlo": ADD });
    chmodSync(path("m.hlo"), 0o600);
    symlinkSync("m.hlo", path("link.hlo"));
    expect(run("link.hlo", "--o=link.hlo").status).toBe(0);
    expect(readFileSync(path("m.hlo"), "utf8")).toBe(PRINTED);
    expect([lstatSync(path("link.hlo")).isSymbolicLink(), statSync(path("m.hlo")).mode & 0o777]).toEqual([true, 0o600]);
    expect(readdirSync(folder)).toEqual(["link.hlo", "m.hlo"]);
  });

  test("-o with a name that ends in .gz writes gzip", () => {
    const { run, path } = scratch({ "m.hlo.gz": gzipSync(ADD) });
    run("m.hlo.gz", "-o", "m.hlo.gz");
    expect(gunzipSync(readFileSync(path("m.hlo.gz"))).toString()).toBe(PRINTED);
  });

  test("a slow pipe gets all of a large output, and a closed one is quiet", () => {
    const input = chain(5000);
    const piped = (reader) =>
      spawnSync("sh", ["-c", `"$0" "$1" - | ${reader}`, process.execPath, BIN], { input, encoding: "utf8" });
    expect(piped("(dd bs=1 count=1000 2>/dev/null; cat)").stdout).toBe(printModule(parseModule(input)));
    expect(piped("head -c 9")).toMatchObject({ stdout: "HloModule", stderr: "" });
  });
});

describe("XLA's flags", () => {
  test("choose how to print, and others are ignored with a warning", () => {
    const { stdout, stderr } = onStdin(
      ADD,
      "--xla_dump_large_constants=false",
      "--xla_dump_disable_metadata",
      "--xla_dump_compact_gte=true",

      "--xla_dump_hlo_as_long_text=false",
      "--xla_gpu_autotune_level=0",
      "--platform=transforms",
      "--stage=hlo",
      "--format=hlo",
    );
    expect(stdout).toContain("constant({...})");
    expect(stdout).toContain("add(x, t#0)");
    expect(stdout).not.toContain("metadata");
    expect(stderr).toBe("warning: --xla_gpu_autotune_level is ignored\n");
  });

  test("--split-input-file treats each piece by itself, and counts lines from the file's start", () => {
    expect(onStdin(`// RUN: hlo-opt\n// -----\n${ADD}// -----\n${ADD}`, "--split-input-file").stdout).toBe(
      `${PRINTED}\n${PRINTED}`,
    );
    expect(onStdin(`${ADD}// -----\n${ILL_SHAPED}`, "--split-input-file").stderr).toMatch(
      /^<stdin>:12:3: .*\n.*\n.*\n<stdin>:13:/,
    );
  });

  test("the lists", () => {
    expect(hloOpt(["--list-stages"]).stdout).toBe("hlo\n");
    const { stdout } = hloOpt(["--list-passes"]);
    expect(stdout).toMatch(/^[\w,-]+,dce,[\w,-]+\n$/);
    expect(onStdin("ENTRY e { x = f32[] parameter(0) }", `--passes=${stdout.trim()}`)).toMatchObject({
      status: 0,
      stderr: "",
    });
    expect(hloOpt(["--help-passes"]).stdout).toMatch(/element_type_converter\n.*\n +\{from\} .*\(default: bf16\)/);
  });

  test("--xla_dump_to names its files as XLA does, and a disabled pass does not run", () => {
    const { run, path } = scratch({ "m.hlo": ADD });
    const flags = [
      "--xla_dump_to=dump",
      "--xla_dump_hlo_pass_re=.*",
      "--xla_gpu_autotune_level=2",
      "--xla_disable_hlo_passes=element-type-converter",
    ];
    const { stdout } = run("m.hlo", "--passes=cse,tuple-simplifier,fixpoint(element_type_converter),cse", ...flags);
    expect(readdirSync(path("dump"))).toEqual([
      "module_0000.m.0000.transforms_pipeline.after_pipeline-start.before_cse.txt",
      "module_0000.m.0001.transforms_pipeline.after_tuple-simplifier.before_cse.txt",
      "module_0000.m.after_optimization.txt",
      "module_0000.m.before_optimization.txt",
      "module_0000.m.debug_options",
    ]);
    expect(readFileSync(path("dump/module_0000.m.debug_options"), "utf8")).toBe(
      'xla_gpu_autotune_level: 2\nxla_disable_hlo_passes: "element-type-converter"\nxla_dump_to: "dump"\nxla_dump_hlo_pass_re: ".*"\n',
    );
    expect(readFileSync(path("dump/module_0000.m.after_optimization.txt"), "utf8")).toBe(stdout);
    expect(stdout).not.toContain("convert");
  });
});
