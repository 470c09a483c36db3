import { Topology } from "../../analysis/topology.js";
import { inSource } from "../../ir/error.js";
import { readText, type InputOptions } from "./input.js";

/** What `--topology` names: sizes, as `4,4,6,8` or `4x8`, or else the file of a rank table. */
export async function readTopology(
  options: InputOptions & { readonly topology?: string },
): Promise<Topology | undefined> {
  const value = options.topology;
  if (value === undefined) return undefined;
  const isInline = /^[\d\s,+x×]*$|^\s*\{/i.test(value);
  const text = isInline ? value : await readText(value, options);
  return inSource(isInline ? "--topology" : value, () => Topology.parse(text));
}
