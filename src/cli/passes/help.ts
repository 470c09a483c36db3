import { builtInPasses, passGroups } from "../../passes/registry.js";
import { passesIn, type Plugin } from "../../pipeline/plugins.js";
import type { AnyPassFactory } from "../../rewrite/pass.js";

/** One line that `--passes` takes back. */
export const listPasses = (plugins: readonly Plugin[]): string =>
  [...new Set([...builtInPasses, ...passesIn(plugins)].map(({ definition }) => definition.name))].sort().join(",");

function describePass({ definition: { name, summary, options = {} } }: AnyPassFactory): string {
  const settings = Object.entries(options).map(([key, { help, fallback }]) => {
    const value = [fallback ?? []].flat().map(String).join("+");
    return `\n      {${key}}  ${help}${value === "" || value === "false" ? "" : ` (default: ${value})`}`;
  });
  return `  ${name}\n    ${summary}${settings.join("")}`;
}

export const describePasses = (plugins: readonly Plugin[]): string =>
  [
    "A pipeline is written a,b{flag,key=value,list=1+2+3},fixpoint(c,d).",
    ...Object.entries({ ...passGroups, Plugins: passesIn(plugins) })
      .filter(([, passes]) => passes.length > 0)
      .map(([title, passes]) => `${title}:\n${passes.map(describePass).join("\n")}`),
  ].join("\n\n");
