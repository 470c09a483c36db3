import { calleesFirst, unshareCallees, type Computation, type Instruction, type Module } from "../../toolkit/index.js";

const runsSteps = ({ callKind }: Instruction): boolean => callKind === "steps" || callKind === "fused";

/** The computations whose arrays can be split, callees first. Each is first given to one caller, whose shardings it follows. */
export function ownSteps(module: Module): Computation[] {
  unshareCallees(module, runsSteps);
  return calleesFirst([module.entry], (graph) =>
    graph.callSites().flatMap((site) => (runsSteps(site) ? site.callees : [])),
  );
}
