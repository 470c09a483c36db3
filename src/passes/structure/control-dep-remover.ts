import { definePass } from "../../toolkit/index.js";

export const controlDepRemover = definePass({
  name: "control-dep-remover",
  summary: "Remove every control dependency.",
  keepsOrder: false,
  run(module) {
    for (const graph of module.computations) {
      for (const instr of graph.instructions()) {
        for (const earlier of instr.controlPredecessors) graph.unorder(earlier, instr);
      }
    }
  },
});
