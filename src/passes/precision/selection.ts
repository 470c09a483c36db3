// Which instructions `only` and `except` pick. To pick a call, a loop or a branch is to pick what it runs.
import {
  calleesFirst,
  copyComputation,
  ownsCallee,
  type Computation,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";
import { isAffected, type Retyping } from "./retyping.js";
import { checkedSelector } from "./selectors.js";

/** `"open"` is what `only` has not picked, and `"out"` what `except` has. */
export type Standing = "in" | "open" | "out";
/** A reducer goes with its op, whatever the selectors say of the instructions in it. */
type Context = Standing | "reducer";

export interface Selectors {
  readonly only: readonly string[];
  readonly except: readonly string[];
}

const stepsCalledBy = (graph: Computation): Computation[] =>
  graph.callSites().flatMap((site) => (site.callKind === "elements" ? [] : site.callees));

const outermost = ({ entry, computations }: Module): Computation[] =>
  computations.filter((graph) => graph === entry || graph.callerCount === 0);

/** The computations that are not reducers, comparators or parts of those, callees first. */
export const stepComputations = (module: Module): Computation[] => calleesFirst(outermost(module), stepsCalledBy);

/** Their instructions, which are those that selectors look at. */
export const stepInstructions = (module: Module): Instruction[] =>
  stepComputations(module).flatMap((graph) => graph.postOrder());

/**
 * A computation whose callers stand differently is copied, so that each instruction has one standing. `takesReducer`
 * says whether the reducer or comparator of an op that is picked is picked with it.
 */
export function select(
  module: Module,
  retyping: Retyping,
  { only, except }: Selectors,
  takesReducer: (site: Instruction) => boolean,
): (instr: Instruction) => Standing {
  const steps = stepInstructions(module);
  const isPicked = checkedSelector(module, steps, only);
  const isExcepted = checkedSelector(module, steps, except);
  function standingIn(context: Context, instr: Instruction): Standing {
    if (context === "reducer") return "in";
    if (context === "out" || isExcepted(instr)) return "out";
    return context === "in" || isPicked(instr) ? "in" : "open";
  }
  function contextInside(site: Instruction, standing: Standing, context: Context): Context {
    if (site.callKind === "elements") return standing === "in" && takesReducer(site) ? "reducer" : "out";
    return context === "reducer" ? context : standing;
  }

  const relevant = new Set<Computation>();
  const isRelevant = (instr: Instruction): boolean =>
    isAffected(retyping, instr) || instr.callees.some((each) => relevant.has(each));
  for (const graph of module.computations) if (graph.instructions().some(isRelevant)) relevant.add(graph);

  // An iterator over a Map also visits what is added meanwhile.
  const contexts = new Map<Computation, Context>(
    outermost(module).map((graph) => [graph, only.length ? "open" : "in"]),
  );
  const versions = new Map<Computation, Map<Context, Computation>>();
  function versionFor(site: Instruction, callee: Computation, context: Context): Computation {
    if (!relevant.has(callee)) return callee;
    const family = versions.get(callee) ?? new Map<Context, Computation>();
    const known = ownsCallee(site) ? undefined : family.get(context);
    if (known) return known;
    const version = contexts.has(callee) ? copyComputation(callee) : callee;
    versions.set(version, family.set(context, version));
    relevant.add(version);
    contexts.set(version, context);
    return version;
  }

  const standings = new Map<Instruction, Standing>();
  for (const [graph, context] of contexts) {
    for (const instr of graph.instructions()) {
      const standing = standingIn(context, instr);
      const inner = contextInside(instr, standing, context);
      const site = instr.callees.length === 0 ? instr : graph.retarget(instr, (each) => versionFor(instr, each, inner));
      standings.set(site, standing);
    }
  }
  return (instr) => standings.get(instr) ?? "open";
}
