// The compiled code that the command keeps, in a copy of the package.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "./harness.js";

const MODULE = "ENTRY m { x = f32[] parameter(0) n = f32[] negate(x) ROOT r = f32[] negate(n) }";

function install() {
  const { folder, path } = scratch();
  const filter = (file) => !/\.(cache|tmp)$|dist.types/.test(file);
  for (const name of ["bin", "dist", "package.json"]) cpSync(name, path(name), { recursive: true, filter });
  const chunks = path("dist/chunks");
  return {
    folder,
    chunks,
    caches: () => readdirSync(chunks).flatMap((name) => (/\.(cache|tmp)$/.test(name) ? [join(chunks, name)] : [])),
    expectWorks: (flags = [], options = {}) => {
      const words = [...flags, path("bin/hlo-opt.js"), "-", "-O"];
      const { status, stdout, stderr } = spawnSync(process.execPath, words, {
        input: MODULE,
        encoding: "utf8",
        ...options,
      });
      expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
      expect(stdout).toContain("ROOT %x = f32[] parameter(0)");
    },
  };
}

test("the first run keeps the code, which only its owner may change, and the next accepts it", () => {
  const { caches, expectWorks } = install();
  expectWorks();
  expect(caches()).toHaveLength(1);
  const first = statSync(caches()[0]);
  expect(first.mode & 0o022).toBe(0);
  expectWorks();
  expect(caches().map((path) => statSync(path).ino)).toEqual([first.ino]);
});

test("code that is cut short, is damaged, or was made under other flags, is replaced", () => {
  const { caches, expectWorks } = install();
  expectWorks();
  const [own] = caches();
  expectWorks(["--no-opt"]);
  const foreign = readFileSync(caches().find((path) => path !== own));
  const damaged = readFileSync(own).fill(0, 200_000, 204_096);
  for (const bad of [readFileSync(own).subarray(0, 100_000), damaged, foreign, Buffer.alloc(0)]) {
    writeFileSync(own, bad);
    expectWorks();
    expect(readFileSync(own).equals(bad)).toBe(false);
  }
});

test("another release of Node keeps code of its own", () => {
  const { caches, expectWorks } = install();
  expectWorks();
  expectWorks(["--import", "data:text/javascript,Object.defineProperty(process,'version',{value:'v20.0.1'})"]);
  expect(caches()).toHaveLength(2);
});

test("a write that fails leaves nothing behind", () => {
  const { caches, expectWorks } = install();
  expectWorks();
  const [path] = caches();
  rmSync(path);
  mkdirSync(path);
  expectWorks();
  expect(caches()).toEqual([path]);
});

test.skipIf(!process.getuid)("an install that cannot be written runs without it", () => {
  const { folder, chunks, caches, expectWorks } = install();
  chmodSync(folder, 0o755);
  chmodSync(chunks, 0o555);
  try {
    // Root may write anywhere. It steps down once Node has started, since others may not be allowed to run that.
    const asNobody = ["--import", "data:text/javascript,process.setuid(65534)"];
    expectWorks(process.getuid() === 0 ? asNobody : [], { cwd: folder });
    expect(caches()).toEqual([]);
  } finally {
    chmodSync(chunks, 0o755);
  }
});
