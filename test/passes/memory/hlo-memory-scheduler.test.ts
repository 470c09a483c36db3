import { expect, test } from "vitest";
import { moduleStats, parseModule, runPasses } from "../../../src/index.js";

test("keeps an order of a callee that is better for its caller, although not by itself", () => {
  const module = parseModule(`inner {
    p = u8[1] parameter(0)
    small = u8[2] concatenate(p, p), dimensions={0}
    scratch = u8[100] custom-call(small), custom_call_target="f"
    first = u8[100] custom-call(small), custom_call_target="g"
    second = u8[100] custom-call(scratch), custom_call_target="f"
    ROOT both = (u8[100], u8[100]) tuple(first, second)
  }
  ENTRY main {
    x = u8[1] parameter(0)
    ROOT r = (u8[100], u8[100]) call(x), to_apply=inner
  }`);
  const before = moduleStats(module).peak.bytes;
  runPasses(module, "hlo-memory-scheduler");
  expect(moduleStats(module).peak.bytes).toBe(before);
});
