// The passes and custom-call targets of `--plugin`.
import type { CustomCallTarget } from "../../ir/custom-call.js";
import { fail, HloError } from "../../ir/error.js";
import { builtInPasses } from "../../passes/registry.js";
import { passesIn, type Plugin } from "../../pipeline/plugins.js";
import type { AnyPassFactory, Pass } from "../../rewrite/pass.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { readText } from "../io/input.js";
import { describeThrown, faultOf, guardedPass, guardedTarget } from "./guards.js";

const isFactory = (value: unknown): value is AnyPassFactory => typeof value === "function" && "definition" in value;
const isTarget = (value: unknown): value is CustomCallTarget =>
  typeof value === "object" && value !== null && "names" in value && "expansion" in value;
const isPlugin = (value: unknown): value is Plugin => isFactory(value) || isTarget(value);

async function loadFile(path: string): Promise<Plugin[]> {
  // Node reads it again, but would not say as well why it cannot.
  await readText(path, {});
  const { importPlugin, PluginSyntaxError } = await import("./load-plugin.js");
  try {
    const exported: unknown[] = [(await importPlugin(path)).default].flat();
    if (exported.every(isPlugin))
      return exported.map((each) => (isFactory(each) ? guardedPass(each) : guardedTarget(each)));
  } catch (error) {
    throw error instanceof PluginSyntaxError ? error : new HloError(`cannot load ${path}: ${describeThrown(error)}`);
  }
  return fail(`the default export of ${path} must be what definePass or defineCustomCall returns, or a list of such`);
}

/** A module needs the targets as it is read, and a pipeline the passes, but a file runs only once. */
const loaded = new Map<string, readonly Plugin[]>();

/** What these modules export. */
export async function loadPlugins(paths: readonly string[] = []): Promise<Plugin[]> {
  for (const path of paths) if (!loaded.has(path)) loaded.set(path, await loadFile(path));
  return paths.flatMap((path) => loaded.get(path) ?? []);
}

const hasPass = (factories: readonly AnyPassFactory[], { name }: Pass): boolean =>
  factories.some(({ definition }) => definition.name === name);

/** Reports a crash in a plugin's pass, or in one that a plugin runs without exporting it. */
export const containingCrashes =
  (plugins: readonly Plugin[]): Instrument =>
  (pass, _, run) => {
    try {
      run();
    } catch (error) {
      const own = passesIn(plugins);
      const isTheirs = own.length > 0 && (hasPass(own, pass) || !hasPass(builtInPasses, pass));
      throw isTheirs ? faultOf(`pass ${pass.name}`, error) : error;
    }
  };
