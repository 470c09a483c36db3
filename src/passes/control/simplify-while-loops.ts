import {
  anyOp,
  canInline,
  definePass,
  editMatches,
  inlineAt,
  provenTripCount,
  sameShapeUpToPrecision,
  splice,
  tidyCallGraph,
  type Instruction,
} from "../../toolkit/index.js";
import { stateSteps } from "./loop-state.js";
import { Loop, type While } from "./loop.js";

export const simplifyWhileLoops = definePass({
  name: "simplify-while-loops",
  summary: "Remove loops of no trip or one, and the dead, repeated, constant and invariant elements of a loop's state.",
  run(module) {
    const { version } = module;
    editMatches(module, anyOp("while"), ({ root }) => removeShortLoop(root) ?? shrinkState(root), { from: "callers" });
    if (module.version === version) return;

    // What an inner loop has let go of may be invariant or dead in the loop around it.
    const enclosing = anyOp("while").where(({ attrs }) => attrs.body.version > version);
    editMatches(module, enclosing, ({ root }) => shrinkState(root));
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
  const isMarkedToStay = site.frontendAttributes?.get("skip-simplify-while-loops_trip-count-one") === "true";
  if (trips === 1 && !isMarkedToStay && canInline(site, body, [init])) return inlineAt(site, body, [init]);
}

function shrinkState(site: While): void {
  let loop = Loop.open(site);
  for (const step of stateSteps) {
    const changed = loop && step(loop);
    if (changed) loop = changed.parent.has(changed) ? Loop.open(changed) : undefined;
  }
}
