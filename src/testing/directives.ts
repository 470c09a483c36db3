import { Topology } from "../analysis/topology.js";
import { ensure, suggestion } from "../ir/error.js";
import type { Literal } from "../ir/literal.js";
import { parseLiteral } from "../parser/index.js";

/** What the `//` comments of a test file ask for. */
export interface Directives {
  /** Nothing, if RUN lines give the pipeline. */
  readonly passes: string | undefined;
  /** Rules that must fire. */
  readonly fires: readonly string[];
  /** The passes must change nothing, so the test has no snapshot. */
  readonly unchanged: boolean;
  /** It is known that the values cannot be compared. */
  readonly unchecked: boolean;
  /** The test only shows a fault, so the passes may change the module or not, and it needs no snapshot. */
  readonly reproducer: boolean;
  readonly seed: number | undefined;
  /** The arguments to compare on: one for each parameter, and if they differ, those of one device after another. */
  readonly args: readonly Literal[];
  readonly topology: Topology | undefined;
  readonly atol: number | undefined;
  readonly rtol: number | undefined;
}

const NAMES = ["passes", "fires", "unchanged", "unchecked", "atol", "rtol", "reproducer", "seed", "arg", "topology"];

export function readDirectives(text: string): Directives {
  const given = new Map<string, string[]>();
  for (const [, name = "", value = ""] of text.matchAll(/^[^\S\n]*\/\/[^\S\n]*([a-z]+)(?::(.*)|\s*$)/gm)) {
    // Other comments are prose, unless they look like a slip.
    const hint = NAMES.includes(name) ? "" : suggestion(name, NAMES);
    ensure(hint === "" || name.length < 5, () => `unknown directive "${name}"${hint}`);
    given.set(name, [...(given.get(name) ?? []), value.trim()]);
  }
  const joined = (name: string): string | undefined => given.get(name)?.join();
  const tolerance = (name: string): number | undefined => {
    const value = given.get(name)?.[0];
    ensure(value === undefined || Number(value) >= 0, () => `${name} must be a number, not "${value}"`);
    return value === undefined ? undefined : Number(value);
  };
  const seed = joined("seed");
  ensure(seed === undefined || /^\d{1,15}$/.test(seed), () => `seed must be a whole number, not "${seed}"`);
  const topology = joined("topology");
  return {
    passes: joined("passes"),
    fires: joined("fires")?.match(/[^\s,]+/g) ?? [],
    unchanged: given.has("unchanged"),
    unchecked: given.has("unchecked"),
    reproducer: given.has("reproducer"),
    seed: seed === undefined ? undefined : Number(seed),
    args: (given.get("arg") ?? []).map((arg) => parseLiteral(arg, undefined, { sourceName: '"// arg:"' })),
    topology: topology === undefined ? undefined : Topology.parse(topology),
    atol: tolerance("atol"),
    rtol: tolerance("rtol"),
  };
}
