// The faulty engine is the interpreter with another meaning for one custom call.
import { expect, test } from "vitest";
import { evaluate, literalOf, parseModule, printModule, reduceModule, valuesOf } from "../../src/index.js";
import { runBothEngines } from "../../src/tools/engines/contest.js";
import { Disagreement } from "../../src/tools/engines/disagreement.js";
import { findParting } from "../../src/tools/engines/parting.js";

const scalar = (value) => literalOf("f32", [], [value]);
const same = ([x]) => x;
const cappedAtFour = ([x]) => scalar(Math.min(valuesOf(x)[0], 4));

const engineWith = (copy) => async (module) => ({
  run: async (args) => args.map((own) => evaluate(module, own, { customCalls: { copy: copy(module) }, timeout: 1 })),
  dispose() {},
});
const reference = engineWith(() => same);
const contest = { engine: engineWith(() => cappedAtFour), reference };

const COPY = 'custom_call_target="copy"';
const CHAIN = `ENTRY main {
  x = f32[] parameter(0)
  square = multiply(x, x)
  copied = f32[] custom-call(square), ${COPY}
  ROOT sum = add(copied, x)
}`;

async function partingOf(text, argument, rivals = contest) {
  const module = parseModule(text);
  const args = [[scalar(argument)]];
  return findParting(rivals, module, args, await runBothEngines(rivals, module, args));
}

test("names the first instruction that differs, with its values", async () => {
  const { instr, got, want, operands, vanishesAlone } = await partingOf(CHAIN, 3);
  expect([instr.name, vanishesAlone]).toEqual(["copied", false]);
  expect([got, want, ...operands].flatMap(valuesOf)).toEqual([4, 9, 9]);
});

test("says when the difference vanishes for the instruction alone", async () => {
  const engine = engineWith((module) => (printModule(module).includes("multiply") ? cappedAtFour : same));
  const { instr, vanishesAlone } = await partingOf(CHAIN, 3, { engine, reference });
  expect([instr.name, vanishesAlone]).toEqual(["copied", true]);
});

test("follows a difference into a branch and a loop's iteration", async () => {
  const { instr, stack } = await partingOf(
    `body {
      state = (f32[], s32[]) parameter(0)
      x = get-tuple-element(state), index=0
      i = get-tuple-element(state), index=1
      copied = f32[] custom-call(x), ${COPY}
      ROOT next = tuple(f32[] add(copied, copied), s32[] add(i, s32[] constant(1)))
    }
    condition {
      i = get-tuple-element((f32[], s32[]) parameter(0)), index=1
      ROOT less = compare(i, s32[] constant(6)), direction=LT
    }
    taken {
      start = tuple(f32[] parameter(0), s32[] constant(0))
      loop = (f32[], s32[]) while(start), condition=condition, body=body
      ROOT end = get-tuple-element(loop), index=0
    }
    other { ROOT y = f32[] parameter(0) }
    ENTRY main {
      a = f32[] parameter(0)
      ROOT choice = f32[] conditional(s32[] constant(1), a, a), branch_computations={other, taken}
    }`,
    1,
  );
  expect(instr.name).toBe("copied");
  expect(stack.map(({ name, iteration }) => [name, iteration])).toEqual([
    ["loop", 3],
    ["choice", undefined],
  ]);
});

test("a reduced module keeps the values that show the difference", async () => {
  const disagreement = new Disagreement([[scalar(3)]], { customCalls: { copy: same } });
  const small = await reduceModule(parseModule(CHAIN), (text) => disagreement.holdsFor(parseModule(text), contest));
  expect(small.entry.instructions().map(({ opcode }) => opcode)).toEqual(["parameter", "custom-call"]);
  expect(disagreement.last.args.flat().flatMap(valuesOf)).toEqual([9]);
});
