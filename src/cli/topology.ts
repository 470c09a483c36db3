import { Topology } from "../analysis/topology.js";
import { ensure } from "../ir/error.js";
import { isIdentity } from "../ir/lists.js";
import { inSource } from "./diagnostics.js";
import { readText, type InputOptions } from "./input.js";

/** What `--topology` names: sizes, as `4,4,6,8` or `4x8`, or else the file of a rank table. */
export async function readTopology(value: string, options: InputOptions): Promise<Topology> {
  const isInline = /^[\d\s,+x×]*$|^\s*\{/i.test(value);
  const text = isInline ? value : await readText(value, options);
  return inSource(isInline ? "--topology" : value, () => Topology.parse(text));
}

/** The devices on each host, in the order of their ranks, as passes take them. */
export function hostSizes({ hosts }: Topology): number[] {
  const inOrder = hosts.toSorted(([a = 0], [b = 0]) => a - b);
  ensure(isIdentity(inOrder.flat()), () => "passes need a topology in which each host's ranks are consecutive");
  return inOrder.map((ranks) => ranks.length);
}
