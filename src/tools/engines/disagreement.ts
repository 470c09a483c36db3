// A test for `reduceModule`: that two engines still differ, or that one still fails as it did.
import { evaluateOnDevices } from "../../devices/index.js";
import { fits } from "../../interp/arguments.js";
import { randomArguments, type EvaluateOptions, type Observer } from "../../interp/index.js";
import { awaitedOrFault, HloError, resultOrFault } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { Mismatch } from "../check/judge.js";
import { runBothEngines, type Contest, type DeviceArguments } from "./contest.js";

/** A message less the names, shapes and numbers that change as the module shrinks. */
const gistOf = ({ kind, message }: HloError): string => `${kind} ${message.replace(/["%'(].*|\d+/g, "")}`;

const RUN_LIMITS = { maxSteps: 1e10, maxMemory: 2 ** 31 };

/** An error that is not XLA's own is thrown. */
async function failureOf(
  contest: Contest,
  module: Module,
  args: DeviceArguments,
): Promise<Mismatch | HloError | undefined> {
  const outcome = await awaitedOrFault(runBothEngines(contest, module, args));
  if (!(outcome instanceof HloError)) return outcome.wrong;
  if (outcome.kind === "xla-abort" || outcome.kind === "xla-refusal") return outcome;
  throw outcome;
}

export class Disagreement {
  /** How the last module that failed did so, and on what. */
  last: { readonly failure: Mismatch | HloError; readonly args: DeviceArguments } | undefined;
  /** What the instructions of that module came to. A candidate has parameters of their names where it was cut. */
  #values = new Map<string, Literal>();

  constructor(
    readonly originalArguments: DeviceArguments,
    readonly options: Omit<EvaluateOptions, "infeed" | "outfeed">,
  ) {}

  /** The first module sets the failure. */
  async holdsFor(module: Module, contest: Contest): Promise<boolean> {
    const { last } = this;
    const args = last ? this.#argumentsFor(module, last.args.length) : this.originalArguments;
    const failure = await (last ? awaitedOrFault(failureOf(contest, module, args)) : failureOf(contest, module, args));
    if (!failure || (last && !isSameFailure(failure, last.failure))) return false;
    this.last = { failure, args };
    this.#remember(module, args);
    return true;
  }

  #argumentsFor(module: Module, devices: number): DeviceArguments {
    const { seed = 0 } = this.options;
    return Array.from({ length: devices }, (_, device) => {
      let drawn: readonly Literal[] | undefined;
      return module.entry.parameters.map(({ name, shape }, i) => {
        const known = this.#values.get(`${device} ${name}`);
        return known && fits(known, shape) ? known : at((drawn ??= randomArguments(module, seed + device)), i);
      });
    });
  }

  #remember(module: Module, args: DeviceArguments): void {
    const values = new Map<string, Literal>();
    const observe: Observer = ({ name }, _, result, __, device) => void values.set(`${device} ${name}`, result);
    resultOrFault(() => evaluateOnDevices(module, args, { ...this.options, ...RUN_LIMITS, observe }));
    args.forEach((own, device) =>
      own.forEach((value, i) => values.set(`${device} ${at(module.entry.parameters, i).name}`, value)),
    );
    this.#values = values;
  }
}

function isSameFailure(next: Mismatch | HloError, last: Mismatch | HloError): boolean {
  if (next instanceof HloError) return last instanceof HloError && gistOf(next) === gistOf(last);
  // A fault must not be traded for a difference that is none.
  return !(last instanceof HloError) && (!next.choice || !!last.choice);
}
