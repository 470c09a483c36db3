import { expect, test } from "vitest";
import {
  compile,
  evaluate,
  parseModule,
  printModule,
  randomArguments,
  runPasses,
  verifyModule,
} from "../../src/index.js";
import { builtInPasses } from "../../src/passes/registry.js";

const meaningless = [
  [
    "the result of body must be (f32[2]), but is (f32[3], f32[3])",
    `stop { p = (f32[2]) parameter(0)  ROOT no = pred[] constant(false) }
     grow { p = (f32[2]) parameter(0)  i = f32[3] iota(), iota_dimension=0  ROOT t = tuple(i, i) }
     ENTRY e { x = f32[2] parameter(0)  t = tuple(x)  w = (f32[3], f32[3]) while(t), condition=stop, body=grow }`,
  ],
  [
    "the batching dimensions of f32[2,5] and s32[3,1] differ",
    `x = f32[2,5] parameter(0)  i = s32[3,1] parameter(1)
     g = f32[3] gather(x, i), offset_dims={}, collapsed_slice_dims={1}, start_index_map={1},
       operand_batching_dims={0}, start_indices_batching_dims={0}, index_vector_dim=1, slice_sizes={1,1}`,
  ],
  ["but is c64[4]", "x = c64[4] parameter(0)  t = (c64[1], s32[1]) topk(x), k=1"],
];

test.each(meaningless)("verifies, as in XLA, but does not run: %s", async (message, text) => {
  const module = parseModule(text);
  verifyModule(module);
  expect(() => evaluate(module, randomArguments(module))).toThrow(message);
  await expect(compile(module)).rejects.toThrow(message);
  const { opcode, operands, attrs } = module.entry.root;
  expect(() => module.entry.emit(opcode, operands, attrs)).toThrow(message);
});

test.each(meaningless)("every pass leaves it verifying: %s", (_, text) => {
  const faults = builtInPasses.flatMap((pass) => {
    try {
      const module = parseModule(text);
      runPasses(module, [pass()]);
      verifyModule(module);
      return [];
    } catch (error) {
      return [`${pass.definition.name}: ${error.message}`];
    }
  });
  expect(faults).toEqual([]);
});

test("an async op whose last argument is bound later survives printing", () => {
  const text = `x = f32[2] parameter(0)
    start = ((f32[2], s32[]), f32[2], u32[]) custom-call-start(x), custom_call_target="f"
    done = f32[2] custom-call-done(start)`;
  const module = parseModule(printModule(parseModule(text)));
  verifyModule(module);
  expect(module.entry.root.operands[0].attrs.calls.parameters).toHaveLength(2);
});
