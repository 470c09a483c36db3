import { expect, test } from "vitest";
import {
  compile,
  defineCustomCall,
  evaluate,
  literalOf,
  moduleStats,
  parseModule,
  printModule,
  valuesOf,
  verifyModule,
} from "../../src/index.js";
import { ensure, sameShape } from "../../src/toolkit/index.js";

const axpy = defineCustomCall({
  targets: ["axpy", "saxpy"],
  config: (instr) => instr.backendConfig.json.a,
  check: ({ operands: [x, y] }) => ensure(sameShape(x.shape, y.shape), () => "x and y must have one shape"),
  expand: ([x, y], a, b) => b.add(b.mul(a, x), y),
});
const reverse = defineCustomCall({
  targets: ["reverse"],
  flops: () => 7,
  kernel: ([x]) => literalOf("f32", x.shape.dims, valuesOf(x).toReversed()),
});

function declared(line, yShape = "f32[2]") {
  const module = parseModule(`ENTRY e { x = f32[2] parameter(0)  y = ${yShape} parameter(1)
    ROOT r = ${line} }`);
  module.declare(axpy, reverse);
  return module;
}
const AXPY = 'f32[2] custom-call(x, y), custom_call_target="saxpy", backend_config={"a":3}';
const args = [literalOf("f32", [2], [1, 2]), literalOf("f32", [2], [10, 20])];

test.each([
  [AXPY, [13, 26], 4],
  ['f32[2] custom-call(x), custom_call_target="reverse"', [2, 1], 7],
])("both engines run a declared target, and stats counts it: %s", async (line, want, flops) => {
  const module = declared(line);
  const text = printModule(module);
  const executable = await compile(module);
  expect([evaluate(module, args), executable.run(args)].map(valuesOf)).toEqual([want, want]);
  executable.dispose();
  expect(moduleStats(module).flops).toBe(flops);
  expect(printModule(module)).toBe(text);
});

test("the verifier asks a declared target, and points at the call", () => {
  expect(() => verifyModule(declared(AXPY, "f32[3]"))).toThrow(
    expect.objectContaining({ message: "custom-call %r: x and y must have one shape", line: 2 }),
  );
});

test("an expansion of another shape is refused", () => {
  expect(() => evaluate(declared(AXPY.replace("f32[2]", "f32[3]")), args)).toThrow(
    "its target gives f32[2], not f32[3]",
  );
});

test("the customCalls option wins over a declaration", async () => {
  const options = { customCalls: { saxpy: ([x]) => x } };
  const executable = await compile(declared(AXPY), options);
  expect([evaluate(declared(AXPY), args, options), executable.run(args)].map(valuesOf)).toEqual([
    [1, 2],
    [1, 2],
  ]);
  executable.dispose();
});

test("Shardy's groups run", () => {
  const module = parseModule(`x = f32[2] parameter(0)  y = f32[2] parameter(1)  ROOT s = add(x, y)
    g = () custom-call(s), custom_call_target="xla.sdy.ShardingGroup", custom_call_has_side_effect=true`);
  expect(valuesOf(evaluate(module, args))).toEqual([11, 22]);
});

test.each([
  ['(f32[2], s32[2]) custom-call(), custom_call_target="TopK"', "it needs 1 operand, not 0"],
  ['(f32[2], s32[]) custom-call(), custom_call_target="PadToStatic"', "it needs 1 operand, not 0"],
  ['f32[2,2] custom-call(), custom_call_target="__cudnn$convForward", dim_labels=bf_io->bf', "two arrays to convolve"],
])("says what %s lacks", (call, message) => {
  expect(() => evaluate(parseModule(`ROOT r = ${call}`), [])).toThrow(message);
});
