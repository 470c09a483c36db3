import {
  allInstructions,
  anyOp,
  definePass,
  editMatches,
  readByElement,
  readersOf,
  sorted,
  splice,
  type Instruction,
} from "../../toolkit/index.js";
import { dce } from "../simplify/dce.js";
import { findLiveElements } from "./element-liveness.js";
import { keepElements } from "./loop-state.js";
import { Loop } from "./loop.js";

export const hloModuleDce = definePass({
  name: "hlo-module-dce",
  summary: "As dce, and remove the state of loops that nothing needs, across calls, branches and other loops.",
  run(module, _, context) {
    context.run([dce()]);
    if (!allInstructions(module).some(({ opcode }) => opcode === "while")) return;
    const liveIn = findLiveElements(module);
    const { version } = module;
    editMatches(module, anyOp("while"), ({ root: site }) => {
      const live = liveIn(site);
      const shared = Loop.open(site);
      if (!shared || live.size === shared.elements.length) return;
      const loop = shared.owned();
      readByElement(loop.site);
      for (const tuple of [loop.site, ...loop.states]) blankDeadReads(tuple, live);
      // A loop goes with its last reader.
      if (loop.site.parent.has(loop.site)) keepElements(loop, sorted([...live]));
    });
    if (module.version !== version) context.run([dce()]);
  },
});

/** What reads a dead element is dead too, but may be part of a tuple that is not. */
function blankDeadReads(tuple: Instruction, live: ReadonlySet<number>): void {
  for (const reader of readersOf(tuple)) {
    if (!live.has(reader.attrs.index) && tuple.parent.has(reader)) splice(reader, (b) => b.zeros(reader.shape));
  }
}
