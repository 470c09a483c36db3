// Ways to make a loop carry less. The first three take the readers from an element, and the last removes it.
import { Equivalence } from "../../analysis/equivalence.js";
import { element } from "../../ir/emit.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, range } from "../../ir/lists.js";
import { sameLiteral } from "../../ir/literal.js";
import { isScalar, leavesOf } from "../../ir/shape.js";
import { dependencyOrder } from "../../ir/traversal.js";
import { backendSettings, stateIndex, type Loop, type While } from "./loop.js";
import { findRepeats } from "./repeated-state.js";
import { splice } from "./splice.js";
import {
  elementOf,
  indicesRead,
  isNeeded,
  isUsedWhole,
  keepElements,
  readByElement,
  readersOf,
  subtuple,
} from "./tuples.js";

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
    return first === undefined ? undefined : () => element(parent.emit, state, first);
  });
  const { site } = loop;
  readByElement(site);
  replaceResults(site, (index) => {
    const first = repeats.get(index);
    return first === undefined ? undefined : () => element(site.parent.emit, site, first);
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
  if (isUsedWhole(shared.site)) return;
  const kept = liveElements(shared, [...indicesRead(shared.site)]);
  if (kept.length === shared.elements.length) return;
  const { site, body, states } = shared.owned();
  keepElements(body.root, kept);
  for (const state of states) {
    state.parent.prune(state.parent.instructions().filter((instr) => !instr.isUsed));
    keepElements(state, kept);
  }
  const [init] = site.operands;
  const isOwn = init.opcode === "tuple" && init.hasOneUse;
  const narrowed = keepElements(site, kept, { operands: [isOwn ? keepElements(init, kept) : subtuple(init, kept)] });
  site.parent.prune([init, ...operandsOf(init)]);
  forgetIndices(narrowed);
  return narrowed;
};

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

/** XLA's notes on a loop that name elements by index. It works them out again. */
const INDEXED_SETTING = /^(known_induction_variable|known_init_step|dynamic_variable)/;

function forgetIndices(site: While): void {
  const settings = Object.entries(backendSettings(site) ?? {});
  const kept = settings.filter(([name]) => !INDEXED_SETTING.test(name));
  if (kept.length === settings.length) return;
  site.parent.annotate(site, {
    backend_config: kept.length > 0 ? JSON.stringify(Object.fromEntries(kept)) : undefined,
  });
}
