import { expect, test } from "vitest";
import { scratch } from "./harness.js";

const entry = (...lines) => `ENTRY e {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;

test("the span is underlined, and a note has its own place", () => {
  const { run } = scratch({ "m.hlo": entry("twice = f32[] constant(0)", "twice = f32[] constant(1)") });
  expect(run("m.hlo").stderr).toBe(`m.hlo:3:3: error: twice is defined twice
  twice = f32[] constant(1)
  ^~~~~
m.hlo:2:3: note: the first is here
  twice = f32[] constant(0)
  ^~~~~
`);
});

test("of two modules, the one at fault is named, with the flag that helps", () => {
  const { run } = scratch({
    "a.hlo": entry("c = f32[2] constant({...})"),
    "b.hlo": entry("c = f32[2] constant({1, 2})"),
  });
  for (const files of [
    ["a.hlo", "b.hlo"],
    ["b.hlo", "a.hlo"],
  ]) {
    expect(run("run", ...files).stderr).toMatch(/^a\.hlo:2:3: error: .*elided.*; --fill-elided/);
  }
});

test("the kind picks the remedy, and the words do not", () => {
  const { run } = scratch({ "m.hlo": entry('c = f32[] custom-call(), custom_call_target="timed out"') });
  const { stderr } = run("run", "m.hlo");
  expect(stderr).toContain("--plugin");
  expect(stderr).not.toContain("--timeout");
});

test("a test file in UTF-16 is named as that", () => {
  const text = `\ufeff// passes: dce\n${entry("c = f32[] constant(0)")}`;
  const { run } = scratch({ "cases/t.hlo": Buffer.from(text, "utf16le") });
  expect(run("test", "cases").stderr).toMatch(/t\.hlo:1:1: error: this text is in UTF-16/);
});
