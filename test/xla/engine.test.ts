import { describe, expect, onTestFinished, test } from "vitest";
import { compileWithXla, evaluate, literalOf, parseModule, printLiteral, randomArguments } from "../../src/index.js";
import { XlaSession } from "../../src/xla/session.js";
import { hasJax } from "../support/jax.js";

describe.skipIf(!hasJax)("the xla engine", () => {
  test("gives the interpreter's results", async () => {
    const session = new XlaSession({ platform: "cpu" });
    onTestFinished(() => session.close());
    const types = ["pred", "s4", "u8", "s64", "bf16", "f16", "f8e4m3fn", "f64", "c64"];
    const texts = [
      ...types.map((type) => `x = ${type}[2,3] parameter(0)\n ROOT t = transpose(x), dimensions={1,0}`),
      "x = f32[0,3] parameter(0)\n ROOT n = negate(x)",
      `p = (s32[2], (f32[], token[])) parameter(0)
       inner = get-tuple-element(p), index=1
       ROOT t = tuple(inner, p)`,
      `body { x = f32[2,3]{0,1} parameter(0)
         ROOT flat = f32[6]{0} bitcast(x) }
       ENTRY main { ROOT f = f32[6] fusion(f32[2,3]{0,1} parameter(0)), kind=kLoop, calls=body }`,
    ];
    for (const text of texts) {
      const module = parseModule(text);
      const args = randomArguments(module, 1);
      const executable = await session.compile(module);
      expect(printLiteral(await executable.run(args))).toBe(printLiteral(evaluate(module, args)));
    }
  });

  test("runs on several devices, checks its arguments, and cannot run once it is disposed of", async () => {
    const module = parseModule(`HloModule m, replica_count=2
      sum { ROOT s = add(f32[] parameter(0), f32[] parameter(1)) }
      ENTRY main { ROOT r = f32[] all-reduce(f32[] parameter(0)), replica_groups={}, to_apply=sum }`);
    const executable = await compileWithXla(module, { platform: "cpu" });
    onTestFinished(() => executable.dispose());
    const args = [1, 2].map((value) => [literalOf("f32", [], [value])]);
    const { results, seconds } = await executable.time(args, 3);
    expect([results.map((result) => printLiteral(result)), seconds.length]).toEqual([["f32[] 3", "f32[] 3"], 3]);
    await expect(executable.run(args[0])).rejects.toThrow("runs on 2 devices");
    await expect(executable.runOnDevices([[], []])).rejects.toThrow("takes 1 argument");
    await executable.dispose();
    await expect(executable.runOnDevices(args)).rejects.toThrow("disposed of");
  });
});
