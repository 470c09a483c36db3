// Removes the parameters and results that a call or a fusion passes in vain.
import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, pick, sorted } from "../../ir/lists.js";
import { isCalledBy } from "../../ir/module.js";
import { elementsOf, oneOrTuple } from "../../ir/shape.js";

function isFlexible(site: Instruction): boolean {
  if (site.opcode !== "call" && site.opcode !== "fusion") return false;
  const isMatchedByBackend = site.opcode === "call" ? site.attrs.is_composite : site.attrs.kind === "kCustom";
  if (isMatchedByBackend || site.attrs.output_to_operand_aliasing.length > 0) return false;
  return !site.isRoot || !isCalledBy(site.parent, "async-start");
}

/** Whether only plain calls and fusions see its parameters and its result. */
export const canChangeSignature = (graph: Computation): boolean =>
  graph.callerCount > 0 && graph.callers().every(isFlexible);

/** Removes all parameters but `kept`, which close ranks. The others must be unused. */
export function keepParameters(graph: Computation, kept: readonly number[]): void {
  const { parameters } = graph;
  const numbers = new Map(kept.map((old, number) => [old, number]));
  parameters.forEach((parameter, old) => {
    const number = numbers.get(old);
    if (number === undefined) graph.remove(parameter);
    else if (number !== old) graph.rebuild(parameter, { attrs: { number } });
  });
}

/** The computation must be one whose signature can change. */
export function dropDeadParameters(graph: Computation): void {
  const { parameters } = graph;
  const isNeeded = (parameter: Instruction): boolean =>
    parameter.isUsed || parameter.isRoot || parameter.hasControlEdges;
  if (parameters.every(isNeeded)) return;
  if (graph.callers().some((site) => site.operands.length !== parameters.length)) return;

  const kept = parameters.flatMap((parameter, i) => (isNeeded(parameter) ? [i] : []));
  keepParameters(graph, kept);
  const dropped = graph.callers().map((site) => {
    const operands = operandsOf(site);
    site.parent.rebuild(site, { operands: pick(operands, kept) });
    return { caller: site.parent, operands };
  });
  for (const { caller, operands } of dropped) caller.prune(operands);
}

/** The indices that `sites` are read at, in order; nothing if one is used whole. */
export function elementsRead(sites: readonly Instruction[]): number[] | undefined {
  const read = new Set<number>();
  for (const site of sites) {
    if (site.isRoot) return undefined;
    for (const user of site.users()) {
      if (user.opcode !== "get-tuple-element") return undefined;
      read.add(user.attrs.index);
    }
  }
  return sorted([...read]);
}

/** Points the readers of a tuple, which has kept only the elements `kept`, at their new places. One stands alone. */
export function renumberReaders(narrowed: Instruction, kept: readonly number[]): void {
  const graph = narrowed.parent;
  const places = new Map(kept.map((index, place) => [index, place]));
  for (const reader of narrowed.users()) {
    if (reader.opcode !== "get-tuple-element") continue;
    const index = places.get(reader.attrs.index) ?? 0;
    if (kept.length === 1) {
      graph.replaceUses(reader, narrowed);
      graph.remove(reader);
    } else if (index !== reader.attrs.index) graph.rebuild(reader, { attrs: { index } });
  }
}

/** Whether a tuple's elements can be renumbered or unwrapped with nothing lost that hangs on it or on its readers. */
export const canNarrow = (tuple: Instruction): boolean =>
  [tuple, ...tuple.users()].every(
    (instr) =>
      !instr.annotations.sharding &&
      !instr.annotations.origin &&
      (instr === tuple || (!instr.hasControlEdges && instr.users().every((user) => user.opcode !== "bitcast"))),
  );

/** The computation must be one whose signature can change. */
export function dropDeadResults(graph: Computation): void {
  const { root } = graph;
  if (root.opcode !== "tuple" || root.isUsed || root.hasControlEdges || root.annotations.sharding) return;
  const sites = graph.callers();
  const kept = elementsRead(sites);
  if (!kept || kept.length === 0 || kept.length === root.operands.length || !sites.every(canNarrow)) return;
  if (sites.some((site) => elementsOf(site.shape).length !== root.operands.length)) return;

  const operands = pick(root.operands, kept);
  if (kept.length === 1) graph.setRoot(at(operands, 0));
  else graph.rebuild(root, { operands, shape: oneOrTuple(pick(elementsOf(root.shape), kept)) });
  graph.prune([root, ...root.operands]);
  for (const site of sites) {
    renumberReaders(site.parent.rebuild(site, { shape: oneOrTuple(pick(elementsOf(site.shape), kept)) }), kept);
  }
}
