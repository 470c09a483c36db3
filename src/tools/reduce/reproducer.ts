// From a module on which passes go wrong to the smallest test that shows it.
import { Topology } from "../../analysis/topology.js";
import { evaluate, type Observer } from "../../interp/index.js";
import { randomLiteral } from "../../interp/random-literal.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import { at, range, sorted } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { printLiteral } from "../../ir/print/literal.js";
import { printModule } from "../../ir/print/module.js";
import { byteSize } from "../../ir/shape.js";
import { verifyModule } from "../../ir/verify/index.js";
import { parseModule } from "../../parser/index.js";
import { passesOf } from "../../pipeline/run-passes.js";
import type { CheckOptions } from "../check/index.js";
import { fitted, resized, sizesIn } from "../fuzz/reshaping.js";
import { ordersItsEffects } from "./effects.js";
import { reduceModule, type ReduceOptions } from "./index.js";
import { findPassFailure, isSameFailure, patienceAfter, type PassFailure } from "./pass-failure.js";
import { runsBriefly } from "./runs.js";

/** The options of the check that failed, and of the reduction. */
export interface ReproducerOptions extends CheckOptions, ReduceOptions {
  /** After so many seconds, the smallest module so far will do. */
  readonly seconds?: number | undefined;
}

/** All that a test says about what to run the module on. */
type Inputs = Pick<CheckOptions, "seed" | "deviceArgs">;

interface Evidence {
  readonly text: string;
  readonly inputs: Inputs;
  readonly failure: PassFailure;
}

/** A cut renumbers the parameters, and so changes their seeded values. A small module is worth a few seeds. */
const SEEDS = 3;
const SMALL_BYTES = 2 ** 16;
const isSmall = (module: Module): boolean =>
  module.instructionCount <= 100 && allInstructions(module).every(({ shape }) => byteSize(shape) <= SMALL_BYTES);

/** For each device, the given arguments by the names of their parameters. On one, also the values that a cut may need. */
function namedValues(module: Module, deviceArgs: NonNullable<Inputs["deviceArgs"]>): Map<string, Literal>[] {
  const { entry } = module;
  const named = deviceArgs.map((args) => new Map(entry.parameters.map(({ name }, k) => [name, at(args, k)])));
  const observe: Observer = ({ parent, name }, _, result) => {
    if (parent === entry && byteSize(result.shape) <= SMALL_BYTES) at(named, 0).set(name, result);
  };
  const limits = { maxSteps: 1e6, fillElided: true };
  if (named.length === 1) resultOrFault(() => evaluate(module, at(deviceArgs, 0), { ...limits, observe }));
  return named;
}

/** Makes one size after another as small as `fails` allows. */
function withSmallerSizes(module: Module, fails: (text: string) => boolean): Module {
  const stillFails = (candidate: Module): boolean =>
    !(resultOrFault(() => verifyModule(candidate)) instanceof HloError) && fails(printModule(candidate));
  let best = module;
  for (const from of sorted(sizesIn(module))) {
    for (const to of range(1, Math.min(from, 8))) {
      const candidate = resultOrFault(() => resized(best, from, to));
      if (candidate instanceof HloError || !stillFails(candidate)) continue;
      best = candidate;
      break;
    }
  }
  return best;
}

class OutOfTime extends Error {}

const LEAD = "Written because ";

/** What went wrong on the module of such a test. */
export const findingIn = (test: string): string => test.slice(`// ${LEAD}`.length, test.indexOf("\n"));

function testOf({ text, inputs, failure }: Evidence, pipeline: string, { atol, rtol, topology }: CheckOptions): string {
  const { seed, deviceArgs = [] } = inputs;
  const directives = Object.entries({
    passes: pipeline,
    topology: topology?.sizes,
    atol,
    rtol,
    seed: seed || undefined,
  });
  const comments = [
    // A capital before a colon would look like one of FileCheck's directives.
    LEAD + failure.message.replaceAll(/(?<=[A-Z]\W*):/g, ","),
    ...directives.flatMap(([name, value]) => (value === undefined ? [] : [`${name}: ${String(value)}`])),
    "reproducer",
    // No values were needed to show the fault, and there may be none to compare.
    ...(failure.kind === "check" ? [] : ["unchecked"]),
    ...deviceArgs.flat().map((arg) => `arg: ${printLiteral(arg)}`),
  ];
  return comments.map((comment) => `// ${comment.replaceAll(/\s+/g, " ")}\n`).join("") + `${text.trimEnd()}\n`;
}

/**
 * The text of a test that fails as `pipeline` does on `module`, and passes once that is mended. `module` is from before
 * any pass, and stays as it is. Nothing, if the failure rests on something that a test cannot say, such as an infeed.
 */
export async function reproducerOf(
  module: Module,
  pipeline: string,
  options: ReproducerOptions = {},
): Promise<string | undefined> {
  const { plugins, atol, rtol, maxMemory, sourceName, seed = 0, onProgress } = options;
  const passes = passesOf(pipeline, { plugins, sourceName });
  const topology = options.topology && Topology.ofSizes(options.topology.sizes);
  const settings = { plugins, atol, rtol, maxMemory, topology };
  const given = options.args ? [options.args] : options.deviceArgs;
  const named = given && namedValues(module, given);
  const keepsOrder = ordersItsEffects(module);
  const keepsRunning = isSmall(module) && runsBriefly(module);
  let { timeout } = options;
  let best: Evidence | undefined;

  /** Seeds come first, as they make the shorter test. */
  function inputsFor(candidate: Module): Inputs[] {
    const seeds = isSmall(candidate) ? new Set([0, ...range(seed, seed + SEEDS)]) : [seed];
    const seeded = Array.from(seeds, (each) => ({ seed: each }));
    const deviceArgs = named?.map((values) =>
      candidate.entry.parameters.map(({ name, shape }, k) => {
        const value = values.get(name);
        return value ? fitted(value, shape) : randomLiteral(shape, seed, k + 1);
      }),
    );
    const isOwn = deviceArgs && (!best || best.inputs.deviceArgs);
    return isOwn ? [...seeded, { seed, deviceArgs }] : seeded;
  }

  const deadline = performance.now() + 1000 * (options.seconds ?? Infinity);
  function fails(text: string): boolean {
    // Asked again, a run near its time limit may answer otherwise.
    if (text === best?.text) return true;
    if (best && performance.now() > deadline) throw new OutOfTime();
    const candidate = parseModule(text);
    if (keepsOrder && !ordersItsEffects(candidate)) return false;
    // A pass is right to refuse a module that a cut has robbed of its meaning.
    if (keepsRunning && best?.failure.kind === "crash" && !runsBriefly(candidate)) return false;
    for (const inputs of inputsFor(candidate)) {
      const start = performance.now();
      const scope = best?.failure.kind ?? "check";
      const failure = findPassFailure(text, passes, scope, { ...settings, ...inputs, timeout });
      if (!failure || !isSameFailure(failure, best?.failure ?? failure)) continue;
      timeout ??= patienceAfter((performance.now() - start) / 1000);
      best = { text, inputs, failure };
      return true;
    }
    return false;
  }

  if (!fails(printModule(module))) return undefined;
  try {
    const fewer = await reduceModule(module, fails, { onProgress });
    const smaller = withSmallerSizes(fewer, fails);
    if (smaller !== fewer) await reduceModule(smaller, fails, { onProgress });
  } catch (error) {
    if (!(error instanceof OutOfTime)) throw error;
  }
  return best && testOf(best, pipeline, settings);
}
