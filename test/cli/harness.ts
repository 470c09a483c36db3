import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished } from "vitest";

export const BIN = resolve("bin/hlo-opt.js");

/** Runs the built command. */
export function hloOpt(args, options = {}) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...args], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    timeout: 100_000,
    ...options,
  });
  return { status, stdout, stderr };
}

/** A folder with these files that lasts for one test, and `hloOpt` run in it. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "hlo-opt-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return { folder, path: (name) => join(folder, name), run: (...args) => hloOpt(args, { cwd: folder }) };
}

/** Runs the main command on `input`. */
export const onStdin = (input, ...args) => hloOpt(["-", ...args], { input });
