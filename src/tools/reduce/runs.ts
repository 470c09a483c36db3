// Whether a module that verifies also means something: an edit can make a loop endless, or a bitcast too short.
import { evaluateOnDevices, gridOf } from "../../devices/index.js";
import { randomArguments } from "../../interp/index.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import { range } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";

/** A count of steps says so sooner than the clock, and the same each time. */
const LIMITS = { maxSteps: 20_000, maxMemory: 2 ** 26, fillElided: true };

export function runsBriefly(module: Module, args?: readonly Literal[]): boolean {
  const result = resultOrFault(() => {
    const own = args ?? randomArguments(module);
    const deviceArgs = range(deviceCount(gridOf(module))).map(() => own);
    return evaluateOnDevices(module, deviceArgs, LIMITS);
  });
  return !(result instanceof HloError);
}
