// The passes of plugins. Whatever goes wrong in their code is a fault of the input, and is reported as one.
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import { ensure, fail, HloError, restated } from "../../ir/error.js";
import { builtInPasses } from "../../passes/registry.js";
import type { Option } from "../../rewrite/options.js";
import { definePass, type AnyPassFactory, type Pass, type PassDefinition } from "../../rewrite/pass.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { readText } from "../io/input.js";

const isFactory = (value: unknown): value is AnyPassFactory => typeof value === "function" && "definition" in value;
const isPass = (value: unknown): value is Pass => typeof value === "object" && value !== null && "run" in value;

/** The file, line and column in a line of a stack trace. */
const FRAME = /(?<=^ +at (?:.*? \()?(?:async )?)(?:file:\/\/|\/|[A-Za-z]:[\\/]).*:\d+:\d+/gm;

/** What was thrown and where, in one line. */
function describeThrown(error: unknown): string {
  if (!(error instanceof Error)) return `it threw ${inspect(error, { breakLength: Infinity })}`;
  const ownFolder = fileURLToPath(new URL("..", import.meta.url));
  const place = (error.stack?.match(FRAME) ?? [])
    .map((frame) => (frame.startsWith("file:") ? fileURLToPath(frame) : frame))
    .find((frame) => !frame.startsWith(ownFolder) && !/[\\/]node_modules[\\/]/.test(frame));
  const [what] = (error instanceof HloError ? error.message : String(error)).split("\n");
  return `${what}${place ? ` (at ${place})` : ""}`;
}

const faultOf = (who: string, error: unknown): HloError =>
  error instanceof HloError
    ? restated(error, { reword: (message) => `${who} failed: ${message}` })
    : new HloError(`${who} crashed: ${describeThrown(error)}`);

function guardedOption(who: string, option: Option<unknown>): Option<unknown> {
  ensure(typeof option?.parse === "function", () => `${who} must be an option, such as option.flag("help")`);
  return {
    help: option.help,
    fallback: option.fallback,
    parse(text) {
      try {
        return option.parse(text);
      } catch (error) {
        throw error instanceof HloError ? error : faultOf(who, error);
      }
    },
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
function guarded({ definition }: AnyPassFactory): AnyPassFactory {
  const { name, options = {} } = definition;
  ensure(typeof name === "string" && name !== "", () => "a pass needs a name");
  ensure(typeof definition.run === "function", () => `pass ${name} needs a run function`);
  const exact: PassDefinition["exact"] = Reflect.get(definition, "exact") ?? true;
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

async function loadPlugin(path: string): Promise<AnyPassFactory[]> {
  // Node reads it again, but would not say as well why it cannot.
  await readText(path, {});
  const { importPlugin, PluginSyntaxError } = await import("./load-plugin.js");
  try {
    const passes: unknown[] = [(await importPlugin(path)).default].flat();
    if (passes.every(isFactory)) return passes.map(guarded);
  } catch (error) {
    throw error instanceof PluginSyntaxError ? error : new HloError(`cannot load ${path}: ${describeThrown(error)}`);
  }
  return fail(`the default export of ${path} must be what definePass returns, or a list of such`);
}

/** The passes that these modules export. */
export async function loadPlugins(paths: readonly string[] = []): Promise<AnyPassFactory[]> {
  const plugins: AnyPassFactory[][] = [];
  for (const path of paths) plugins.push(await loadPlugin(path));
  return plugins.flat();
}

const hasPass = (factories: readonly AnyPassFactory[], { name }: Pass): boolean =>
  factories.some(({ definition }) => definition.name === name);

/** Reports a crash in a plugin's pass, or in one that a plugin runs without exporting it. */
export const containingCrashes =
  (plugins: readonly AnyPassFactory[]): Instrument =>
  (pass, _, run) => {
    try {
      run();
    } catch (error) {
      const isPlugin = plugins.length > 0 && (hasPass(plugins, pass) || !hasPass(builtInPasses, pass));
      throw isPlugin ? faultOf(`pass ${pass.name}`, error) : error;
    }
  };
