import {
  allInstructions,
  definePass,
  hasTargetTrait,
  predecessorsOf,
  type Instruction,
  type Module,
} from "../../../toolkit/index.js";
import { dce } from "../../simplify/dce.js";
import { tupleSimplifier } from "../../simplify/tuple-simplifier.js";
import { defuser } from "../defuser.js";
import { hloDescheduler } from "../hlo-descheduler.js";
import { asyncRemover } from "./async.js";
import { libraryFunctionExpander } from "./functions.js";
import { backendDetailRemover } from "./plain.js";
import { isKept, KEEP, vendorOpExpander } from "./vendor-ops.js";

/** Most control edges of a compiled module guard buffers, which the next backend assigns anew. */
const bufferEdgeRemover = definePass({
  name: "buffer-edge-remover",
  summary: "Remove the control dependencies that cannot order one side effect after another.",
  run(module) {
    for (const graph of module.computations) {
      const followsEffect = new Set<Instruction>();
      const order = graph.schedule();
      for (const instr of order) {
        if (instr.hasSideEffect || predecessorsOf(instr).some((other) => followsEffect.has(other)))
          followsEffect.add(instr);
      }
      const leadsToEffect = new Set<Instruction>();
      for (const instr of order.reverse()) {
        const leads = instr.hasSideEffect || leadsToEffect.has(instr);
        for (const earlier of instr.controlPredecessors) {
          if (!leads || !followsEffect.has(earlier)) graph.unorder(earlier, instr);
        }
        if (leads) for (const earlier of predecessorsOf(instr)) leadsToEffect.add(earlier);
      }
    }
  },
});

const isPortable = (module: Module, instr: Instruction<"custom-call">): boolean =>
  instr.attrs.custom_call_target.startsWith("lapack_") || hasTargetTrait(module, instr, "sharding-marker");

export const despecializer = definePass({
  name: "despecializer",
  summary: "Turn a compiled module back into plain HLO that any backend compiles.",
  composite: true,
  exact: false,
  options: { keep: KEEP },
  run(module, { keep }, context) {
    context.run([
      hloDescheduler(),
      bufferEdgeRemover(),
      asyncRemover(),
      defuser(),
      vendorOpExpander({ keep }),
      libraryFunctionExpander(),
      backendDetailRemover(),
      tupleSimplifier(),
      dce(),
    ]);
    const calls = allInstructions(module).filter((instr) => instr.opcode === "custom-call");
    const left = new Set(
      calls
        .filter((call) => !isPortable(module, call) && !isKept(call, keep))
        .map(({ attrs }) => attrs.custom_call_target),
    );
    if (left.size > 0) context.warn(`no plain HLO is known for the calls of ${[...left].join(", ")}, so they stay`);
  },
});
