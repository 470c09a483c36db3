// `only`, `except`, `keep` and `accumulate` of element_type_converter.
import { describe, expect, test } from "vitest";
import {
  evaluate,
  parseLiteral,
  parseModule,
  printModule,
  runPasses,
  valuesOf,
  verifyModule,
} from "../../../src/index.js";
import { allInstructions } from "../../../src/ir/module.js";
import { example } from "../../support/modules.js";

function converted(text, options, pass = "element_type_converter") {
  const module = parseModule(text);
  runPasses(module, `${pass}{${options}}`);
  verifyModule(module);
  return module;
}
const typeOf = (module, name) => allInstructions(module).find((instr) => instr.name === name).shape.type;
const run = (module, ...args) =>
  valuesOf(
    evaluate(
      module,
      args.map((arg) => parseLiteral(arg)),
    ),
  );

describe("selectors", () => {
  const LOSS = example("bf16-loss");
  const isInF32 = (module) => (name) => typeOf(module, name) === "f32";
  const named = (opcode, line) =>
    parseModule(LOSS)
      .entry.instructions()
      .find((instr) => instr.opcode === opcode && instr.metadata?.source?.line === line).name;
  const PROBES = {
    variance: named("subtract", 9),
    scale: named("rsqrt", 10),
    hidden: named("dot", 14),
    logits: named("dot", 15),
  };

  test.each([
    ["only=dot", ["hidden", "logits"]],
    ["except=dot", ["variance", "scale"]],
    [`only=%${PROBES.scale}+${PROBES.logits}`, ["scale", "logits"]],
    ["only=norm", ["variance", "scale"]],
    ["only=fn:loss,except=fn:norm", ["hidden", "logits"]],
    ["only=bf16-loss.py:9", ["variance"]],
    ["only=./bf16-loss.py:9", ["variance"]],
    ["only=bf16-loss.py:10-13", ["scale"]],
    // The line that calls a function holds that too.
    ["only=bf16-loss.py:14", ["variance", "scale", "hidden"]],
    ["only=file:bf16-loss.py,except=rsqrt", ["variance", "hidden", "logits"]],
    ["only=scope:jit/loss/rsqrt", ["scale"]],
  ])("%s", (options, expected) => {
    const module = converted(LOSS, options);
    expect(Object.keys(PROBES).filter((probe) => isInF32(module)(PROBES[probe]))).toEqual(expected);
  });

  test.each([
    ["only=nrom", '"nrom" matches no instruction; did you mean "norm"?'],
    ["except=fn:nrom", 'did you mean "fn:norm"?'],
    ["only=dot+loss.py:9", '"loss.py:9" matches no instruction'],
    ["only=bf16-loss.py:11", /did you mean "bf16-loss.py:1\d"/],
    ["only=dot+", '"" matches no instruction'],
    ["only=scope:", '"scope:" matches no instruction'],
    // A suggestion is of the kind asked for, and none is made for a true opcode.
    ["only=op:nrom", /matches no instruction$/],
    ["only=fft", /matches no instruction$/],
    ["from=bf16+f64", "f32 is wider than only some of bf16, f64"],
  ])("%s is refused", (options, message) => expect(() => converted(LOSS, options)).toThrow(message));

  test("a module without metadata says so", () => {
    expect(() => converted(example("cancellation"), "only=model.py:3")).toThrow("debug_info=True");
  });

  test("a selection with nothing to convert is warned of", () => {
    const warnings = [];
    runPasses(parseModule(LOSS), "element_type_converter{only=log}", { warn: (text) => warnings.push(text) });
    runPasses(parseModule(LOSS), "element_type_converter{only=parameter}", { warn: (text) => warnings.push(text) });
    expect(warnings).toEqual([expect.stringContaining("computes in bf16")]);
  });

  test.each([
    ["only=a", [1, 0]],
    ["except=a", [0, 1]],
    ["only=a+b", [1, 1]],
  ])("%s converts a shared function for the callers that it picks", (options, expected) => {
    const text = `f { x = bf16[1] parameter(0)\n big = bf16[1] constant({512})\n s = bf16[1] add(x, big)\n ROOT d = bf16[1] subtract(s, big) }
      ENTRY e { x = bf16[1] parameter(0)
        p = bf16[1] call(x), to_apply=f, metadata={op_name="jit(e)/transpose(jvp(a))/f"}
        q = bf16[1] call(x), to_apply=f, metadata={op_name="jit(e)/b/f"}
        ROOT r = bf16[2] concatenate(p, q), dimensions={0} }`;
    expect(run(converted(text, `keep,${options}`), "bf16[1] {1}")).toEqual(expected);
  });
});

describe("keep", () => {
  const COUNT = `
    more { s = (s32[], bf16[]) parameter(0)\n i = s32[] get-tuple-element(s), index=0\n ROOT c = pred[] compare(i, s32[] constant(300)), direction=LT }
    step { s = (s32[], bf16[]) parameter(0)\n i = s32[] get-tuple-element(s), index=0\n x = bf16[] get-tuple-element(s), index=1
      j = s32[] add(i, s32[] constant(1))\n total = bf16[] add(x, bf16[] constant(1))\n ROOT t = (s32[], bf16[]) tuple(j, total) }
    ENTRY e { x = bf16[] parameter(0)\n s = (s32[], bf16[]) tuple(s32[] constant(0), x)
      w = (s32[], bf16[]) while(s), condition=more, body=step\n ROOT r = bf16[] get-tuple-element(w), index=1 }`;

  test("holds a loop's state wide, and the signature as it was", () => {
    expect(run(converted(COUNT, "only=%total"), "bf16[] 0")).toEqual([256]);
    expect(run(converted(COUNT, "only=%total,keep"), "bf16[] 0")).toEqual([300]);
    expect(converted(COUNT, "keep").entry.root.shape.type).toBe("bf16");
  });

  test("leaves the signature of a loop that must stay", () => {
    const marked = COUNT.replace("body=step", 'body=step, frontend_attributes={inlineable="false"}');
    expect(run(converted(marked, "keep"), "bf16[] 0")).toEqual([256]);
  });

  const through = (middle) => `id { ROOT v = bf16[2] parameter(0) }
    ENTRY e { x = bf16[2] parameter(0)\n big = bf16[2] constant({512, 512})\n s = bf16[2] add(x, big)\n m = ${middle}\n ROOT d = bf16[2] subtract(m, big) }`;

  test.each([
    "bf16[2] reverse(s), dimensions={0}",
    "bf16[2] bitcast(bf16[1,2] bitcast(s))",
    "bf16[2] call(s), to_apply=id",
    "bf16[2] conditional(pred[] constant(true), s, x), true_computation=id, false_computation=id",
    "bf16[2] get-tuple-element((bf16[2], bf16[2]) opt-barrier((bf16[2], bf16[2]) tuple(x, s))), index=1",
    "bf16[2] select(pred[] constant(true), s, x)",
    'bf16[2] custom-call(s), custom_call_target="Sharding", sharding={replicated}',
  ])("carries a value through %s", (middle) => {
    expect(run(converted(through(middle), "keep,only=%s+%d"), "bf16[2] {1, 1}")).toEqual([1, 1]);
    expect(run(converted(through(middle), "keep,only=%s"), "bf16[2] {1, 1}")).toEqual([0, 0]);
  });

  test.each([
    ["bf16[2] reverse(s), dimensions={0}", "keep,except=reverse"],
    ["bf16[2] bitcast-convert(u16[2] bitcast-convert(s))", "keep"],
    ["bf16[2] abs(s)", "keep,only=%s+%d"],
    ["bf16[2] reduce-precision(s), exponent_bits=8, mantissa_bits=6", "keep"],
  ])("rounds at %s under %s", (middle, options) => {
    expect(run(converted(through(middle), options), "bf16[2] {1, 1}")).toEqual([0, 0]);
  });

  test("a reduce-precision to its operand's own type goes wide with that", () => {
    const text = through("bf16[2] reduce-precision(s), exponent_bits=8, mantissa_bits=7");
    expect(run(converted(text, "keep"), "bf16[2] {1, 1}")).toEqual([1, 1]);
  });

  test.each(["keep", "keep,to=f8e5m2"])("%s gives a bitcast and the caller the tiles that they had", (options) => {
    const text = `ENTRY e { x = bf16[2,4] parameter(0)\n a = bf16[2,4]{1,0:T(2,2)} add(x, x)\n b = bf16[8]{0} bitcast(a)
      ROOT r = bf16[8]{0:T(4)} negate(b) }`;
    const module = converted(text, options);
    expect(run(module, "bf16[2,4] {{1, 2, 3, 4}, {5, 6, 7, 8}}")).toEqual([-2, -4, -10, -12, -6, -8, -14, -16]);
    expect(module.entry.root.shape).toEqual(parseModule(text).entry.root.shape);
  });

  test("converts a reducer with its op, and not for another", () => {
    const text = `up { a = bf16[] parameter(0)\n b = bf16[] parameter(1)\n ROOT c = bf16[] add(a, bf16[] abs(b)) }
      ENTRY e { ones = bf16[300] broadcast(bf16[] constant(1)), dimensions={}\n z = bf16[] constant(0)
        p = bf16[] reduce(ones, z), dimensions={0}, to_apply=up\n q = bf16[] reduce(ones, z), dimensions={0}, to_apply=up
        ROOT d = bf16[] subtract(p, q) }`;
    expect(run(converted(text, "keep,only=%p"))).toEqual([44]);
  });
});

describe("lowering", () => {
  const TEXT = `sum { a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(a, b) }
    ENTRY e { x = f32[2] parameter(0)\n table = f32[8] constant({1, 1, 0, 0, 0, 0, 0, 0})\n row = f32[2] slice(table), slice={[0:2]}
      both = f32[2] reverse(x), dimensions={0}\n d = f32[] dot(both, row), lhs_contracting_dims={0}, rhs_contracting_dims={0}
      ROOT r = f32[] reduce(both, d), dimensions={0}, to_apply=sum }`;

  test.each(["accumulate", "accumulate,keep,only=dot+reduce"])("%s rounds a dot's operands, and no sum", (options) => {
    const module = converted(TEXT, `from=f32,to=bf16,${options}`);
    expect([typeOf(module, "d"), typeOf(module, "r")]).toEqual(["f32", "f32"]);
    expect(run(module, "f32[2] {257, 1}")).toEqual([257 + (options.includes("keep") ? 258 : 257)]);
  });

  test("a table is not converted for the sake of a row", () => {
    expect(typeOf(converted(TEXT, "from=f32,to=bf16,keep"), "row")).toBe("f32");
  });

  test("the parts of a complex number stay", () => {
    const text = "ENTRY e { x = f32[] parameter(0)\n ROOT c = c64[] complex(x, x) }";
    for (const keep of ["", ",keep"])
      expect(printModule(converted(text, `from=f32,to=bf16${keep}`))).toBe(printModule(parseModule(text)));
  });
});
