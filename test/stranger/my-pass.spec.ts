// A user's project, which scripts/check-install.mjs copies beside an installed package.
import { anyOp, compile, literalOf, op, parseModule, runPasses, valuesOf, type Emit, type Instruction } from "hlo-opt";
import { expectMatch, snapshotTests } from "hlo-opt/testing";
import * as toolkit from "hlo-opt/toolkit";
import { expect, expectTypeOf, test } from "vitest";
import { myPass } from "./my-pass.js";

snapshotTests(new URL("cases", import.meta.url), { plugins: [myPass] });

test("the pass's output matches a pattern, and runs", async () => {
  const module = parseModule(`x = f32[2,2] parameter(0)
    t = f32[2,2] transpose(x), dimensions={1,0}
    u = f32[2,2] transpose(t), dimensions={0,1}`);
  runPasses(module, [myPass({ everywhere: true })]);
  const { input } = expectMatch(module.entry.root, op("transpose", anyOp("parameter").as("input")));
  expectTypeOf(input.attrs.number).toEqualTypeOf<number>();

  const executable = await compile(module);
  expect(valuesOf(executable.run([literalOf("f32", [2, 2], [1, 2, 3, 4])]))).toEqual([1, 3, 2, 4]);
  executable.dispose();
});

test("the toolkit and the library are one copy", () => {
  expect(() => parseModule("")).toThrow(toolkit.HloError);
});

export function mistakes(emit: Emit, x: Instruction): void {
  // @ts-expect-error add takes two operands
  emit("add", [x]);
  // @ts-expect-error transpose needs its dimensions
  emit("transpose", [x], {});
  // @ts-expect-error negate takes one operand
  op("negate", "x", "y");
  // @ts-expect-error the pass has no such option
  myPass({ nowhere: true });
}
