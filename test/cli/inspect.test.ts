import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { disguise } from "../tools/disguise.js";
import { SAMPLE } from "../tools/view-samples.js";
import { scratch } from "./harness.js";
import { example } from "../support/modules.js";

const BLOCK = example("transformer-block");
const HUGE = "ENTRY main {\nx = f32[1000000,1000000] parameter(0)\nROOT y = f32[1000000,1000000] tanh(x)\n}";

describe("stats", () => {
  it("prints for a person, or as JSON", () => {
    const { run } = scratch({ "huge.hlo": HUGE });
    const { stdout } = run("stats", "huge.hlo");
    expect(stdout).toMatch(/peak memory +7\.28 TiB, at %y/);
    expect(stdout).toMatch(/%y +3\.64 TiB +f32\[1000000,1000000\] +tanh/);
    expect(JSON.parse(run("stats", "huge.hlo", "--json").stdout)).toMatchObject({ flops: 1e12 });
  });

  it("flags what it could not count, and refuses an unknown grouping", () => {
    const { run } = scratch({ "m.hlo": SAMPLE });
    expect(run("stats", "m.hlo", "--by", "op_name").stdout).toContain("No FLOPs are counted for");
    expect(run("stats", "m.hlo", "--by", "colour").status).toBe(2);
  });
});

describe("diff", () => {
  it("is silent, and exits 0, for a renamed copy", () => {
    const { run } = scratch({ "a.hlo": BLOCK, "b.hlo": disguise(BLOCK) });
    expect(run("diff", "a.hlo", "b.hlo")).toEqual({
      status: 0,
      stdout: "",
      stderr: expect.stringContaining("are equal"),
    });
  });

  it("shows a change with its lines and its source, and exits 1", () => {
    const { run } = scratch({ "a.hlo": BLOCK, "b.hlo": BLOCK.replace("direction=GE", "direction=GT") });
    const { status, stdout } = run("diff", "a.hlo", "b.hlo");
    const line = BLOCK.split("\n").findIndex((text) => text.includes("direction=GE")) + 1;
    expect(status).toBe(1);
    expect(stdout.split("\n").map((text) => text.trim())).toEqual([
      "changed  compare %ge.1",
      "direction: GE → GT",
      `in %main.8, a.hlo:${line} → b.hlo:${line}, from transformer-block.py:16`,
      "",
      "1 difference: 0 added, 0 removed, 1 changed",
      "",
    ]);
    expect(JSON.parse(run("diff", "a.hlo", "b.hlo", "--json").stdout)).toMatchObject({
      equal: false,
      differences: [{ kind: "changed", changes: [{ field: "direction", before: "GE", after: "GT" }] }],
    });
  });

  it("says that it could not compare elided constants", () => {
    const { run } = scratch({ "a.hlo": "ENTRY main {\nROOT c = f32[99] constant({...})\n}" });
    expect(run("diff", "a.hlo", "a.hlo")).toMatchObject({ status: 0, stderr: expect.stringContaining("1 constant") });
  });
});

describe("extract", () => {
  it("writes a module that reads back, or suggests a name", () => {
    const { run } = scratch({ "m.hlo": BLOCK });
    expect(run("extract", "m.hlo", "exp.1", "--depth", "1", "-o", "part.hlo").status).toBe(0);
    expect(JSON.parse(run("stats", "part.hlo", "--json").stdout).instructions).toBe(4);
    expect(run("extract", "m.hlo", "epx.1")).toMatchObject({ status: 1, stderr: expect.stringContaining('"exp.1"?') });
  });
});

describe("view", () => {
  it("takes the format from the file's name", () => {
    const { run, path } = scratch({ "m.hlo": SAMPLE });
    const starts = { "m.dot": "digraph", "m.svg": "<?xml", "m.html": "<!doctype html>" };
    for (const [file, start] of Object.entries(starts)) {
      expect(run("view", "m.hlo", "-o", file).status).toBe(0);
      expect(readFileSync(path(file), "utf8").startsWith(start)).toBe(true);
    }
    expect(run("view", "m.hlo", "-o", "m.png")).toMatchObject({ status: 2, stderr: expect.stringContaining(".svg") });
  });

  it("keeps the module's text from ending the element that holds it", () => {
    const { stdout } = scratch({ "m.hlo": SAMPLE }).run("view", "m.hlo", "--format", "html");
    expect(stdout.match(/<\/script|<!--|<img src/gi)).toEqual(["</script", "</script"]);
  });

  it("records no change in lines whose stack frames were only renumbered", () => {
    const text = BLOCK.replace("ROOT add.13", "add.13").replace("add.9 = ", "ROOT add.9 = ");
    const { stdout } = scratch({ "m.hlo": text }).run("view", "m.hlo", "--format", "html", "--passes", "dce");
    const [, dce] = JSON.parse(/json">(.*?)<\/script>/.exec(stdout)[1]).steps;
    expect(dce.delta.filter((part) => typeof part === "string")).toEqual([]);
  });
});
