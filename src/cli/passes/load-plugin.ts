// Imports a plugin's file, in JavaScript or TypeScript, so that its `import "hlo-opt"` means this very copy.
import { readFileSync } from "node:fs";
import NodeModule from "node:module";
import { relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Jiti, TransformOptions } from "jiti";
import { HloError } from "../../ir/error.js";

export class PluginSyntaxError extends HloError {}

interface PluginModule {
  readonly default?: unknown;
}

interface ResolveContext {
  readonly parentURL?: string;
}
type Resolve = (name: string, context: ResolveContext) => unknown;

/** Node 22.15 added `registerHooks`, and later versions warn of `register`. */
const hooks: typeof NodeModule & {
  registerHooks?(hooks: { resolve(name: string, context: ResolveContext, next: Resolve): unknown }): unknown;
} = NodeModule;

const RESOLVE_HOOK = `
  let parentURL;
  export const initialize = (url) => void (parentURL = url);
  export const resolve = (name, context, next) =>
    next(name, name.split("/")[0] === "hlo-opt" ? { ...context, parentURL } : context);`;

let isResolving = false;

function resolveToThisCopy(): void {
  if (isResolving) return;
  isResolving = true;
  const parentURL = import.meta.url;
  if (hooks.registerHooks) {
    hooks.registerHooks({
      resolve: (name, context, next) =>
        next(name, name.split("/")[0] === "hlo-opt" ? { ...context, parentURL } : context),
    });
  } else hooks.register?.(`data:text/javascript,${encodeURIComponent(RESOLVE_HOOK)}`, { data: parentURL });
}

/** How jiti starts what it makes of a file that does not parse. The fault follows, in JSON. */
const FAULT_PREFIX = "exports.__JITI_ERROR__ = ";

/** The file as JavaScript, or else its syntax error with its place. */
function compile(compiler: Jiti, options: TransformOptions): string {
  const code = compiler.transform(options);
  if (!code.startsWith(FAULT_PREFIX)) return code;
  const fault: { message: string; line: number; column: number } = JSON.parse(code.slice(FAULT_PREFIX.length));
  const line = Math.max(Number(fault.line), 1);
  const sourceLine = options.source.split(/\r?\n/)[line - 1] ?? "";
  const sourceName = relative(".", options.filename ?? "");
  const span = { sourceName, line, column: Number(fault.column) + 1, length: 1, sourceLine };
  throw new PluginSyntaxError(fault.message.trim(), { kind: "syntax", span });
}

const JITI_OPTIONS = { fsCache: false, interopDefault: false };

async function importTypeScript(path: string): Promise<PluginModule> {
  const { createJiti } = await import("jiti");
  const compiler = createJiti(path, JITI_OPTIONS);
  const entry = (file: string): Promise<unknown> => import(new URL(`../${file}`, import.meta.url).href);
  const loader = createJiti(path, {
    ...JITI_OPTIONS,
    virtualModules: { "hlo-opt": await entry("index.js"), "hlo-opt/toolkit": await entry("toolkit.js") },
    transform: (options) => ({ code: compile(compiler, options) }),
  });
  return loader.import<PluginModule>(path);
}

async function importJavaScript(path: string): Promise<PluginModule> {
  try {
    return await import(pathToFileURL(path).href);
  } catch (error) {
    // Node does not tell where a module's syntax error is.
    if (error instanceof SyntaxError) {
      const { createJiti } = await import("jiti");
      compile(createJiti(path, JITI_OPTIONS), { source: readFileSync(path, "utf8"), filename: path, async: true });
    }
    throw error;
  }
}

export function importPlugin(path: string): Promise<PluginModule> {
  resolveToThisCopy();
  return /\.[cm]?ts$/.test(path) ? importTypeScript(resolve(path)) : importJavaScript(resolve(path));
}
