import { provenTripCount } from "../../analysis/trip-count.js";
import type { Instruction } from "../../ir/instruction.js";
import { sameShapeUpToPrecision } from "../../ir/shape.js";
import { definePass } from "../../rewrite/pass.js";
import { isEditable } from "../simplify/sweep.js";
import { rewriteCallSites, tidyCallGraph } from "./call-sites.js";
import { Loop, type While } from "./loop.js";
import { stateSteps } from "./loop-state.js";
import { canInline, inlineAt, splice } from "./splice.js";

export const simplifyWhileLoops = definePass({
  name: "simplify-while-loops",
  summary: "Remove loops of no trip or one, and the dead, repeated, constant and invariant elements of a loop's state.",
  run(module) {
    const { version } = module;
    rewriteCallSites(module, "while", (site) => {
      const added = removeShortLoop(site);
      if (!added) shrinkState(site);
      return added;
    });
    if (module.version === version) return;

    // What an inner loop has let go of may be invariant or dead in the loop around it.
    for (const graph of module.computations.filter(isEditable)) {
      for (const site of graph.callSites()) {
        if (site.opcode === "while" && graph.has(site) && site.attrs.body.version > version) shrinkState(site);
      }
    }
    tidyCallGraph(module);
  },
});

function removeShortLoop(site: While): Instruction[] | undefined {
  const { body, condition } = site.attrs;
  const [init] = site.operands;
  if (condition.hasSideEffect || !sameShapeUpToPrecision(init.shape, site.shape)) return;
  // A loop that changes nothing and does nothing ends at once, if it ends at all.
  const trips = body.root.opcode === "parameter" && !body.hasSideEffect ? 0 : provenTripCount(site);
  if (trips === 0) return splice(site, () => init);
  const isMarkedToStay = site.annotations.frontend_attributes?.includes(
    'skip-simplify-while-loops_trip-count-one="true"',
  );
  if (trips === 1 && !isMarkedToStay && canInline(site, body, [init])) return inlineAt(site, body, [init]);
}

function shrinkState(site: While): void {
  let loop = Loop.open(site);
  for (const step of stateSteps) {
    const changed = loop && step(loop);
    if (changed) loop = changed.parent.has(changed) ? Loop.open(changed) : undefined;
  }
}
