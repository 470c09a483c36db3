// The one walk over a module by which passes edit it.
import { Computation, tick } from "../ir/computation.js";
import { HloError, resultOrFault } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { Module } from "../ir/module.js";
import { OPCODES, opOf, type Opcode } from "../ir/ops/index.js";
import { expandedSizes, tidyCallGraph, unshareCallees, visitTopDown } from "./call-graph.js";
import { canLookThrough, isCollectiveReducer, isEditable, mustStay, ownsCallee } from "./guards.js";
import { currentRuleMonitor } from "./monitor.js";
import { Pattern } from "./pattern.js";
import { tidyIfFused } from "./signatures.js";

/** Which computations to edit, and how. */
export interface EditOptions {
  /**
   * By default callees come first. Going from the callers visits only what the edits so far have left called, and
   * afterwards drops the rest; that copies each inlined instruction once, however deep the calls nest.
   */
  readonly from?: "callees" | "callers" | undefined;
  /** `"all"` also enters custom fusions and async wrappers, for a pass that must leave none of its op. */
  readonly reach?: "editable" | "all" | undefined;
  /**
   * An object that stands for this pass with these settings, such as the `settings` that `run` gets. With it, a
   * computation is skipped if it is as the pass last left it.
   */
  readonly memo?: object | undefined;
}

/** Rises when the computation changes, or one that it calls does. */
function latestVersion(graph: Computation): number {
  let latest = graph.version;
  for (const site of graph.callSites()) for (const callee of site.callees) latest = Math.max(latest, callee.version);
  return latest;
}

const lastVisits = new WeakMap<object, WeakMap<Computation, number>>();

/**
 * Calls `edit` on each computation that may be edited, and keeps fusions valid. With a `memo`, `since` is the version
 * at which it last did; otherwise 0.
 */
export function editComputations(
  module: Module,
  edit: (graph: Computation, since: number) => void,
  { from = "callees", reach = "editable", memo }: EditOptions = {},
): void {
  const visits = memo && (lastVisits.get(memo) ?? new WeakMap<Computation, number>());
  if (memo && visits) lastVisits.set(memo, visits);
  function visit(graph: Computation): void {
    const since = visits?.get(graph) ?? 0;
    if (since > 0 && latestVersion(graph) <= since) return;
    if (reach === "all" ? isCollectiveReducer(graph) : !isEditable(graph)) return;
    const before = graph.version;
    try {
      edit(graph, since);
    } catch (error) {
      // In a module that does not verify, an ill-shaped instruction may stop an edit. The rest stays as it is.
      if (!(error instanceof HloError) || graph.instructions().every(isWellShaped)) throw error;
    }
    visits?.set(graph, tick());
    if (graph.version !== before) tidyIfFused(graph);
  }
  if (from === "callees") return module.computations.forEach(visit);
  const { version } = module;
  visitTopDown(module, visit);
  if (module.version !== version) tidyCallGraph(module);
}

function isWellShaped(instr: Instruction): boolean {
  const shape = resultOrFault(() => instr.op.resultShape(operandShapes(instr), instr.anyAttrs, instr.shape));
  return !(shape instanceof HloError);
}

/** The most instructions that the copies of one computation may add. */
export const MAX_GROWTH = 1_000_000;

/** Which matches to edit. */
export interface MatchOptions extends Pick<EditOptions, "from" | "reach"> {
  /** Going from the callers, a site is left alone if copies of one of its callees would add more instructions. */
  readonly growth?: number | undefined;
  /** Also offers the calls, loops and branches that `mustStay`. */
  readonly force?: boolean | undefined;
}

/**
 * Offers `edit` each instruction that matches, once, and then those among the new instructions that it returns.
 * An `HloError` from it is pointed at the instruction.
 */
export function editMatches<K extends Opcode, C extends object>(
  module: Module,
  pattern: Pattern<K, C>,
  edit: (captures: C & { readonly root: Instruction<K> }) => readonly Instruction[] | void,
  options: MatchOptions = {},
): void {
  currentRuleMonitor()?.seeks?.([{ pattern }]);
  const opcodes = new Set<Opcode>(pattern.opcodes ?? OPCODES);
  const isCandidate = (instr: Instruction): boolean => opcodes.has(instr.opcode);
  const areSites = [...opcodes].every((opcode) => opOf(opcode).calls && opOf(opcode).calls !== "opaque");
  const candidatesIn = (graph: Computation): Instruction[] =>
    (areSites ? graph.callSites() : graph.instructions()).filter(isCandidate);
  if (areSites && module.computations.every((graph) => candidatesIn(graph).length === 0)) return;
  const isAffordable = options.from === "callers" ? growthTest(module, isCandidate, options.growth) : undefined;
  const rooted = pattern.as("root");

  function offer(instr: Instruction): readonly Instruction[] | void {
    if (!instr.isLive || (!options.force && mustStay(instr))) return;
    if (isAffordable && !instr.callees.every(isAffordable)) return;
    const captures = rooted.capturesOf(instr, canLookThrough);
    try {
      if (captures) return edit(captures);
    } catch (error) {
      throw error instanceof HloError && !error.span ? module.errorAt(instr, error) : error;
    }
  }

  function editGraph(graph: Computation): void {
    const pending = candidatesIn(graph).reverse();
    for (let instr = pending.pop(); instr; instr = pending.pop()) {
      for (const added of offer(instr)?.toReversed() ?? []) if (isCandidate(added)) pending.push(added);
    }
  }
  editComputations(module, editGraph, options);
}

/** Calls that fan out at every level would double the module with each. */
function growthTest(
  module: Module,
  isChosen: (site: Instruction) => boolean,
  limit = MAX_GROWTH,
): (callee: Computation) => boolean {
  // An inlined call that has metadata gets loops and branches of its own.
  const sizeOf = expandedSizes(module, (site) => isChosen(site) || (site.callKind === "steps" && !!site.metadata));
  const growth = new Map<Computation, number>();
  for (const graph of module.computations) {
    for (const site of graph.callSites().filter(isChosen)) {
      for (const callee of site.callees) {
        const added = growth.get(callee);
        growth.set(callee, added === undefined ? 0 : added + sizeOf(callee));
      }
    }
  }
  return (callee) => (growth.get(callee) ?? 0) <= limit;
}

/** Mends what a pass that edits by hand may have done, since `version`, to the computations that belong to one caller. */
export function tidyAfterPass(module: Module, version: number): void {
  const isNewOwner = (site: Instruction): boolean => site.touchedAt > version && ownsCallee(site);
  const isShared = (graph: Computation): boolean => graph.callerCount > 1 && graph.callers().some(isNewOwner);
  if (module.computations.some(isShared)) unshareCallees(module, ownsCallee);
  for (const graph of module.computations) if (graph.version > version) tidyIfFused(graph);
}
