// Pairs the computations of two modules, from the entries down through the call sites that correspond.
import { hashText } from "../../ir/hash.js";
import type { Computation } from "../../ir/computation.js";
import { at } from "../../ir/lists.js";
import { printShape } from "../../ir/shape.js";
import { groupsByKey, matchVertices } from "./match.js";
import type { Outline } from "./outline.js";

type Outlines = ReadonlyMap<Computation, Outline>;
type Proposal = readonly [Outline | undefined, Outline | undefined];

/** Sets `partner` on the outlines that correspond, and on their vertices. */
export function pairComputations(before: Outlines, after: Outlines, entries: Proposal): void {
  // A shared callee must go to its equal before a site that now calls something else can claim it.
  const equal: Proposal[] = [];
  const unequal: Proposal[] = [];
  const pair = ([a, b]: Proposal): void => {
    if (!a || !b || a.partner || b.partner) return;
    [a.partner, b.partner] = [b, a];
    matchVertices(a, b);
    for (const { instr, partner } of a.vertices) {
      const others = partner?.instr.callees ?? [];
      instr.callees.slice(0, others.length).forEach((callee, i) => {
        const [x, y] = [before.get(callee), after.get(at(others, i))];
        (x?.fingerprint === y?.fingerprint ? equal : unequal).push([x, y]);
      });
    }
  };
  const follow = (start: Proposal): void => {
    for (let next: Proposal | undefined = start; next; next = equal.pop() ?? unequal.pop()) pair(next);
  };
  const unpaired = (outlines: Outlines): Outline[] =>
    [...outlines.values()].filter(({ graph, partner }) => !partner && graph.callerCount === 0);

  follow(entries);
  // What nothing calls goes to its equal, or else to one that takes and gives the same.
  for (const key of [({ fingerprint }: Outline) => fingerprint, hashSignature]) {
    for (const [xs, ys] of groupsByKey(unpaired(before), unpaired(after), key))
      xs.forEach((x, i) => follow([x, ys[i]]));
  }
}

const hashSignature = ({ graph: { signature } }: Outline): number =>
  hashText([...signature.parameters, signature.result].map(printShape).join());
