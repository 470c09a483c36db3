// Whatever goes wrong in a plugin's code is a fault of the input, and is reported as one.
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import type { CustomCallTarget } from "../../ir/custom-call.js";
import { ensure, fail, HloError, restated } from "../../ir/error.js";
import type { Option } from "../../rewrite/options.js";
import { definePass, type AnyPassFactory, type Pass, type PassDefinition } from "../../rewrite/pass.js";

const isPass = (value: unknown): value is Pass => typeof value === "object" && value !== null && "run" in value;

/** The file, line and column in a line of a stack trace. */
const FRAME = /(?<=^ +at (?:.*? \()?(?:async )?)(?:file:\/\/|\/|[A-Za-z]:[\\/]).*:\d+:\d+/gm;

/** What was thrown and where, in one line. */
export function describeThrown(error: unknown): string {
  if (!(error instanceof Error)) return `it threw ${inspect(error, { breakLength: Infinity })}`;
  const ownFolder = fileURLToPath(new URL("..", import.meta.url));
  const place = (error.stack?.match(FRAME) ?? [])
    .map((frame) => (frame.startsWith("file:") ? fileURLToPath(frame) : frame))
    .find((frame) => !frame.startsWith(ownFolder) && !/[\\/]node_modules[\\/]/.test(frame));
  const [what] = (error instanceof HloError ? error.message : String(error)).split("\n");
  return `${what}${place ? ` (at ${place})` : ""}`;
}

export const faultOf = (who: string, error: unknown): HloError =>
  error instanceof HloError
    ? restated(error, { reword: (message) => `${who} failed: ${message}` })
    : new HloError(`${who} crashed: ${describeThrown(error)}`, { kind: "crash" });

/** The same function, in which a crash is that of `who`. An `HloError` is its way to refuse what it is given. */
const guarded =
  <A extends unknown[], R>(who: string, action: (...args: A) => R) =>
  (...args: A): R => {
    try {
      return action(...args);
    } catch (error) {
      throw error instanceof HloError ? error : faultOf(who, error);
    }
  };

const guardedOption = (who: string, option: Option<unknown>): Option<unknown> => ({
  help: option.help,
  fallback: option.fallback,
  parse: guarded(who, (text) => option.parse(text)),
});

export function guardedTarget(target: CustomCallTarget): CustomCallTarget {
  const { names, traits, isRunnable, kernel } = target;
  const who = `custom call target ${names.map((name) => `"${name}"`).join(", ")}`;
  return {
    names,
    traits,
    isRunnable,
    check: guarded(who, (instr) => target.check(instr)),
    flops: guarded(who, (instr) => target.flops(instr)),
    expansion: guarded(who, (instr) => target.expansion(instr)),
    kernel: kernel && guarded(who, kernel),
  };
}

/** `containingCrashes` sees the passes that edit a module, but no instrument sees one that only runs others. */
const guardedRun =
  (definition: PassDefinition): PassDefinition["run"] =>
  (module, settings, context) => {
    const fromSteps = new Set<unknown>();
    function run(steps: readonly Pass[]): void {
      ensure(Array.isArray(steps) && steps.every(isPass), () => "context.run takes a list of passes, such as [dce()]");
      try {
        context.run(steps);
      } catch (error) {
        fromSteps.add(error);
        throw error;
      }
    }
    try {
      const result: unknown = definition.run(module, settings, { ...context, run });
      if (!(result instanceof Promise)) return;
      result.catch(() => {});
      fail("its run is async, but a pass must be done when it returns");
    } catch (error) {
      throw definition.composite && !fromSteps.has(error) ? faultOf(`pass ${definition.name}`, error) : error;
    }
  };

/** The same pass, with the code that runs outside any instrument guarded. */
export function guardedPass({ definition }: AnyPassFactory): AnyPassFactory {
  const { name, options = {}, exact = true } = definition;
  const guardedOptions = Object.entries(options).map(
    ([key, option]) => [key, guardedOption(`option ${key} of pass ${name}`, option)] as const,
  );
  return definePass({
    ...definition,
    options: Object.fromEntries(guardedOptions),
    exact(settings) {
      try {
        return typeof exact === "function" ? exact.call(definition, settings) : exact;
      } catch (error) {
        throw faultOf(`the exact function of pass ${name}`, error);
      }
    },
    run: guardedRun(definition),
  });
}
