import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { text as textOf } from "node:stream/consumers";
import { describe, expect, test, vi } from "vitest";
import { BIN, scratch } from "../cli/harness.js";
import { hasJax, PYTHON } from "../support/jax.js";

const DOUBLE = "x = f32[2] parameter(0)\nROOT y = add(x, x)";
const ENDLESS = `
  body { ROOT next = f32[] sine(f32[] parameter(0)) }
  condition { ROOT less = pred[] compare(f32[] parameter(0), f32[] constant(9)), direction=LT }
  ENTRY main { ROOT loop = f32[] while(f32[] constant(1)), condition=condition, body=body }`;
const ALL_REDUCE = `HloModule m, replica_count=2
  sum { ROOT s = add(s32[] parameter(0), s32[] parameter(1)) }
  ENTRY main { ROOT r = s32[] all-reduce(s32[] parameter(0)), replica_groups={}, to_apply=sum }`;
// XLA:CPU flushes the subnormal product to zero, and the interpreter keeps it.
const SUBNORMAL = `ENTRY main {
  x = f32[2] parameter(0)
  size = abs(x)
  tiny = multiply(size, size)
  ROOT order = log(tiny)
}`;
const DRAWN_AND_SUBNORMAL = `ENTRY main {
  x = f32[2] parameter(0)
  drawn = f32[8] rng(f32[] constant(0), f32[] constant(1)), distribution=rng_uniform
  tiny = multiply(x, x)
  order = log(tiny)
  ROOT both = tuple(drawn, order)
}`;

function onXla(text, ...flags) {
  return scratch({ "m.hlo": text }).run("run", "m.hlo", "--engine=xla", "--platform=cpu", ...flags);
}

/** A folder with a program that stands in for Python. */
function withPython(script, text = DOUBLE) {
  const project = scratch({ "m.hlo": text, python: `#!/bin/sh\n${script}\n` });
  chmodSync(project.path("python"), 0o755);
  return project;
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

describe("without JAX", () => {
  test("a missing Python is named", () => {
    const { status, stderr } = onXla(DOUBLE, "--python=no-such-python");
    expect([status, stderr]).toEqual([1, expect.stringMatching(/cannot start no-such-python.*--python or/)]);
  });

  test("an abort is cut down to its cause", () => {
    const log = "echo 'F0102 03:04:05.678 9 pass.cc:45] Check failed: x' >&2; echo '  @ 0x1234 stack' >&2";
    const project = withPython(`echo 'hlo-opt engine'; ${log}; kill -ABRT $$`);
    const { status, stderr } = project.run("run", "m.hlo", "--arg={1,2}", "--engine=xla", "--python=./python");
    expect([status, stderr]).toEqual([1, "error: XLA aborted with SIGABRT: pass.cc:45] Check failed: x\n"]);
  });

  test.each([
    [["--platform=cpu"], "need --engine=xla"],
    [["--engine=interp", "--against=interp"], "another engine"],
    [["--engine=xla", "--processes=2"], "a cluster needs all of"],
    [["--engine=xla", "--find-nan"], "watches a run of our own"],
  ])("%j is wrong usage", (flags, message) => {
    const { status, stderr } = scratch({ "m.hlo": DOUBLE }).run("run", "m.hlo", ...flags);
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  });

  test("the wasm engine suggests XLA before it reads arguments that it has no room for", () => {
    const project = scratch({ "m.hlo": "x = f32[40000,40000] parameter(0)\nROOT y = negate(x)" });
    const { stderr } = project.run("run", "m.hlo", "--max-memory=100G", "--arg=missing.npy");
    expect(stderr).toMatch(/over the 4 GiB.*--engine=xla/);
  });

  test("a result that is expected in vain is put down to an op with several right results", () => {
    const project = scratch({ "m.hlo": DRAWN_AND_SUBNORMAL });
    project.run("run", "m.hlo", "--arg={1,2}", "--seed=1", "-o", "out.npz");
    const expecting = (arg) => project.run("run", "m.hlo", arg, "--seed=2", "--expect=out.npz").stderr;
    expect(expecting("--arg={1,2}")).toMatch(/result\{0\}.*depends on rng %drawn/);
    expect(expecting("--arg={1,3}")).toMatch(/error: result\{1\}.*\)\n$/);
  });

  test("agreeing on nothing but NaNs is no pass, unless the arguments are the user's", () => {
    const positive = `x = f32[99] parameter(0)
      ROOT y = dot(f32[99] log(x), x), lhs_contracting_dims={0}, rhs_contracting_dims={0}`;
    const { run } = scratch({
      "positive.hlo": positive,
      "never.hlo": "ROOT y = sqrt(f32[] negate(f32[] abs(f32[] parameter(0))))",
    });
    expect(run("run", "positive.hlo", "--against=interp")).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("signs"),
    });
    expect(run("run", "never.hlo", "--against=interp")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("shows nothing"),
    });
    expect(run("run", "never.hlo", "--against=interp", "--arg=1").status).toBe(0);
  });

  test("our own engines can be timed, and set against each other", () => {
    const project = scratch({ "m.hlo": DOUBLE });
    expect(project.run("run", "m.hlo", "--runs=3").stderr).toMatch(/compile .* ms; 3 runs: best .* ms, median/);
    expect(project.run("run", "m.hlo", "--against=interp")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("0 of 2"),
    });
  });
});

describe.skipIf(!hasJax)("run --engine=xla", () => {
  test("runs a module, times it, and hands XLA its flags", () => {
    const project = scratch({ "m.hlo": DOUBLE });
    const flags = ["--arg={1,2}", "--runs=3", "--xla_dump_to=my dump"];
    const { stdout, stderr } = project.run("run", "m.hlo", "--engine=xla", ...flags);
    expect([stdout, stderr]).toEqual(["f32[2] {2, 4}\n", expect.stringMatching(/^compile .*3 runs: best/)]);
    expect(readdirSync(project.path("my dump")).join()).toContain("before_optimizations");
  });

  test("XLA's dumps have source lines only where the module has them", () => {
    const project = scratch({
      "m.hlo": `sum { ROOT s = add(f32[] parameter(0), f32[] parameter(1)) }
        ENTRY main {
          y = sine(f32[2] parameter(0)), metadata={source_file="mine.py" source_line=7}
          ROOT r = f32[] reduce(y, f32[] constant(0)), dimensions={0}, to_apply=sum
        }`,
    });
    project.run("run", "m.hlo", "--engine=xla", "--xla_dump_to=dump");
    const first = readdirSync(project.path("dump")).find((name) => name.endsWith("before_optimizations.txt"));
    const dump = readFileSync(project.path(`dump/${first}`), "utf8");
    expect(dump.match(/source_file="[^"]*"/g)).toEqual(['source_file="mine.py"']);
  });

  test.each([
    ["a timeout", ENDLESS, ["--timeout=1"], /^error: XLA did not finish within 1 s.*\n$/],
    ["an unknown flag", ENDLESS, ["--xla_nonsense=1"], /^error: XLA aborted.*--xla_nonsense=1\n$/],
    ["a refusal", 'ROOT c = f32[] custom-call(), custom_call_target="mine"', [], /\nerror: XLA refuses.*mine.*\n$/],
  ])("%s gets a short message", (_, text, flags, message) => {
    const { status, stderr } = onXla(text, ...flags);
    expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
  });

  test("a callback with results is refused, unless they may be made up", () => {
    const text = 'ROOT c = f32[2] custom-call(), custom_call_target="xla_ffi_python_cpu_callback"';
    const { status, stderr } = onXla(text);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/m.hlo:1:.*its results come from Python/)]);
    expect(onXla(text, "--fill-unknown").status).toBe(0);
  });

  test("an old JAX is refused by its version", () => {
    const older = `import jax, runpy, sys
jax.__version__, jax.__version_info__, jax.config.update = "0.4.30", (0, 4, 30), None
sys.path.insert(0, sys.argv[2].rpartition("/")[0])
runpy.run_path(sys.argv[2], run_name="__main__")`;
    const project = withPython(`exec "${PYTHON}" -B -c '${older}' "$@"`);
    const { stderr } = project.run("run", "m.hlo", "--engine=xla", "--python=./python");
    expect(stderr).toContain("this is JAX 0.4.30, and hlo-opt needs 0.9 or later");
  });

  test("Python ends when the command is killed", async () => {
    const project = withPython(`"${PYTHON}" "$@"; touch ended`, ENDLESS);
    const flags = ["--engine=xla", "--python=./python", "--xla_dump_to=dump"];
    const command = spawn(process.execPath, [BIN, "run", "m.hlo", ...flags], { cwd: project.folder });
    const sees = (name) => vi.waitFor(() => expect(readdirSync(project.folder)).toContain(name), 60_000);
    await sees("dump");
    expect(readdirSync(project.folder)).not.toContain("ended");
    command.kill("SIGKILL");
    await sees("ended");
  });

  test("two processes join as a cluster", async () => {
    const { folder } = scratch({ "m.hlo": ALL_REDUCE });
    const cluster = [`--coordinator=127.0.0.1:${await freePort()}`, "--processes=2", "--timeout=60"];
    const words = [BIN, "run", "m.hlo", "--engine=xla", "--platform=cpu", "--arg=3", "--arg=4", ...cluster];
    const start = (id) => spawn(process.execPath, [...words, `--process-id=${id}`], { cwd: folder });
    const outputs = await Promise.all([0, 1].map((id) => textOf(start(id).stdout)));
    expect(outputs).toEqual(Array(2).fill("device 0: s32[] 7\ndevice 1: s32[] 7\n"));
  });

  test("--against passes where the engines agree, and else names where they part", () => {
    expect(onXla(SUBNORMAL, "--against=interp", "--arg={1,2}").status).toBe(0);
    const { status, stdout } = onXla(SUBNORMAL, "--against=interp", "--arg={1e-20,2}");
    expect([status, stdout]).toEqual([1, expect.stringMatching(/%order in %main is the first to differ/)]);
  });

  test("an op with several right results is named as such, and hides no other difference", () => {
    const alone = onXla(DRAWN_AND_SUBNORMAL, "--against=interp", "--arg={1,2}");
    expect(alone.stdout).toMatch(/%drawn in %main is the first.*more than one right result/s);
    expect(alone.stderr).toMatch(/result\{0\}.*need not be a fault, since it depends on rng %drawn/);

    const project = scratch({ "m.hlo": DRAWN_AND_SUBNORMAL });
    const flags = ["--engine=xla", "--platform=cpu", "--against=interp", "--arg={1e-20,2}"];
    expect(project.run("run", "m.hlo", ...flags).stdout).toContain("%order in %main is the first");
    project.run("reduce", "m.hlo", ...flags, "-o", "small.hlo");
    expect(readFileSync(project.path("small.hlo"), "utf8")).toContain("log(");
  });

  test("reduce keeps the difference, and arguments that show it", () => {
    const project = scratch({ "m.hlo": SUBNORMAL });
    const engines = ["--engine=xla", "--platform=cpu", "--against=interp"];
    expect(project.run("reduce", "m.hlo", ...engines, "--arg={1e-20,2}", "-o", "small.hlo").status).toBe(0);
    expect(readFileSync(project.path("small.hlo"), "utf8")).not.toContain("abs(");
    const again = project.run("run", "small.hlo", ...engines, "--args=small.hlo.args.npz");
    expect([again.status, again.stdout]).toEqual([1, expect.stringContaining("first to differ")]);
  });
});
