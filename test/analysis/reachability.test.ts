import { expect, test } from "vitest";
import { parseModule } from "../../src/index.js";
import { depthsIn } from "../../src/toolkit/index.js";

test("a depth is the longest chain of operands and control edges", () => {
  const { entry } = parseModule(`x = f32[] parameter(0)  a = abs(x)  b = negate(x)  c = add(x, a)
    d = sine(x), control-predecessors={c}  ROOT t = tuple(b, d)`);
  const depths = Object.fromEntries(Array.from(depthsIn(entry), ([{ name }, depth]) => [name, depth]));
  expect(depths).toEqual({ x: 0, a: 1, b: 1, c: 2, d: 3, t: 4 });
});
