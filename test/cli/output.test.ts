import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, lstatSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseModule, printModule } from "../../src/index.js";
import { BIN, hloOpt, scratch } from "./harness.js";

const LOG = "x = f32[2] parameter(0)\nn = f32[2] negate(x)\nl = f32[2] log(n)";
const PRINTED = printModule(parseModule(LOG));
const read = (path) => readFileSync(path, "utf8");

/** Runs a shell's line in which `$0 $1` is the command. */
const shell = (line, cwd) => spawnSync("sh", ["-c", line, process.execPath, BIN], { cwd, encoding: "utf8" });

describe("with nobody reading stdout", () => {
  async function unread(folder, args) {
    const child = spawn(process.execPath, [BIN, ...args], { cwd: folder, stdio: ["ignore", "pipe", "ignore"] });
    child.stdout.destroy();
    return (await once(child, "exit"))[0];
  }

  test.each([
    ["run m.hlo --arg={-1,-1} --expect=ones.txt", 1],
    ["run m.hlo --arg={1,1} --find-nan --trace=.", 1],
    ["diff m.hlo tests/a.hlo", 1],
    ["test tests", 1],
    ["m.hlo", 0],
  ])("%s still exits with %i", async (line, status) => {
    const { folder } = scratch({ "m.hlo": LOG, "ones.txt": "{1, 1}", "tests/a.hlo": "x = f32[] parameter(0)" });
    expect(await unread(folder, line.split(" "))).toBe(status);
  });

  test("a run still writes its file", async () => {
    const { folder, path } = scratch({ "m.hlo": LOG });
    expect(await unread(folder, ["run", "m.hlo", "--arg={-1,-1}", "--trace=.", "-o", "out.txt"])).toBe(0);
    expect(read(path("out.txt"))).toBe("f32[2] {0, 0}\n");
  });
});

test.each([
  ["run", "m.hlo", "--expect", ""],
  ["run", "m.hlo", "--compare-passes="],
  ["run", "m.hlo", "--arg", ""],
  ["run", "m.hlo", ""],
  ["reduce", "m.hlo", "--test", " "],
  ["m.hlo", "-o", ""],
  ["m.hlo", "--passes", "", "--check"],
])("an empty value is refused: %s %s %s", (...args) => {
  expect(scratch({ "m.hlo": LOG }).run(...args)).toMatchObject({ status: 2, stdout: "" });
});

describe.skipIf(process.platform === "win32")("-o", () => {
  test.each([
    ["/dev/fd/1", ">>"],
    ["/dev/fd/2", "2>>"],
    ["/dev/fd/3", "3>>"],
    ["link", "2>>"],
  ])("%s adds to the log that the shell opened with %s", (output, redirection) => {
    const { folder, path } = scratch({ "m.hlo": LOG, log: "earlier\n" });
    symlinkSync("/dev/fd/2", path("link"));
    expect(shell(`"$0" "$1" m.hlo -o ${output} ${redirection} log`, folder).status).toBe(0);
    expect(read(path("log"))).toBe(`earlier\n${PRINTED}`);
  });

  test("writes through a link to a file that is yet to be", () => {
    const { run, path } = scratch({ "m.hlo": LOG, "sub/keep": "" });
    symlinkSync("../new.hlo", path("sub/link"));
    expect(run("m.hlo", "-o", "sub/link").status).toBe(0);
    expect([lstatSync(path("sub/link")).isSymbolicLink(), read(path("new.hlo"))]).toEqual([true, PRINTED]);
  });

  test.each(["short", "long ".repeat(200)])("writes a writable file in a read-only folder: %#", (old) => {
    const { folder, path } = scratch({ "m.hlo": LOG, "locked/out.hlo": old });
    chmodSync(path("locked"), 0o555);
    onTestFinished(() => chmodSync(path("locked"), 0o755));
    // Root heeds permissions only without its capabilities.
    const prefix = process.getuid() === 0 ? "setpriv --bounding-set=-all" : "";
    expect(shell(`${prefix} "$0" "$1" m.hlo -o locked/new.hlo`, folder).stderr).toContain("permission denied");
    expect(shell(`${prefix} "$0" "$1" m.hlo -o locked/out.hlo`, folder)).toMatchObject({ status: 0, stderr: "" });
    expect(read(path("locked/out.hlo"))).toBe(PRINTED);
  });

  /** Presses Ctrl-C when the temporary file is about to be renamed. */
  const INTERRUPTER = `const fs = require("node:fs");
    const { renameSync } = fs;
    fs.renameSync = (...paths) => (process.kill(process.pid, "SIGINT"), renameSync(...paths));
    require("node:module").syncBuiltinESMExports();`;

  test.each(["m.hlo -o out", "run m.hlo --checkpoint out --suspend-after 0", "reduce m.hlo --test false -o out"])(
    "Ctrl-C during the write of %s ends the command, and leaves the file and nothing else",
    (line) => {
      const { folder, path } = scratch({ "m.hlo": LOG, "interrupt.cjs": INTERRUPTER });
      const args = ["--require", path("interrupt.cjs"), BIN, ...line.split(" ")];
      const { status, signal } = spawnSync(process.execPath, args, { cwd: folder });
      expect(["SIGINT", 130]).toContain(signal ?? status);
      expect(readdirSync(folder)).toEqual(["interrupt.cjs", "m.hlo", "out"]);
    },
  );

  test("reduce writes to a stream only its last result", () => {
    const { folder } = scratch({ "m.hlo": LOG });
    const { stdout } = hloOpt(["reduce", "m.hlo", "--test=false", "-o", "/dev/fd/1"], { cwd: folder });
    expect(stdout.match(/HloModule/g)).toHaveLength(1);
  });
});
