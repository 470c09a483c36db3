import { expect } from "vitest";
import { evaluateOnDevices, parseModule } from "../../../src/index.js";
import { compareLiterals, randomArguments } from "../../../src/interp/index.js";
import { range } from "../../../src/ir/lists.js";
import { transformed } from "../expand/harness.js";

/** Runs a module on all its replicas before and after `passes`. Returns the transformed module. */
export function expectSameOnDevices(text, passes, { awkward = false, topology } = {}) {
  const [before, after] = [parseModule(text), transformed(text, passes, { topology })];
  const args = range(before.header.replicaCount).map((device) => randomArguments(before, device, { awkward }));
  const [want, got] = [evaluateOnDevices(before, args), evaluateOnDevices(after, args)];
  expect(
    got.map((value, device) => compareLiterals(value, want[device], { signedZeros: true }).difference?.message),
  ).toEqual(args.map(() => undefined));
  return after;
}

export const reducerText = (type, opcode) =>
  `reducer { x = ${type}[] parameter(0) y = ${type}[] parameter(1) ROOT r = ${type}[] ${opcode}(x, y) }`;
