// Ways to make a loop carry less. The first three take the readers from an element, and the last removes it.
import {
  at,
  builderOf,
  dependencyOrder,
  elementOf,
  elementsRead,
  Equivalence,
  isNeeded,
  isScalar,
  isUsedWhole,
  leavesOf,
  narrowTuple,
  operandsOf,
  range,
  readByElement,
  readersOf,
  sameLiteral,
  splice,
  subtuple,
  type Instruction,
} from "../../toolkit/index.js";
import { stateIndex, type Loop, type While } from "./loop.js";
import { findRepeats } from "./repeated-state.js";

/** Returns the instruction that the loop has become, if it changed anything. */
type Step = (loop: Loop) => While | undefined;

/** Writes into the loop the scalar constants that it only hands on, and any constant that it sets to what it was. */
const propagateConstants: Step = (shared) => {
  const constants = shared.elements.map((shape, index) => {
    const first = shared.initial(index);
    const next = shared.next(index);
    if (first?.opcode !== "constant" || !first.attrs.literal) return undefined;
    if (shared.isInvariant(index)) return isScalar(shape) ? first : undefined;
    const isReset =
      next.opcode === "constant" && next.attrs.literal && sameLiteral(first.attrs.literal, next.attrs.literal);
    return isReset ? first : undefined;
  });
  if (!constants.some(Boolean)) return;
  const loop = shared.owned();
  loop.replaceReads(({ attrs, parent }) => {
    const constant = constants[attrs.index];
    return constant && (() => parent.clone(constant));
  });
  readByElement(loop.site);
  replaceResults(loop.site, (index) => {
    const constant = constants[index];
    return constant && (() => constant);
  });
  return loop.site;
};

/** Of elements that are equal in every trip, only the first is read. */
const mergeRepeats: Step = (shared) => {
  const repeats = findRepeats(shared, new Equivalence());
  if (repeats.size === 0) return;
  const loop = shared.owned();
  loop.replaceReads(({ attrs, parent, operands: [state] }) => {
    const first = repeats.get(attrs.index);
    return first === undefined ? undefined : () => builderOf(parent).getTupleElement(state, first);
  });
  const { site } = loop;
  readByElement(site);
  replaceResults(site, (index) => {
    const first = repeats.get(index);
    return first === undefined ? undefined : () => builderOf(site.parent).getTupleElement(site, first);
  });
  return site;
};

/** What the loop hands on unchanged is read from before the loop. */
const bypassInvariants: Step = (loop) => {
  const { site } = loop;
  // A token that went through the loop orders its reader after the loop's side effects.
  const isOrdering = (index: number): boolean =>
    site.hasSideEffect && leavesOf(at(loop.elements, index)).some(({ type }) => type === "token");
  const invariants = new Set(range(loop.elements.length).filter((i) => loop.isInvariant(i) && !isOrdering(i)));
  if (invariants.size === 0) return;
  if (isUsedWhole(site)) {
    // Taking the result apart pays only if the state gets smaller.
    const live = liveElements(
      loop,
      range(loop.elements.length).filter((i) => !invariants.has(i)),
    );
    if (live.length === loop.elements.length) return;
    readByElement(site);
  }
  replaceResults(site, (index) => (invariants.has(index) ? () => elementOf(site.operands[0], index) : undefined));
  return site;
};

/** Removes the elements that neither the result, the condition nor a side effect depends on. */
const dropDeadElements: Step = (shared) => {
  const read = elementsRead([shared.site]);
  if (!read) return;
  const kept = liveElements(shared, read);
  return kept.length < shared.elements.length ? keepElements(shared, kept) : undefined;
};

/** Leaves a loop with only the elements `kept`. Nothing that is needed may read another. */
export function keepElements(shared: Loop, kept: readonly number[]): While {
  const { site, body, states } = shared.owned();
  narrowTuple(body.root, kept);
  for (const state of states) {
    state.parent.prune(state.parent.instructions().filter((instr) => !instr.isUsed));
    narrowTuple(state, kept);
  }
  const [init] = site.operands;
  const isOwn = init.opcode === "tuple" && init.hasOneUse;
  const narrowed = narrowTuple(site, kept, { operands: [isOwn ? narrowTuple(init, kept) : subtuple(init, kept)] });
  site.parent.prune([init, ...operandsOf(init)]);
  forgetSettings(narrowed, INDEXED_SETTINGS);
  return narrowed;
}

export const stateSteps: readonly Step[] = [propagateConstants, mergeRepeats, bypassInvariants, dropDeadElements];

function replaceResults(site: While, valueFor: (index: number) => (() => Instruction) | undefined): void {
  for (const reader of readersOf(site)) {
    const build = site.parent.has(reader) && isNeeded(reader) && valueFor(reader.attrs.index);
    if (build) splice(reader, build);
  }
}

/** The elements, in order, that the loop needs in order to run and to give those at `wanted`. */
function liveElements(loop: Loop, wanted: readonly number[]): number[] {
  const all = range(loop.elements.length);
  if (wanted.length === all.length) return all;
  const live = new Set(wanted);
  const { body, condition } = loop.site.attrs;
  const mustRun = (instr: Instruction): boolean =>
    instr.hasControlEdges || instr.hasSideEffect || instr.hasTrait("async");
  for (const instr of dependencyOrder([condition.root, ...condition.instructions().filter(mustRun)])) {
    const index = stateIndex(instr);
    if (index !== undefined) live.add(index);
  }
  const isVisited = new Uint8Array(body.idLimit);
  const pending = [...body.instructions().filter(mustRun), ...[...live].map((index) => loop.next(index))];
  for (let instr = pending.pop(); instr; instr = pending.pop()) {
    if (isVisited[instr.id]) continue;
    isVisited[instr.id] = 1;
    for (const operand of operandsOf(instr)) pending.push(operand);
    const index = stateIndex(instr);
    if (index === undefined) continue;
    live.add(index);
    pending.push(loop.next(index));
  }
  return all.filter((index) => live.has(index));
}

/** How XLA's notes on a loop start that name elements by index. It works them out again. */
const INDEXED_SETTINGS = ["known_induction_variable", "known_init_step", "dynamic_variable"];

/** Removes from its backend config the settings whose names start in one of these ways. */
export function forgetSettings(site: While, prefixes: readonly string[]): void {
  const config = site.backendConfig;
  const names = Object.keys(config?.json ?? {});
  const stale = names.filter((name) => prefixes.some((prefix) => name.startsWith(prefix)));
  if (!config || stale.length === 0) return;
  const removals = Object.fromEntries(stale.map((name) => [name, undefined]));
  site.parent.annotate(site, { backend_config: stale.length < names.length ? config.with(removals) : undefined });
}
