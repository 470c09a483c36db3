import { expect } from "vitest";
import { evaluate, parseModule, printModule, runPasses, verifyModule } from "../../../src/index.js";
import { compareLiterals, randomArguments } from "../../../src/interp/index.js";
import { opcodesOf } from "../../support/modules.js";

/** The module after `passes`, read back from its text. */
export function transformed(text, passes, options) {
  const module = parseModule(text);
  verifyModule(module);
  runPasses(module, passes, options);
  const result = parseModule(printModule(module));
  verifyModule(result);
  return result;
}

/** `passes` leaves no `opcode`, and the same results on `args`, or on seeded and awkward arguments. */
export function expectExpanded(text, passes, opcode, { args, tolerance = { signedZeros: true } } = {}) {
  const [before, after] = [parseModule(text), transformed(text, passes)];
  expect(opcodesOf(after)).not.toContain(opcode);
  for (const each of args ? [args] : [randomArguments(before, 1), randomArguments(before, 2, { awkward: true })]) {
    const { difference } = compareLiterals(evaluate(after, each), evaluate(before, each), tolerance);
    expect(difference && `${difference.message}\n${text}`).toBeUndefined();
  }
  return after;
}
