import { dependsOn } from "../../analysis/reachability.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";

/** Side effects that nothing orders may run either way round, so a module with such may fail for a pass that is right. */
export const ordersItsEffects = (module: Module): boolean =>
  module.computations.every((graph) => {
    const effects = graph.schedule().filter((instr) => instr.hasSideEffect);
    return effects.every((later, i) => i === 0 || dependsOn(later, at(effects, i - 1)));
  });
