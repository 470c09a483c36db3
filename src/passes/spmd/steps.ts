import {
  calleesFirst,
  ensure,
  expandedSizes,
  unshareCallees,
  type Computation,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";

/** Calls within calls multiply their copies. */
const MOST_COPIED = 4_000_000;

const runsSteps = ({ callKind }: Instruction): boolean => callKind === "steps" || callKind === "fused";

/** The computations whose arrays can be split, callees first. Each is first given to one caller, whose shardings it follows. */
export function ownSteps(module: Module): Computation[] {
  ensure(
    expandedSizes(module, runsSteps)(module.entry) - module.instructionCount <= MOST_COPIED,
    () => `a copy of each computation for each caller would add more than ${MOST_COPIED} instructions`,
    "unsupported",
  );
  unshareCallees(module, runsSteps);
  return calleesFirst([module.entry], (graph) =>
    graph.callSites().flatMap((site) => (runsSteps(site) ? site.callees : [])),
  );
}
