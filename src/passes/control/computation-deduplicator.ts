import { definePass, Equivalence, mustStay, ownsCallee, type Computation, type Module } from "../../toolkit/index.js";

export const computationDeduplicator = definePass({
  name: "computation-deduplicator",
  summary: "Keep one of each set of computations that differ only in names and metadata.",
  run(module) {
    const equivalence = new Equivalence();
    const keepers = new Map<Computation, Computation>();
    const replacements = new Map<Computation, Computation>();
    for (const graph of candidates(module)) {
      const kind = equivalence.representative(graph);
      const keeper = keepers.get(kind);
      if (keeper) replacements.set(graph, keeper);
      else keepers.set(kind, graph);
    }
    if (replacements.size === 0) return;
    for (const site of new Set([...replacements.keys()].flatMap((graph) => graph.callers()))) {
      site.parent.retarget(site, (callee) => replacements.get(callee) ?? callee);
    }
    module.removeUnreachable();
  },
});

/** The computations that may be shared, less those whose size already sets them apart. */
function candidates(module: Module): Computation[] {
  const shareable = module.computations.filter(
    (graph) =>
      graph.callerCount > 0 &&
      // A call that must stay may be known by the name of what it calls.
      !graph.callers().some((site) => ownsCallee(site) || mustStay(site)) &&
      // Equal graphs may schedule their side effects in different orders.
      !(module.header.isScheduled && graph.hasSideEffect),
  );
  const counts = new Map<number, number>();
  for (const { size } of shareable) counts.set(size, (counts.get(size) ?? 0) + 1);
  return shareable.filter(({ size }) => counts.get(size) !== 1);
}
