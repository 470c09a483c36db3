// Forms that XLA reads although it does not print them, and those of its newest versions.
import { expect, test } from "vitest";
import { evaluate, literalOf, parseModule, printModule, runPasses, verifyModule } from "../../src/index.js";

/** Its verified print, which must read back as itself. */
function printed(text) {
  const module = parseModule(text);
  verifyModule(module);
  const once = printModule(module);
  expect(printModule(parseModule(once))).toBe(once);
  return once;
}

const late = (
  start,
  update,
  result = "f32[2]",
) => `f { a = f32[2] parameter(0)  b = f32[2] parameter(1)  ROOT sum = add(a, b) }
  ENTRY e { x = f32[2] parameter(0)  y = f32[2] parameter(1)  z = f32[3] parameter(2)
    s = ((f32[2]), (), s32[]) ${start}
    u = ((f32[2], f32[2]), ${result}, s32[]) ${update}
    ROOT d = ${result} ${update.split("-")[0]}-done(u) }`;

test.each([
  ["call-start(x), to_apply=f", "call-update(s, y)", "call-update(%s, %y)"],
  ["async-start(x), calls=f", "async-update(s, y)", "add-update(%s, %y)"],
])("an update binds further arguments and the result of %s", (start, update, line) => {
  expect(printed(late(start, update))).toContain(line);
  const module = parseModule(late(start, update));
  runPasses(module, "optimize");
  expect(printed(printModule(module))).toContain(line);
  const args = [2, 2, 3].map((size) => literalOf("f32", [size], Array(size).fill(1)));
  expect(() => evaluate(module, args)).toThrow("bound later");
});

test("what is bound late must fit the computation", () => {
  expect(() => printed(late("async-start(x), calls=f", "async-update(s, z)"))).toThrow(
    "calls must take (f32[2], f32[3])",
  );
  expect(() => printed(late("async-start(x), calls=f", "async-update(s, y)", "f32[3]"))).toThrow(
    "the result must be f32[2]",
  );
});

test("a broadcast may take its roots as an operand", () => {
  const broadcast = (roots) => `x = f32[2] parameter(0)  r = ${roots} parameter(1)
    ROOT b = f32[2] collective-broadcast(x, r), replica_groups={{0,1}}, has_dynamic_root=true`;
  expect(printed(broadcast("s32[1]"))).toContain("has_dynamic_root=true");
  expect(() => printed(broadcast("s32[2]"))).toThrow("the roots must be s32[1]");
});

test("ragged-all-to-all drops its dimensions, and a short rhs_reversal is filled up", () => {
  expect(
    printed(
      "x = f32[4] parameter(0)  i = s32[2] parameter(1)  ROOT r = ragged-all-to-all(x, x, i, i, i, i), dimensions={0}",
    ),
  ).not.toContain("dimensions");
  const reversing = (reversal) => `x = f32[1,4,4,1] parameter(0)  k = f32[2,2,1,1] parameter(1)
    ROOT c = convolution(x, k), window={size=2x2 rhs_reversal=${reversal}}, dim_labels=b01f_01io->b01f`;
  expect(printed(reversing("1"))).toContain("rhs_reversal=1x0");
  expect(() => printed(reversing("1x0x1"))).toThrow("rhs_reversal has 3 dimensions");
});

test("a triangular solve without transpose_a is read and printed, but does not verify, as in XLA", () => {
  const module = parseModule("a = f32[2,2] parameter(0)  ROOT r = f32[2,2] triangular-solve(a, a), lower=true");
  expect(printModule(module)).toContain("triangular-solve(%a, %a), lower=true\n");
  expect(() => verifyModule(module)).toThrow("needs transpose_a");
});
