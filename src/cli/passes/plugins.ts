import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { ensure, fail, HloError } from "../../ir/error.js";
import type { AnyPassFactory } from "../../rewrite/pass.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { rephrased } from "../io/diagnostics.js";
import NodeModule from "node:module";

/** Makes `import "hlo-opt"` in a plugin mean this very copy, whether or not one is installed near the plugin. */
const RESOLVE_HOOK = `
  let parentURL;
  export const initialize = (url) => void (parentURL = url);
  export const resolve = (name, context, next) =>
    next(name, name.split("/")[0] === "hlo-opt" ? { ...context, parentURL } : context);`;

const isFactory = (value: unknown): value is AnyPassFactory => typeof value === "function" && "definition" in value;

/** What was thrown and where, in one line. */
function describeThrown(error: unknown): string {
  const frames = error instanceof Error ? (error.stack?.match(/file:\/\/\S+:\d+:\d+/g) ?? []) : [];
  const ownFolder = new URL("..", import.meta.url).href;
  const frame = frames.find((place) => !place.startsWith(ownFolder));
  return String(error) + (frame ? ` (at ${frame})` : "");
}

async function loadPlugin(path: string): Promise<AnyPassFactory[]> {
  ensure(existsSync(path), () => `cannot read ${path}: no such file or directory`);
  const plugin: { default?: unknown } = await import(pathToFileURL(path).href).catch((error: unknown) =>
    fail(`cannot load ${path}: ${describeThrown(error)}`),
  );
  const passes: unknown[] = [plugin.default].flat();
  return passes.every(isFactory)
    ? passes
    : fail(`the default export of ${path} must be what definePass returns, or a list of such`);
}

/** The passes that these modules export. */
export async function loadPlugins(paths: readonly string[] = []): Promise<AnyPassFactory[]> {
  if (paths.length === 0) return [];
  NodeModule.register?.(`data:text/javascript,${encodeURIComponent(RESOLVE_HOOK)}`, { data: import.meta.url });
  return (await Promise.all(paths.map(loadPlugin))).flat();
}

/** A crash in a plugin's pass is a fault of the input, and is reported as one. */
export const containingCrashes =
  (plugins: readonly AnyPassFactory[]): Instrument =>
  (pass, _, run) => {
    try {
      run();
    } catch (error) {
      if (!plugins.some(({ definition }) => definition.name === pass.name)) throw error;
      if (error instanceof HloError) throw rephrased(error, (message) => `pass ${pass.name} failed: ${message}`);
      fail(`pass ${pass.name} crashed: ${describeThrown(error)}`);
    }
  };
