// Call graphs that double at each level, and so cannot be expanded.
import { expect, test } from "vitest";
import { parseModule, runPasses, verifyModule } from "../../../src/index.js";

/** Each level uses the one below twice. */
function doubling(depth) {
  const levels = Array.from(
    { length: depth },
    (_, i) => `level${i + 1} {
      x = f32[] parameter(0)
      once = f32[] call(x), to_apply=level${i}
      ROOT twice = f32[] call(once), to_apply=level${i}
    }`,
  );
  return parseModule(`level0 { x = f32[] parameter(0)  ROOT y = f32[] negate(x) }\n${levels.join("\n")}`);
}

test("call-inliner expands the levels that stay within its growth, and leaves the rest", () => {
  const module = doubling(60);
  runPasses(module, "call-inliner{growth=100}");
  verifyModule(module);
  const negations = module.computations.flatMap((graph) => graph.instructions()).filter((x) => x.opcode === "negate");
  expect(negations).toHaveLength(32);
});

test("flatten-call-graph refuses, and names its limit", () => {
  expect(() => runPasses(doubling(60), "flatten-call-graph")).toThrow("growth=4000000");
});
