import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import {
  compile,
  DeviceRun,
  evaluate,
  evaluateOnDevices,
  parseModule,
  printLiteral,
  printModule,
  runPasses,
} from "../../src/index.js";

const FILLED = { fillElided: true, seed: 5 };
const SHARED = `f { ROOT c = f32[3] constant({...}) }
ENTRY main {
  unused = f32[3] constant({...})
  c = f32[3] constant({...})
  d = f32[3] constant({...})
  once = f32[3] call(), to_apply=f
  twice = f32[3] call(), to_apply=f
  ROOT r = (f32[3], f32[3], f32[3], f32[3]) tuple(c, d, once, twice)
}`;
const filled = (module, options = FILLED) => evaluate(module, [], options).elements.map(printLiteral);

test("each constant has its own values, which follow the seed", () => {
  const [c, d, once, twice] = filled(parseModule(SHARED));
  expect(new Set([c, d, once]).size).toBe(3);
  expect(twice).toBe(once);
  expect(filled(parseModule(SHARED), { ...FILLED, seed: 6 })[0]).not.toBe(c);
});

test("both engines fill alike", async () => {
  const executable = await compile(parseModule(SHARED), FILLED);
  expect(executable.run([]).elements.map(printLiteral)).toEqual(filled(parseModule(SHARED)));
  executable.dispose();
});

test("the values survive printing, and passes that copy and remove constants", () => {
  const module = parseModule(SHARED);
  const original = filled(module);
  expect(filled(parseModule(printModule(module)))).toEqual(original);
  expect(runPasses(module, "call-inliner,dce")).toBe(true);
  expect(filled(module)).toEqual(original);
});

const onReplicas = () => parseModule(readFileSync("test/devices/fixtures/elided.hlo", "utf8"));

test("a resumed run fills as the whole run does", () => {
  const run = DeviceRun.start(onReplicas(), [[], []], FILLED);
  expect(run.resume({ suspendAfter: 1 })).toBeUndefined();
  expect(DeviceRun.restore(onReplicas(), run.checkpoint()).resume()).toEqual(
    evaluateOnDevices(onReplicas(), [[], []], FILLED),
  );
});

test("a checkpoint without streams, as release 0.1 writes it, ends as it does there", () => {
  const saved = DeviceRun.restore(onReplicas(), readFileSync("test/devices/fixtures/elided.ckpt")).checkpoint();
  expect(printLiteral(DeviceRun.restore(onReplicas(), saved).resume()[0])).toBe(
    "f32[3] {-0.611517608, -4.18070793, 0.0390827693}",
  );
});
